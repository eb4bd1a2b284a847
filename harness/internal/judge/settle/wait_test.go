package settle

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

var (
	noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	app  = evidence.Ref{Kind: "Deployment", Namespace: "shop", Name: "app"}
)

const timeout = 300

func at(second int) time.Time { return noon.Add(time.Duration(second) * time.Second) }

func healthy(second int) Sample {
	pod := evidence.Pod{
		Caller:    evidence.Caller{UID: "a", Name: "a", Workload: app},
		Namespace: "shop", ServiceAccount: "app", Node: "worker", Phase: "Running", Ready: true,
	}
	return Sample{State: evidence.State{
		At: at(second), Pods: []evidence.Pod{pod}, Nodes: []evidence.Node{{Name: "worker", Ready: true}},
		Workloads: []evidence.Workload{{Ref: app, Revision: "1", Observed: true, Desired: 1, Total: 1, Updated: 1, Ready: 1}},
	}}
}

// story changes the sample of one second.
type story func(second int, s *Sample)

// play samples once a second on a fake clock, and gives the second in which the wait ended.
func play(tracker *Tracker, goal Goal, stories ...story) (int, Decision) {
	wait, decision := tracker.Wait(goal, noon), Decision{}
	for second := range timeout {
		s := healthy(second)
		for _, tell := range stories {
			tell(second, &s)
		}
		decision = wait.Next(s)
		if decision.Outcome != Waiting {
			return second, decision
		}
	}
	return timeout, decision
}

func unreadyUntil(end int, reason string) story {
	return func(second int, s *Sample) {
		if second < end {
			s.Pods[0].Ready, s.Pods[0].Reason, s.Workloads[0].Ready = false, reason, 0
		}
	}
}

// crashesAt is a container that started at second 0, and starts again at once after each crash.
func crashesAt(seconds ...int) story {
	return func(second int, s *Sample) {
		s.Pods[0].Started = noon
		for _, crash := range seconds {
			if crash <= second {
				restart := evidence.PodDisruption{At: at(crash), Started: s.Pods[0].Started, Pod: s.Pods[0].Caller, Restart: true}
				s.Disruptions, s.Pods[0].Started = append(s.Disruptions, restart), at(crash)
			}
		}
	}
}

func every(period int) (seconds []int) {
	for second := period; second < timeout; second += period {
		seconds = append(seconds, second)
	}
	return seconds
}

func denied(_ int, s *Sample) { s.Refused = map[string]bool{"a": true} }

// secondReplicaUntil fits no node until that second. It comes first in the list.
func secondReplicaUntil(end int) story {
	return func(second int, s *Sample) {
		if second < end {
			waiting := evidence.Pod{Caller: evidence.Caller{UID: "b", Workload: app}, Reason: "Unschedulable"}
			s.Pods = append([]evidence.Pod{waiting}, s.Pods...)
		}
	}
}

func TestWait(t *testing.T) {
	const never = 2 * timeout
	failedJob := func(_ int, s *Sample) {
		s.Workloads = append(s.Workloads, evidence.Workload{Ref: evidence.Ref{Kind: "Job"}, Desired: 1, Failed: "no"})
	}
	otherIsSlow := func(second int, s *Sample) { s.Nodes[0].Ready = second >= 100 }
	flaps := func(second int, s *Sample) {
		s.Disruptions = []evidence.PodDisruption{{At: at(second), Pod: s.Pods[0].Caller}}
	}
	apiService := func(_ int, s *Sample) {
		s.Endpoints = []evidence.Endpoint{{Ref: evidence.Ref{Kind: "APIService"}, Backends: []evidence.Ref{app}}}
	}
	newCall := func(second int, s *Sample) { s.LastNew = at(min(second, 7)) }
	silence := func(_ int, s *Sample) { s.Silences = []evidence.Window{{From: at(-30), To: at(0)}} }
	// Health is first seen in the second that a story ends, and must last the 10 s of settle. Patience is 30 s.
	for _, c := range []struct {
		name    string
		stories []story
		seconds int
		outcome Outcome
	}{
		{"healthy", nil, 10, Settled},
		{"a client does something new", []story{newCall}, 17, Settled},
		{"clients back off for as long as the API server was silent", []story{silence}, 40, Settled},
		{"slow", []story{unreadyUntil(200, "")}, 210, Settled},
		{"it restarts once, and needs 100 s", []story{crashesAt(1), unreadyUntil(100, "")}, 110, Settled},
		{"it backs off towards health", []story{crashesAt(1, 11, 31, 71), unreadyUntil(150, "CrashLoopBackOff")}, 160, Settled},
		{"a slow pull", []story{unreadyUntil(200, "Pulling")}, 210, Settled},
		{"a pull that is refused, and then served", []story{unreadyUntil(200, "ImagePullBackOff")}, 210, Settled},
		{"one replica pulls, and the other waits for its place", []story{unreadyUntil(200, "Pulling"), secondReplicaUntil(200)}, 210, Settled},
		{"one replica starts, and the other waits for its place", []story{unreadyUntil(200, ""), secondReplicaUntil(200)}, 210, Settled},
		{"a denied pod that is still pulling", []story{unreadyUntil(200, "Pulling"), denied}, 210, Settled},
		{"a crash loop", []story{unreadyUntil(never, "CrashLoopBackOff")}, timeout, Waiting},
		{"a crash loop that is Ready between its crashes", []story{crashesAt(append([]int{8}, every(18)...)...)}, timeout, Waiting},
		{"it has outlived its first run", []story{crashesAt(8)}, 30, Settled},

		{"denied", []story{unreadyUntil(never, ""), denied}, 30, Stuck},
		{"denied, with an APIService behind it", []story{unreadyUntil(never, ""), denied, apiService}, 30, Stuck},
		{"denied, and crashing of it", []story{crashesAt(every(2)...), denied}, 32, Stuck},
		{"a missing Secret", []story{unreadyUntil(never, "CreateContainerConfigError")}, 30, Stuck},
		{"which something slow may yet bring", []story{unreadyUntil(never, "FailedMount"), otherIsSlow}, 130, Stuck},
		{"an image that may not be pulled", []story{unreadyUntil(never, "ErrImageNeverPull")}, 30, Stuck},
		{"no node fits", []story{secondReplicaUntil(never)}, 30, Stuck},
		{"it flaps", []story{flaps}, 30, Stuck},
		{"a failed Job", []story{failedJob}, 10, Stuck},
	} {
		t.Run(c.name, func(t *testing.T) {
			seconds, decision := play(NewTracker(10*time.Second, false), Goal{Quiet: 10 * time.Second}, c.stories...)
			assert.Equal(t, c.seconds, seconds)
			assert.Equal(t, c.outcome, decision.Outcome)
			assert.False(t, decision.Inconclusive)
		})
	}
}

func TestTheStartingStack(t *testing.T) {
	goal := Goal{Quiet: 10 * time.Second}
	seconds, _ := play(NewTracker(goal.Quiet, true), goal, unreadyUntil(200, ""), denied)
	assert.Equal(t, 210, seconds, "its denial may be harmless")

	_, decision := play(NewTracker(goal.Quiet, true), goal, crashesAt(every(5)...))
	assert.Equal(t, Decision{
		Pending: "waiting for Deployment shop/app: it has not yet run for longer than before its restart", Inconclusive: true,
	}, decision)
}

func TestWhatHasHadItsTimeoutIsNotWaitedForAgain(t *testing.T) {
	crashing, before := unreadyUntil(2*timeout, "CrashLoopBackOff"), healthy(0)
	crashing(0, &before)
	upgraded := func(_ int, s *Sample) { s.Workloads[0].Revision = "2" }
	for _, c := range []struct {
		name     string
		remember func(*Tracker, evidence.State)
		stories  []story
		seconds  int
	}{
		{"in the same step", (*Tracker).GiveUp, []story{crashing}, 0},
		{"in the next step", (*Tracker).Inherit, []story{crashing}, 30},
		{"unless that changes it", (*Tracker).Inherit, []story{crashing, upgraded}, timeout},
	} {
		tracker := NewTracker(10*time.Second, false)
		c.remember(tracker, before.State)
		seconds, _ := play(tracker, Goal{}, c.stories...)
		assert.Equal(t, c.seconds, seconds, c.name)
	}
}

func TestOnly(t *testing.T) {
	others := func(u health.UnhealthyObject) bool { return u.Of != app }
	seconds, _ := play(NewTracker(0, false), Goal{Only: others}, unreadyUntil(200, ""))
	assert.Zero(t, seconds)
}

func TestLeases(t *testing.T) {
	vacantUntil := func(end int, account string) story {
		return func(second int, s *Sample) {
			s.FirstCalls = map[string]time.Time{"a": at(0)}
			if second < end {
				s.Leases = []Lease{{Subject: rbac.ServiceAccount("shop", account), Renewed: at(-5), Duration: 20 * time.Second}}
			}
		}
	}
	for want, lease := range map[int]story{
		20: vacantUntil(20, "app"),
		45: vacantUntil(timeout, "app"), // the new version does not want it
		0:  vacantUntil(timeout, "removed"),
	} {
		seconds, _ := play(NewTracker(0, false), Goal{Leases: true}, lease)
		assert.Equal(t, want, seconds)
	}
}

func TestAClusterThatIsNeverQuietIsInconclusive(t *testing.T) {
	busy := func(second int, s *Sample) { s.LastNew, s.Newest = at(second), "a new call" }
	_, decision := play(NewTracker(0, false), Goal{Quiet: 10 * time.Second}, busy)
	assert.Equal(t, Decision{Pending: "waiting for 10s of quiet after a new call", Inconclusive: true}, decision)
}
