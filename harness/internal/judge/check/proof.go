package check

import (
	"cmp"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// prove lists as errors whatever a pass would need and the evidence lacks.
func (l *ledger) prove() {
	for i, s := range l.run.Steps {
		for _, o := range append(s.Observations(), cmp.Or(s.Cleanup, &evidence.Observation{})) {
			for _, gap := range o.Gaps {
				l.cannotTell("step %d: %s", s.Index, gap)
			}
			for _, pending := range o.Pending {
				l.cannotTell("step %d did not settle: %s", s.Index, pending)
			}
		}
		for _, o := range outagesOf(l.run, s) {
			if o.Missing && i == len(l.run.Steps)-1 && neverSeen(l.run, o.Of) {
				l.cannotTell("availability names %s, which the cluster never had", o.Of)
			}
		}
		if s.Upgrade != nil && s.Settled != nil && s.Failure == nil {
			l.proveChanged(s)
			l.proveKubernetes(s)
			l.proveImages(s, l.run.Steps[i:])
		}
	}
	if len(l.errors) == 0 {
		l.proveEveryStepRan()
	}
}

func (l *ledger) proveEveryStepRan() {
	run := l.run
	if len(run.Steps) == 0 {
		l.cannotTell("nothing ran")
		return
	}
	last, stepsLeft := run.Steps[len(run.Steps)-1], len(run.Steps) < run.Planned
	switch {
	case last.Settled == nil, last.Failure == nil && (!last.Finished || stepsLeft):
		l.cannotTell("the run ended in step %d of %d", last.Index, run.Planned-1)
	case last.Failure != nil && stepsLeft && len(run.Expect) == 0 && !l.anyFails():
		l.cannotTell("step %d failed, which is allowed, but the steps after it did not run", last.Index)
	}
}

func neverSeen(run *evidence.Run, of evidence.Ref) bool {
	for _, s := range run.Steps {
		if slices.ContainsFunc(outagesOf(run, s), func(o outage) bool { return o.Of == of && !o.Missing }) {
			return false
		}
	}
	return true
}

func (l *ledger) proveChanged(s evidence.Step) {
	changed := 0
	for _, name := range slices.Sorted(maps.Keys(s.Upgrade.Changed)) {
		changed += s.Upgrade.Changed[name]
		if s.Upgrade.Changed[name] == 0 && len(s.Upgrade.Changed) > 1 {
			l.note("step %d changed nothing in %s", s.Index, name)
		}
	}
	if changed == 0 && s.Upgrade.Compares {
		l.note("step %d changed no object in the cluster", s.Index)
	} else if changed == 0 && s.Upgrade.Kubernetes == "" {
		l.cannotTell("step %d changed no object, so it rehearsed no upgrade", s.Index)
	}
}

// proveKubernetes wants the same cluster, at the new version.
func (l *ledger) proveKubernetes(s evidence.Step) {
	up, state := s.Upgrade, s.Settled.State
	reported := map[string]string{"the API server": state.Version}
	for node, version := range up.APIServers {
		reported["the API server on "+node] = version
	}
	for _, node := range state.Nodes {
		reported["the kubelet on "+node.Name] = node.Kubelet
	}
	for _, who := range slices.Sorted(maps.Keys(reported)) {
		if up.Kubernetes != "" && reported[who] != up.Kubernetes {
			l.cannotTell("step %d: %s reports %s, not %s", s.Index, who, reported[who], up.Kubernetes)
		}
	}
	for _, object := range slices.Sorted(maps.Keys(up.UIDsBefore)) {
		if up.UIDsAfter[object] != up.UIDsBefore[object] {
			l.cannotTell("step %d: %s did not survive the Kubernetes upgrade", s.Index, object)
		}
	}
}

func (l *ledger) proveImages(s evidence.Step, fromHere []evidence.Step) {
	unhealthy := map[evidence.Ref]bool{}
	for _, u := range health.Assess(s.Settled.State) {
		unhealthy[u.Of] = true
	}
	// OnDelete pods move only when a later drain or restart replaces them.
	var observations []*evidence.Observation
	for _, later := range fromHere {
		observations = append(observations, later.Observations()...)
	}
	for _, want := range s.Upgrade.Want {
		runs := func(o *evidence.Observation) bool { return runsImages(l.indexOf(o), want) }
		if !unhealthy[want.Workload] && !slices.ContainsFunc(observations, runs) {
			images := strings.Join(want.Images, ", ")
			l.cannotTell("step %d: %s is not running its new version (%s)", s.Index, want.Workload, images)
		}
	}
}

// runsImages reports whether a workload has pods of its new version, and no others but those that it holds back.
func runsImages(index *health.Index, want evidence.WantedImages) bool {
	w, exists := index.Workloads[want.Workload]
	current := 0
	for _, pod := range index.Pods[want.Workload] {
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
