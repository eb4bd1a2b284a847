package collect

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// explain adds what only Events tell: why a controller creates no pod, and why a pod does not start or turn Ready.
func (r *reader) explain(ctx context.Context, state *evidence.State, pods []corev1.Pod) {
	unready := func(p evidence.Pod) bool { return p.Live() && !p.Ready }
	short := func(w evidence.Workload) bool { return min(w.Total, w.Updated) < w.Desired }
	if !slices.ContainsFunc(state.Pods, unready) && !slices.ContainsFunc(state.Workloads, short) {
		return
	}
	events := list(ctx, r, r.client.CoreV1().Events("").List, everything).Items
	latest, pulls := latestEvents(events)
	refusals := pullRefusals(events)
	for i, w := range state.Workloads {
		if e := latest[w.Ref]; short(w) && e.Reason == "FailedCreate" {
			state.Workloads[i].CannotCreate = cmp.Or(w.CannotCreate, evidence.UnscrubbedText(e.Message))
		}
	}
	for i := range state.Pods {
		p, e := &state.Pods[i], latest[state.Pods[i].Ref()]
		pull, pulling := pulls.of(&pods[i])
		switch {
		case !unready(*p):
		case pulling && (p.Reason == "" || p.Reason == "ContainerCreating"):
			p.Reason, p.Message = pull.Reason, evidence.UnscrubbedText(pull.Message)
		case p.Reason == "ImagePullBackOff" && refusals[pods[i].UID].Message != "":
			p.Message = evidence.UnscrubbedText(refusals[pods[i].UID].Message)
		case e.Type == corev1.EventTypeWarning && e.InvolvedObject.UID == pods[i].UID:
			p.Message = cmp.Or(p.Message, evidence.UnscrubbedText(strings.TrimSpace(e.Message)))
			if e.Reason == "FailedMount" && p.Phase == string(corev1.PodPending) && r.stillMissing(ctx, p.Namespace, e.Message) {
				p.Reason = e.Reason
			}
		}
	}
}

// pullEvents holds the last word on each container's image. A pod's status does not tell a pull from any other wait.
type pullEvents map[containerKey]corev1.Event

type containerKey struct{ pod, name string }

func latestEvents(events []corev1.Event) (map[evidence.Ref]corev1.Event, pullEvents) {
	latest, pulls := map[evidence.Ref]corev1.Event{}, pullEvents{}
	for _, e := range events {
		// Times are to the second; of two in one, progress is the safer guess.
		isProgress := e.Type == corev1.EventTypeNormal && e.Reason != "SuccessfulDelete"
		order := e.LastTimestamp.Compare(latest[eventObject(e)].LastTimestamp.Time)
		if order > 0 || order == 0 && isProgress {
			latest[eventObject(e)] = e
		}
		key := containerOf(e)
		order = e.LastTimestamp.Compare(pulls[key].LastTimestamp.Time)
		if e.Reason == "Pulling" && order > 0 || (e.Reason == "Pulled" || e.Reason == "Failed") && order >= 0 {
			pulls[key] = e
		}
	}
	return latest, pulls
}

func (pulls pullEvents) of(pod *corev1.Pod) (corev1.Event, bool) {
	for _, status := range containerStatuses(pod) {
		if e := pulls[containerKey{string(pod.UID), status.Name}]; e.Reason == "Pulling" && status.State.Waiting != nil {
			return e, true
		}
	}
	return corev1.Event{}, false
}

// pullRefusals holds the registry's last answer for each pod. A pod's status may say only that it backs off.
func pullRefusals(events []corev1.Event) map[types.UID]corev1.Event {
	refusals := map[types.UID]corev1.Event{}
	for _, e := range events {
		pod := e.InvolvedObject.UID
		if strings.HasPrefix(e.Message, "Failed to pull image") && !eventTime(e).Before(eventTime(refusals[pod])) {
			refusals[pod] = e
		}
	}
	return refusals
}

var missingVolume = regexp.MustCompile(`(secret|configmap) "([a-z0-9.-]+)" not found`)

// stillMissing asks again, because the kubelet backs off for up to two minutes after a failed mount.
func (r *reader) stillMissing(ctx context.Context, namespace, message string) bool {
	m := missingVolume.FindStringSubmatch(message)
	if m == nil {
		return false
	}
	request := r.client.CoreV1().RESTClient().Get().Namespace(namespace).Resource(m[1] + "s").Name(m[2])
	return apierrors.IsNotFound(request.Do(ctx).Error())
}

func formatEvents(events []corev1.Event) string {
	var lines []string
	for _, e := range events {
		lines = append(lines, fmt.Sprintf("%s %s %s %s (x%d): %s\n", eventTime(e).UTC().Format(time.RFC3339),
			e.Type, e.Reason, eventObject(e), max(1, e.Count), strings.TrimSpace(e.Message)))
	}
	slices.Sort(lines)
	return strings.Join(lines, "")
}

func eventObject(e corev1.Event) evidence.Ref {
	return evidence.Ref{Kind: e.InvolvedObject.Kind, Namespace: e.InvolvedObject.Namespace, Name: e.InvolvedObject.Name}
}

func eventTime(e corev1.Event) time.Time {
	if e.Series != nil {
		return e.Series.LastObservedTime.Time
	}
	return cmp.Or(e.LastTimestamp.Time, e.EventTime.Time)
}
