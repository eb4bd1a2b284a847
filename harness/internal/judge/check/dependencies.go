package check

import (
	"regexp"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/reference"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// allWaited reports whether waitedFor explains each of a workload's restarts.
func (m *moment) allWaited(all []evidence.PodDisruption) (needed evidence.Ref, found bool) {
	for _, d := range all {
		if needed, found = m.waitedFor(d); !found {
			break
		}
	}
	return needed, found
}

// waitedFor names a workload that the step had taken down when a pod restarted, and that the pod may need.
// Kubernetes starts the pod again until the other is back, so that is no fault.
func (m *moment) waitedFor(d evidence.PodDisruption) (_ evidence.Ref, found bool) {
	before := m.run.Before(m.step.Index)
	if before == nil || m.afterDrain() || outOfMemory.MatchString(string(d.Detail)) {
		return evidence.Ref{}, false
	}
	// A probe needs several failures, and a Service's rules lag behind its pods.
	during := evidence.Window{From: d.At.Add(-timing.DependencyLag), To: d.At.Add(timing.StatusPrecision)}
	if d.Restart && d.Started.After(during.From) {
		during.From = d.Started.Add(-timing.CrashReport)
	}
	for _, w := range m.seen.State.Workloads {
		_, unhealthy := m.unhealthy[w.Ref]
		if w.Ref != d.Pod.Workload && !unhealthy && m.mayNeed(d, w.Ref) && m.wasReplaced(w.Ref, before) &&
			m.wasDown(w, during) {
			return w.Ref, true
		}
	}
	return m.jobRunning(d.Pod.Workload.Namespace, during)
}

var (
	outOfMemory   = regexp.MustCompile(`^container \S+ exited with \d+ \(OOMKilled\)`)
	cannotConnect = regexp.MustCompile(`(?i)refused|no such host|unreachable|no route|timed? ?out|` +
		`(?:not|unable to|failed to) connect`)
)

// mayNeed is true of a workload behind a Service, if the pod is beside it, names it, or said that it could not connect.
func (m *moment) mayNeed(d evidence.PodDisruption, other evidence.Ref) bool {
	client := m.now.references.Node(d.Pod.Workload.In("apps"))
	return slices.ContainsFunc(m.now.Services, func(s evidence.Service) bool {
		names := func(r reference.Reference) bool { return r.To.Ref == s.Ref }
		return slices.Contains(s.Backends, other) && (other.Namespace == d.Pod.Workload.Namespace ||
			slices.ContainsFunc(client.Names, names) || cannotConnect.MatchString(string(d.Detail)))
	})
}

// wasReplaced reports whether the step gave a workload new pods, and those did not restart themselves.
func (m *moment) wasReplaced(workload evidence.Ref, before *evidence.Observation) bool {
	isNew := func(pod *evidence.Pod) bool { return m.indexOf(before).ByUID[pod.UID] == nil }
	restarted := func(d evidence.PodDisruption) bool { return d.Restart && d.Pod.Workload == workload }
	return slices.ContainsFunc(m.index.Pods[workload], isNew) && !slices.ContainsFunc(m.seen.Disruptions, restarted)
}

func (m *moment) wasDown(w evidence.Workload, during evidence.Window) bool {
	return m.everWas(w.Ref, during, func(r evidence.Readiness) bool { return r.Ready < w.Desired })
}

// jobRunning finds a Job of the step, such as a migration that a new pod cannot start without.
func (m *moment) jobRunning(namespace string, during evidence.Window) (_ evidence.Ref, found bool) {
	isTrial := func(job evidence.Ref) bool {
		return slices.ContainsFunc(m.step.CronRuns, func(run evidence.CronRun) bool { return run.Job.Ref == job })
	}
	for _, r := range m.run.Readiness {
		_, unhealthy := m.unhealthy[r.Of]
		isOfStep := r.Of.Kind == "Job" && r.At.After(m.step.From) && m.index.Workloads[r.Of].Parent.Name == "" &&
			!isTrial(r.Of)
		if isOfStep && r.Of.Namespace == namespace && !unhealthy &&
			m.everWas(r.Of, during, func(r evidence.Readiness) bool { return r.Live > 0 }) {
			return r.Of, true
		}
	}
	return evidence.Ref{}, false
}

// everWas tests each count of pods that a workload had in a window. Before its first pod, it had none.
func (m *moment) everWas(workload evidence.Ref, during evidence.Window, test func(evidence.Readiness) bool) bool {
	var last evidence.Readiness
	for _, r := range m.run.Readiness {
		if r.Of != workload || r.At.After(during.To) {
			continue
		}
		if r.At.After(during.From) && test(last) {
			return true
		}
		last = r
	}
	return test(last)
}
