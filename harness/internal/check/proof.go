package check

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
)

// prove lists as errors whatever a pass would need and the evidence lacks.
func (l *ledger) prove() {
	run := l.run
	for i, s := range run.Steps {
		for _, o := range []*evidence.Observation{s.Settled, s.Drained} {
			if o == nil {
				continue
			}
			for _, gap := range o.Gaps {
				l.cannotTell("step %d: %s", s.Index, gap)
			}
			for _, pending := range o.Pending {
				l.cannotTell("step %d did not settle: %s", s.Index, pending)
			}
		}
		for _, o := range s.Outages {
			if o.Missing && i == len(run.Steps)-1 && neverSeen(run, o.Of) {
				l.cannotTell("availability names %s, which the cluster never had", o.Of)
			}
		}
		if s.Upgrade != nil && s.Settled != nil && s.Failure == nil {
			l.proveUpgrade(s, run.Steps[i:])
		}
	}
	if len(l.errors) > 0 {
		return
	}
	if len(run.Steps) == 0 {
		l.cannotTell("nothing ran")
	} else if last := run.Steps[len(run.Steps)-1]; last.Settled == nil || last.Failure == nil && (last.Drained == nil || len(run.Steps) < run.Planned) {
		l.cannotTell("the run ended in step %d of %d", last.Index, run.Planned-1)
	} else if last.Failure != nil && len(run.Steps) < run.Planned && len(run.Expect) == 0 && !l.failing() {
		l.cannotTell("step %d failed, which is allowed, but the steps after it did not run", last.Index)
	}
}

func neverSeen(run *evidence.Run, of evidence.Ref) bool {
	return !slices.ContainsFunc(run.Steps, func(s evidence.Step) bool {
		return slices.ContainsFunc(s.Outages, func(o evidence.Outage) bool { return o.Of == of && !o.Missing })
	})
}

func (l *ledger) proveUpgrade(s evidence.Step, fromHere []evidence.Step) {
	up, state := s.Upgrade, s.Settled.State
	changed := 0
	for _, n := range up.Changed {
		changed += n
	}
	if changed == 0 && up.Kubernetes == "" {
		l.cannotTell("step %d changed no object, so it rehearsed no upgrade", s.Index)
	}
	if up.Kubernetes != "" {
		reported := map[string]string{"the API server": state.Version}
		for node, version := range up.APIServers {
			reported["the API server on "+node] = version
		}
		for _, node := range state.Nodes {
			reported["the kubelet on "+node.Name] = node.Kubelet
		}
		for _, who := range slices.Sorted(maps.Keys(reported)) {
			if reported[who] != up.Kubernetes {
				l.cannotTell("step %d: %s reports %s, not %s", s.Index, who, reported[who], up.Kubernetes)
			}
		}
	}
	for _, lost := range up.Lost {
		l.cannotTell("step %d: %s did not survive the Kubernetes upgrade", s.Index, lost)
	}
	ill := map[evidence.Ref]bool{}
	for _, a := range Health(state) {
		ill[a.Of] = true
	}
	for _, want := range up.Want {
		// OnDelete pods move when a later drain or restart replaces them.
		if !ill[want.Workload] && !slices.ContainsFunc(fromHere, func(later evidence.Step) bool { return l.runs(later.Settled, want) || l.runs(later.Drained, want) }) {
			l.cannotTell("step %d: %s is not running its new version (%s)", s.Index, want.Workload, strings.Join(want.Images, ", "))
		}
	}
}

// runs tells whether a workload has pods of its new version, and no others unless it holds some back on purpose.
func (l *ledger) runs(o *evidence.Observation, want evidence.WantedImages) bool {
	if o == nil {
		return false
	}
	w, exists := l.census(o).workloads[want.Workload]
	current := 0
	for _, pod := range l.census(o).pods[want.Workload] {
		lacks := func(image string) bool {
			return !slices.ContainsFunc(pod.Images, func(has string) bool { return sameImage(has, image) })
		}
		if pod.Live() && !slices.ContainsFunc(want.Images, lacks) {
			current++
		}
	}
	return exists && min(current, w.Updated) >= max(w.Desired-w.Held, min(1, w.Desired))
}

// sameImage lets a webhook move an image to a mirror, or pin its digest.
func sameImage(has, want string) bool {
	has, want = path.Base(has), path.Base(want)
	return has == want || strings.HasPrefix(has, want+"@")
}

// InfrastructureFault tells a run that the machine alone kept from a verdict: the engine, a node, a download, a pull or the audit log.
// A run with a failing finding never is one, nor one whose own starting stack or steps are at fault.
func InfrastructureFault(run *evidence.Run) bool {
	if result := Judge(run); result.Verdict != report.Error || slices.ContainsFunc(result.Findings, func(f report.Finding) bool { return f.Status == report.Failing }) {
		return false
	}
	for _, o := range run.Observations() {
		if len(o.Gaps) > 0 || slices.ContainsFunc(Health(o.State), func(a Ailment) bool { return a.Cause == CannotPull }) {
			return true
		}
	}
	return len(run.Errors) > 0 || slices.ContainsFunc(run.Steps, func(s evidence.Step) bool {
		return s.Upset != nil || s.Failure != nil && s.Failure.Inconclusive
	})
}
