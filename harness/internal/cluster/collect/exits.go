package collect

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// explainExits adds, to each report of a container that ended, the probe that killed it and the line that explains it.
func (l *podLogs) explainExits(ctx context.Context, seen *evidence.Observation) {
	restarted := slices.ContainsFunc(seen.Disruptions, func(d evidence.PodDisruption) bool { return d.Restart })
	unready := slices.ContainsFunc(seen.State.Pods, func(p evidence.Pod) bool { return p.Live() && !p.Ready })
	var kills probeKills
	if restarted || unready {
		// Without the Events, an exit is still told with its code.
		if events, err := listInPages(ctx, l.client.CoreV1().Events("").List, metav1.ListOptions{}); err == nil {
			kills = probeKillsIn(events.Items)
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, pod := range seen.State.Pods {
		if logged := l.pods[pod.UID]; logged != nil && !pod.Ready {
			seen.State.Pods[i].Message = cmp.Or(logged.lastExit(pod, kills), pod.Message)
		}
	}
	for i := range seen.Disruptions {
		d := &seen.Disruptions[i]
		if pod := l.pods[d.Pod.UID]; pod != nil && d.Restart {
			run := evidence.Window{From: d.Started, To: d.At}
			kill := kills.during(containerKey{d.Pod.UID, d.Container}, run)
			d.KilledBy = kill.probe
			d.Detail += evidence.UnscrubbedText(kill.String() + pod.quoteOf(d.ContainerID))
		}
	}
}

// lastExit explains why a pod's unready container last ended, even if it is running again. It is empty if none did.
func (p *loggedPod) lastExit(now evidence.Pod, kills probeKills) evidence.UnscrubbedText {
	if now.Reason != "" && !strings.HasPrefix(string(now.Message), exitPrefix) {
		return "" // something else keeps it from starting
	}
	for _, status := range p.statuses {
		ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		if status.Ready || ended == nil {
			continue
		}
		kill := kills.behind(containerKey{p.UID, status.Name}, ended)
		if ended.ExitCode != 0 || kill != "" || status.State.Waiting != nil {
			return describeExit(status.Name, ended) + evidence.UnscrubbedText(kill+p.quoteOf(ended.ContainerID))
		}
	}
	return ""
}

func (p *loggedPod) quoteOf(containerID string) string {
	if log := p.logs[containerID]; log != nil {
		return log.ending.Quote()
	}
	return ""
}

// probeKill is the kubelet's killing of a container, once or several times, because a probe failed.
type probeKill struct {
	evidence.Window
	// probe is liveness or startup, and failure is what it last got.
	probe, failure string
}

func (k probeKill) String() string {
	if k.probe == "" {
		return ""
	}
	return strings.TrimSuffix(fmt.Sprintf("; the kubelet killed it because its %s probe failed: %s", k.probe, k.failure),
		": ")
}

type probeKills map[containerKey]probeKill

var (
	killedByProbe = regexp.MustCompile(`^Container \S+ failed (liveness|startup) probe`)
	probeFailure  = regexp.MustCompile(`(?s)^(?:Liveness|Startup) probe (?:failed|errored): *(.*)`)
)

// probeKillsIn reads Events, since a container's status does not tell such a kill from a clean exit.
func probeKillsIn(events []corev1.Event) probeKills {
	slices.SortFunc(events, func(a, b corev1.Event) int { return eventTime(a).Compare(eventTime(b)) })
	kills := probeKills{}
	for _, e := range events {
		key := containerOf(e)
		kill := kills[key]
		if match := killedByProbe.FindStringSubmatch(e.Message); match != nil {
			kill.probe, kill.From, kill.To = match[1], cmp.Or(kill.From, e.FirstTimestamp.Time), eventTime(e)
		} else if match := probeFailure.FindStringSubmatch(e.Message); match != nil {
			kill.failure = strings.TrimSpace(match[1])
		}
		kills[key] = kill
	}
	return kills
}

func containerOf(e corev1.Event) containerKey {
	_, name, _ := strings.Cut(strings.TrimSuffix(e.InvolvedObject.FieldPath, "}"), "{")
	return containerKey{string(e.InvolvedObject.UID), name}
}

// during gives the kill that ended one run of a container, or a zero one.
func (all probeKills) during(container containerKey, run evidence.Window) probeKill {
	kill := all[container]
	if kill.probe == "" || kill.From.After(run.To.Add(timing.StatusPrecision)) || !kill.To.After(run.From) {
		return probeKill{}
	}
	return kill
}

// stoppedCodes are those of a program that was told to stop: a clean exit, SIGKILL and SIGTERM.
var stoppedCodes = []int32{0, 137, 143}

// behind tells of the kill that ended a run, or else of an earlier one if this run ended as a killed one does.
// The kubelet sends 25 Events about a pod and then one in five minutes, so a crash loop's later kills have none.
func (all probeKills) behind(container containerKey, ended *corev1.ContainerStateTerminated) string {
	kill := all.during(container, evidence.Window{From: ended.StartedAt.Time, To: ended.FinishedAt.Time})
	earlier := all.during(container, evidence.Window{To: ended.FinishedAt.Time})
	if kill.probe == "" && slices.Contains(stoppedCodes, ended.ExitCode) && ended.Reason != "OOMKilled" {
		return strings.Replace(earlier.String(), "; the kubelet", "; in an earlier run the kubelet", 1)
	}
	return kill.String()
}
