package collect

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func second(n int) time.Time { return time.Unix(int64(n), 0) }

func TestAKillByAProbeIsMatchedToItsRun(t *testing.T) {
	event := func(message string, at int) corev1.Event {
		return corev1.Event{
			InvolvedObject: corev1.ObjectReference{UID: "pod", FieldPath: "spec.containers{main}"}, Message: message,
			FirstTimestamp: metav1.NewTime(second(at)), LastTimestamp: metav1.NewTime(second(at)),
		}
	}
	kills := probeKillsIn([]corev1.Event{
		event("Container main failed liveness probe, will be restarted", 50), event("Liveness probe failed: 404", 49),
		event("Readiness probe failed: 500", 49),
	})
	during := func(container string, from, to int) string {
		return kills.during(containerKey{"pod", container}, evidence.Window{From: second(from), To: second(to)}).String()
	}
	assert.Equal(t, "; the kubelet killed it because its liveness probe failed: 404", during("main", 20, 51))
	assert.Empty(t, during("main", 5, 10), "an earlier run")
	assert.Empty(t, during("main", 51, 70), "a later run")
	assert.Empty(t, during("sidecar", 20, 51))

	later := func(code int32, reason string) string {
		return kills.behind(containerKey{"pod", "main"}, &corev1.ContainerStateTerminated{
			ExitCode: code, Reason: reason, StartedAt: metav1.NewTime(second(60)), FinishedAt: metav1.NewTime(second(90)),
		})
	}
	assert.Contains(t, later(0, "Completed"), "in an earlier run the kubelet killed it because its liveness probe failed")
	assert.Empty(t, later(137, "OOMKilled"))
	assert.Empty(t, later(1, "Error"))
}

func TestErrorLinesAreCountedByPatternOverAContainersRuns(t *testing.T) {
	logs, pod := newPodLogs(nil, 0), &loggedPod{logs: map[string]*containerLog{}}
	for i, line := range []string{"ERROR try 1 failed", "all is well", "ERROR try 2 failed"} {
		logs.noteLine(pod.log("main", "first"), second(10*i), line)
	}
	logs.noteLine(pod.log("main", "second"), second(30), "ERROR try 3 failed")
	logs.noteLine(pod.log("main", "second"), second(30), "ERROR try 4 failed")
	lines := pod.errorLines()
	require.Len(t, lines, 1)
	assert.Equal(t, 3, lines[0].Count, "the lines of one second are one")
	assert.Equal(t, []time.Time{second(0), second(20), second(30)}, []time.Time{lines[0].First, lines[0].Previous, lines[0].Last})

	for i := range 3 * mostPatterns {
		logs.noteLine(pod.log("main", "first"), second(40+i), "ERROR "+strings.Repeat("x", i+1))
	}
	assert.Len(t, pod.logs["first"].errors, mostPatterns)
	assert.Equal(t, 3, pod.errorLines()[0].Count, "lines that come once do not push out one that repeats")
}
