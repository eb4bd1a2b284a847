package plan

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Unserved lists the objects that a step would send under an API that Kubernetes does not serve at that step.
// What was installed before its API was removed is not among them: it is for the run to say what becomes of that.
func (p *Plan) Unserved() input.Problems {
	var problems input.Problems
	if p.Cluster.Image.Ref == "" { // the version was refused
		return nil
	}
	for i, stage := range p.Stages {
		var sent []object.Object
		for _, c := range stage.Changes {
			for _, o := range c.Objects {
				if o.New != nil {
					sent = append(sent, o.New.Object)
				}
			}
		}
		if !p.expectsFailure(i) {
			problems.Gather(source.Kubernetes{Version: stage.After.Kubernetes.String(), OptIn: p.OptsIn()}.CheckObjects(sent))
		}
	}
	return problems
}

// expectsFailure tells a step that is there to show the API server's own refusal.
func (p *Plan) expectsFailure(step int) bool {
	return slices.ContainsFunc(slices.Concat(p.Scenario.Expect, p.Scenario.Allow), func(m finding.Matcher) bool {
		return m.Kind == string(finding.UpgradeFailed) && (m.Step == nil || *m.Step == step)
	})
}

var runtimeConfig = regexp.MustCompile(`(?i)runtime-?config`)

// OptsIn reports whether anything may turn on an alpha or beta API: kind's field, a kubeadm patch, or a command.
func (p *Plan) OptsIn() bool {
	kind := p.Cluster.Kind
	patches := fmt.Sprint(kind.KubeadmConfigPatches, kind.KubeadmConfigPatchesJSON6902, kind.Nodes)
	return len(kind.RuntimeConfig) > 0 || runtimeConfig.MatchString(patches) ||
		slices.ContainsFunc(p.Scenario.Steps, func(step scenario.Step) bool { return runtimeConfig.MatchString(fmt.Sprint(step.Run)) })
}
