package plan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/release"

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
	kubernetes := source.Kubernetes{Version: p.Cluster.Image.Version.String(), OptIn: p.OptsIn()}
	installed := map[string]bool{}
	for i, stage := range p.Stages {
		if len(stage.Hops) > 0 {
			kubernetes.Version = stage.Hops[len(stage.Hops)-1].Version.String()
		}
		for _, name := range stage.Removed {
			delete(installed, name)
		}
		var sent []object.Object
		if stage.Apply != nil {
			sent = slices.Clone(stage.Objects)
		}
		for _, rel := range stage.Releases {
			sent = append(sent, sentObjects(rel, installed[rel.Name])...)
			installed[rel.Name] = !rel.Transient
		}
		if !p.expectsFailure(i) {
			problems.Gather(kubernetes.CheckObjects(sent))
		}
	}
	return problems
}

// sentObjects leaves out the hooks that this install, upgrade or rollback does not run.
func sentObjects(rel *source.Release, upgrade bool) []object.Object {
	event := "-install"
	if rel.Rollback {
		event = "-rollback"
	} else if upgrade {
		event = "-upgrade"
	}
	return slices.DeleteFunc(slices.Clone(rel.All()), func(o object.Object) bool {
		events := o.GetAnnotations()[release.HookAnnotation]
		return rel.Chart != nil && events != "" && !strings.Contains(events, event)
	})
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
