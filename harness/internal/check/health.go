// Package check judges evidence. Nothing here touches a cluster, a clock or a file.
package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

// Causes of ill health.
const (
	NotReady      = "not-ready"
	NotRolledOut  = "not-rolled-out"
	CannotCreate  = "cannot-create-pods"
	Crashing      = "crashing"
	CannotStart   = "cannot-start"
	CannotPull    = "cannot-pull"
	Unschedulable = "unschedulable"
	Failed        = "failed"
	Unavailable   = "unavailable"
	Restarted     = "restarted"
	Flapping      = "flapping"
)

var causeOfReason = map[string]string{
	"CrashLoopBackOff": Crashing, "Error": Crashing, "OOMKilled": Crashing,
	"ErrImagePull": CannotPull, "ImagePullBackOff": CannotPull, "ErrImageNeverPull": CannotPull,
	"InvalidImageName": CannotStart, "CreateContainerConfigError": CannotStart, "CreateContainerError": CannotStart,
	"RunContainerError": CannotStart, "StartError": CannotStart, "FailedMount": CannotStart,
	"Unschedulable": Unschedulable,
}

// Ailment is an object that is not healthy at one moment.
type Ailment struct {
	Of evidence.Ref
	// Parent names it in a finding, where its own name would not last.
	Parent  evidence.Ref
	Cause   string
	Summary string
	Quote   string
	// Unready are the pods that should be Ready and are not.
	Unready []evidence.Pod
	// Backends are the workloads that an APIService or a gate needs.
	Backends []evidence.Ref
	// Gate names the component whose own test of readiness this is.
	Gate string
	// Progress grows as a rollout advances.
	Progress int
}

// Explained ailments have a cause that waiting is unlikely to remove.
func (a Ailment) Explained() bool {
	return !slices.Contains([]string{NotReady, NotRolledOut, Unavailable}, a.Cause)
}

// Health lists all that is not healthy.
func Health(state evidence.State) []Ailment {
	var ailments []Ailment
	for _, node := range state.Nodes {
		if !node.Ready {
			ailments = append(ailments, Ailment{Of: evidence.Ref{Kind: "Node", Name: node.Name}, Cause: NotReady, Summary: "not Ready", Quote: string(node.Message)})
		}
	}
	pods := podsByWorkload(state)
	for _, w := range state.Workloads {
		if a, ill := workloadHealth(w, pods[w.Ref]); ill {
			ailments = append(ailments, a)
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
		if a, ill := workloadHealth(w, owned); ill {
			ailments = append(ailments, a)
		}
	}
	for _, e := range state.Endpoints {
		if e.Kind == "APIService" && !e.Available {
			a := Ailment{Of: e.Ref, Cause: Unavailable, Summary: "unavailable (" + e.Reason + ")", Backends: e.Backends}
			if e.Reason == "ServiceNotFound" || e.Reason == "ServicePortError" {
				a.Cause = CannotStart
			}
			ailments = append(ailments, a)
		}
	}
	for _, g := range state.Gates {
		ailments = append(ailments, Ailment{Of: g.Ref, Cause: NotReady, Summary: string(g.Pending), Quote: string(g.Message), Backends: g.Backends, Gate: g.Component})
	}
	return ailments
}

func podsByWorkload(state evidence.State) map[evidence.Ref][]evidence.Pod {
	pods := map[evidence.Ref][]evidence.Pod{}
	for _, pod := range state.Pods {
		pods[pod.Workload] = append(pods[pod.Workload], pod)
	}
	return pods
}

func workloadHealth(w evidence.Workload, pods []evidence.Pod) (Ailment, bool) {
	a := Ailment{Of: w.Ref, Parent: cmp.Or(w.Parent, w.Ref), Progress: w.Updated + w.Ready}
	live := 0
	for _, pod := range pods {
		if pod.Live() {
			live++
			if !pod.Ready {
				a.Unready = append(a.Unready, pod)
			}
		}
	}
	// A controller's count can lag its pods, so both must agree.
	ready := min(w.Ready, live-len(a.Unready))
	rolledOut := w.Observed && w.Updated >= w.Desired-w.Held && w.Total <= w.Desired
	a.Summary = fmt.Sprintf("%d of %d ready", ready, w.Desired)
	switch {
	case w.Kind == "Job" && w.Ready >= w.Desired:
		return a, false
	case w.Kind == "Job":
		a.Cause, a.Summary = NotReady, "not complete"
	case rolledOut && ready >= w.Desired && a.Unready == nil && (w.Failed == "" || w.Kind != "Pod"):
		return a, false
	case rolledOut:
		a.Cause = NotReady
	default:
		a.Cause = NotRolledOut
		a.Summary = fmt.Sprintf("the rollout has stalled: %d of %d pods updated, %d not ready", w.Updated, w.Desired, len(a.Unready))
		if old := w.Total - w.Updated; old > 0 {
			a.Summary += fmt.Sprintf(", %d of the old version left", old)
		}
	}
	a.explain(w, pods)
	return a, true
}

func (a *Ailment) explain(w evidence.Workload, pods []evidence.Pod) {
	if w.CannotCreate != "" {
		a.Cause, a.Summary, a.Quote = CannotCreate, "cannot create its pods; "+a.Summary, string(w.CannotCreate)
		return
	}
	for _, pod := range a.Unready {
		if cause, known := causeOfReason[pod.Reason]; known {
			a.Cause, a.Summary, a.Quote = cause, a.Summary+" ("+pod.Reason+")", string(pod.Message)
			return
		}
		a.Quote = cmp.Or(a.Quote, string(pod.Message))
	}
	if w.Failed != "" {
		a.Cause, a.Quote = Failed, string(w.Failed)
		if w.Kind == "Job" || w.Kind == "Pod" {
			a.Summary = "failed"
		}
		if i := slices.IndexFunc(pods, func(p evidence.Pod) bool { return p.Phase == "Failed" && p.Message != "" }); i >= 0 && w.Kind == "Job" {
			a.Quote += "; " + string(pods[i].Message)
		}
	}
}

// Describe lists ailments on one line, for a message about what is pending.
func Describe(ailments []Ailment) string {
	const shown = 3
	var parts []string
	for _, a := range ailments[:min(shown, len(ailments))] {
		parts = append(parts, a.Of.String()+": "+strings.TrimPrefix(a.Summary, "the rollout has stalled: "))
	}
	if len(ailments) > shown {
		parts = append(parts, fmt.Sprintf("and %d more", len(ailments)-shown))
	}
	return strings.Join(parts, "; ")
}
