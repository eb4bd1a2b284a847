package check

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// failedAction finds a step whose own action failed.
func failedAction(m *moment) {
	failure, step := m.step.Failure, m.step.Index
	if failure == nil || m.afterDrain() {
		return
	}
	pull, timedOutPulling := pullAtTimeout(failure)
	switch {
	case timedOutPulling:
		m.cannotTell("step %d timed out while %s waited for an image (%s): %s", step, pull.Ref(), pull.Message, failure.Message)
		return
	case step == 0:
		m.cannotTell("the starting stack could not be installed: %s", failure.Message)
		return
	case overloaded(failure):
		m.cannotTell("step %d failed, perhaps only because the machine is overloaded: %s", step, failure.Message)
		return
	case m.unhealthy.lackImages(slices.Collect(maps.Keys(m.unhealthy))):
		m.cannotTell("step %d failed while an image could not be pulled: %s", step, failure.Message)
		return
	}
	summary, detail, _ := strings.Cut(string(failure.Message), "\n")
	f := &finding.Finding{
		ID: m.id(finding.UpgradeFailed, fmt.Sprint(step), failure.Component), Kind: finding.UpgradeFailed, Step: step,
		Count: 1, Quote: detail, Message: cmp.Or(failure.Component, m.step.Title) + " failed: " + summary,
	}
	f.Name = failure.Component
	explainStoredVersion(f, string(failure.Message))
	m.nameRefusal(f, failure)
	m.infraFault = infraFaultOf(m.run, m.step) // nothing says when it failed
	m.reportEffect(f, m.causesOfRefusal(string(failure.Message)))
	m.refused.explain(f, victims{workloads: failure.Hooks, exited: true})
	m.unhealthy.explain(f, slices.Concat(failure.Hooks, m.step.Workloads[failure.Component]))
	for _, block := range m.foundOf(finding.Undrainable) {
		link(block, f)
	}
}

// causesOfRefusal finds what the API server's refusal of an object names: a field that its CRD lacks, or a webhook.
func (m *moment) causesOfRefusal(message string) (causes []*finding.Finding) {
	for _, f := range m.foundOf(finding.Lost) {
		if path, dropped := m.droppedPaths[f.ID]; dropped && strings.Contains(message, path[strings.LastIndex(path, ".")+1:]) {
			causes = append(causes, f)
		}
	}
	for _, crd := range m.now.SkippedCRDs {
		if _, group, _ := strings.Cut(crd.Name, "."); causes == nil && crd.InCluster == "" && strings.Contains(message, group+"/") {
			causes = append(causes, m.staleCRD(crd.Name))
		}
	}
	return append(causes, m.webhooksNamedIn(message)...)
}

var (
	// A starved machine brings these as readily as a fault does: etcd or the quota check missing its own deadline,
	// and the Job to which kubeadm gives 15 s before it changes anything. A real cause would show as ill health.
	starvation = regexp.MustCompile(`etcdserver: (request timed out|leader changed|no leader)|` +
		`resource quota evaluation timed out|\[ERROR CreateJob\].*did not complete`)
	timeout = regexp.MustCompile(`timed out|deadline exceeded`)
)

func overloaded(failure *evidence.Failure) bool {
	return starvation.MatchString(string(failure.Message))
}

// pullAtTimeout finds a pull that an action may have been waiting for. It may have ended by the step's observation.
func pullAtTimeout(failure *evidence.Failure) (evidence.Pod, bool) {
	i := slices.IndexFunc(failure.Unready, health.LacksImage)
	if i < 0 || !timeout.MatchString(string(failure.Message)) {
		return evidence.Pod{}, false
	}
	return failure.Unready[i], true
}
