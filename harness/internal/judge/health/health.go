// Package health says what is unhealthy in one sample of a cluster, and which restarts count against a workload.
package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

var causeOfReason = map[string]string{
	"CrashLoopBackOff": finding.Crashing, "Error": finding.Crashing, "OOMKilled": finding.Crashing,
	"ErrImagePull": finding.CannotPull, "ImagePullBackOff": finding.CannotPull, "ErrImageNeverPull": finding.CannotPull,
	"InvalidImageName": finding.CannotStart, "CreateContainerConfigError": finding.CannotStart, "CreateContainerError": finding.CannotStart,
	"RunContainerError": finding.CannotStart, "StartError": finding.CannotStart, "FailedMount": finding.CannotStart,
	"Unschedulable": finding.Unschedulable, "Pulling": finding.Pulling,
}

// podCauses is in order of precedence. A pod may be unschedulable only until another has pulled its image.
var podCauses = []string{finding.Crashing, finding.CannotStart, finding.CannotPull, finding.Pulling, finding.Unschedulable}

// PodCause is why a pod does not run, or nothing if its status does not say.
func PodCause(pod evidence.Pod) string { return causeOfReason[pod.Reason] }

// LacksImage reports whether a pod waits for an image.
func LacksImage(pod evidence.Pod) bool {
	return PodCause(pod) == finding.CannotPull || PodCause(pod) == finding.Pulling
}

// UnhealthyObject is an object that is not healthy at one moment.
type UnhealthyObject struct {
	Of evidence.Ref
	// Parent names it in a finding, where its own name would not last.
	Parent evidence.Ref
	// OwnerKind is as in a workload.
	OwnerKind string
	Cause     string
	Summary   string
	Quote     string
	// Unready are the pods that should be Ready and are not.
	Unready []evidence.Pod
	// Backends are the workloads that an APIService or a gate needs.
	Backends []evidence.Ref
	// Gate names the component whose own test of readiness this is.
	Gate string
	// Progress grows as a rollout advances.
	Progress int
	// Missing counts the pods that should be Ready and are not.
	Missing int
}

// IsRunningJob reports whether the only thing wrong is that a Job has not ended yet.
func (u UnhealthyObject) IsRunningJob() bool {
	return u.Of.Kind == "Job" && u.Cause == finding.NotReady
}

// Assess lists all that is not healthy.
func Assess(state evidence.State) []UnhealthyObject {
	var unhealthy []UnhealthyObject
	for _, node := range state.Nodes {
		if !node.Ready {
			unhealthy = append(unhealthy, UnhealthyObject{
				Of: evidence.Ref{Kind: "Node", Name: node.Name}, Cause: finding.NotReady, Summary: "not Ready", Quote: string(node.Message),
			})
		}
	}
	pods := podsByWorkload(state)
	for _, w := range state.Workloads {
		if u, found := workloadHealth(w, pods[w.Ref]); found {
			unhealthy = append(unhealthy, u)
		}
		delete(pods, w.Ref)
	}
	// What is left are bare pods, static pods, and those of controllers that only they can speak for.
	for _, pod := range state.Pods {
		owned, pending := pods[pod.Workload]
		if !pending || pod.Workload.Kind == "Job" {
			continue
		}
		delete(pods, pod.Workload)
		live := len(slices.DeleteFunc(slices.Clone(owned), func(p evidence.Pod) bool { return !p.Live() }))
		w := evidence.Workload{Ref: pod.Workload, Observed: true, Desired: live, Total: live, Updated: live, Ready: live}
		if pod.Workload.Kind == "Pod" && pod.Phase == "Failed" && pod.Terminating.IsZero() {
			w.Failed = cmp.Or(pod.Message, "its containers ended in error")
		}
		if u, found := workloadHealth(w, owned); found {
			unhealthy = append(unhealthy, u)
		}
	}
	for _, e := range state.Endpoints {
		if e.Kind == "APIService" && !e.Available {
			u := UnhealthyObject{Of: e.Ref, Cause: finding.APIUnavailable, Summary: "unavailable (" + e.Reason + ")", Backends: e.Backends}
			if e.Reason == "ServiceNotFound" || e.Reason == "ServicePortError" {
				u.Cause = finding.CannotStart
			}
			unhealthy = append(unhealthy, u)
		}
	}
	for _, g := range state.Gates {
		unhealthy = append(unhealthy, UnhealthyObject{
			Of: g.Ref, Cause: finding.NotReady, Summary: string(g.Pending), Quote: string(g.Message),
			Backends: g.Backends, Gate: g.Component,
		})
	}
	return unhealthy
}

func podsByWorkload(state evidence.State) map[evidence.Ref][]evidence.Pod {
	pods := map[evidence.Ref][]evidence.Pod{}
	for _, pod := range state.Pods {
		pods[pod.Workload] = append(pods[pod.Workload], pod)
	}
	return pods
}

func workloadHealth(w evidence.Workload, pods []evidence.Pod) (UnhealthyObject, bool) {
	u := UnhealthyObject{Of: w.Ref, Parent: cmp.Or(w.Parent, w.Ref), OwnerKind: w.OwnerKind, Progress: w.Updated + w.Ready}
	live := 0
	for _, pod := range pods {
		if pod.Live() {
			live++
			if !pod.Ready {
				u.Unready = append(u.Unready, pod)
			}
		}
	}
	// A controller's count can lag its pods, so both must agree.
	ready := min(w.Ready, live-len(u.Unready))
	rolledOut := w.Observed && w.Updated >= w.Desired-w.Held && w.Total <= w.Desired
	u.Summary = fmt.Sprintf("%d of %d ready", ready, w.Desired)
	u.Missing = max(w.Desired-ready, len(u.Unready))
	switch {
	case w.Kind == "Job" && w.Ready >= w.Desired:
		return u, false
	case w.Kind == "Job":
		u.Cause, u.Summary = finding.NotReady, "not complete"
	case rolledOut && ready >= w.Desired && u.Unready == nil && (w.Failed == "" || w.Kind != "Pod"):
		return u, false
	case rolledOut:
		u.Cause = finding.NotReady
	default:
		u.Cause = finding.NotRolledOut
		u.Summary = fmt.Sprintf("the rollout has stalled: %d of %d pods updated, %d not ready", w.Updated, w.Desired, len(u.Unready))
		if old := w.Total - w.Updated; old > 0 {
			u.Summary += fmt.Sprintf(", %d of the old version left", old)
		}
	}
	u.explain(w, pods)
	return u, true
}

func (u *UnhealthyObject) explain(w evidence.Workload, pods []evidence.Pod) {
	if w.CannotCreate != "" {
		u.Cause, u.Summary, u.Quote = finding.CannotCreate, "cannot create its pods; "+u.Summary, string(w.CannotCreate)
		return
	}
	for _, cause := range podCauses {
		for _, pod := range u.Unready {
			if PodCause(pod) == cause {
				u.Cause, u.Summary, u.Quote = cause, u.Summary+" ("+pod.Reason+")", string(pod.Message)
				return
			}
		}
	}
	for _, pod := range u.Unready {
		u.Quote = cmp.Or(u.Quote, string(pod.Message))
	}
	if w.Failed != "" {
		u.Cause, u.Quote = finding.Failed, string(w.Failed)
		if w.Kind == "Job" || w.Kind == "Pod" {
			u.Summary = "failed"
		}
		if i := slices.IndexFunc(pods, func(p evidence.Pod) bool { return p.Phase == "Failed" && p.Message != "" }); i >= 0 && w.Kind == "Job" {
			u.Quote += "; " + string(pods[i].Message)
		}
	}
}

// Describe lists unhealthy on one line, for a message about what is pending.
func Describe(unhealthy []UnhealthyObject) string {
	const shown = 3
	var parts []string
	for _, u := range unhealthy[:min(shown, len(unhealthy))] {
		parts = append(parts, u.Of.String()+": "+strings.TrimPrefix(u.Summary, "the rollout has stalled: "))
	}
	if len(unhealthy) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(unhealthy)-shown))
	}
	return strings.Join(parts, "; ")
}
