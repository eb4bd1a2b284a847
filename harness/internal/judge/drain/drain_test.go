package drain

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

var (
	noon   = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	app    = evidence.Ref{Kind: "Deployment", Namespace: "shop", Name: "app"}
	budget = evidence.Ref{Kind: "PodDisruptionBudget", Namespace: "shop", Name: "app"}
)

// twoReplicas has a budget that wants one of them healthy.
func twoReplicas() evidence.State {
	s := evidence.State{
		Workloads: []evidence.Workload{{Ref: app, Desired: 2, Revision: "1"}},
		Budgets:   []evidence.Budget{{Ref: budget, Observed: true, DesiredHealthy: 1, Revision: "1"}},
	}
	for _, name := range []string{"a", "b"} {
		s.Pods = append(s.Pods, evidence.Pod{
			Caller:    evidence.Caller{UID: name, Name: name, Workload: app},
			Namespace: "shop", Phase: "Running", Ready: true, Budgets: []string{"app"},
		})
	}
	return s
}

// cluster changes the sample of one second, and answers that second's eviction of pod a.
type cluster func(second int, s *evidence.State) evidence.Answer

const timeout = 300

// play samples once a second on a fake clock, and gives the second in which the drain ended.
func play(record *evidence.Drain, options Options, c cluster) (seconds, asked int) {
	options.Stuck = func(evidence.Ref) bool { return false }
	dryRun := record.Kind == evidence.DryRun || record.Kind == evidence.Cordon
	record.Evictions = []evidence.Eviction{{Pod: twoReplicas().Pods[0].Caller, DryRun: dryRun}}
	m := New(record, options)
	for second := range timeout {
		s := twoReplicas()
		s.At = noon.Add(time.Duration(second) * time.Second)
		answer := c(second, &s)
		for _, e := range m.Next(s) {
			e.Answer = answer
			asked++
		}
		if m.Done() {
			return second, asked
		}
	}
	m.TimeOut()
	return timeout, asked
}

var (
	accepted = evidence.Answer{Code: http.StatusCreated}
	byBudget = evidence.Answer{Code: http.StatusTooManyRequests, Message: "it would violate the budget"}
)

// liftedAt is a budget that allows nothing until that second. The pod goes two seconds later.
func liftedAt(lifted int) cluster {
	return func(second int, s *evidence.State) evidence.Answer {
		if second < lifted {
			s.Budgets[0].DesiredHealthy = 2
			return byBudget
		}
		if second >= lifted+2 {
			s.Pods = s.Pods[1:]
		}
		return accepted
	}
}

// answering has no budget, and loses the pod in the given second.
func answering(answer evidence.Answer, gone int) cluster {
	return func(second int, s *evidence.State) evidence.Answer {
		s.Pods[0].Budgets, s.Pods[0].Finalizers = nil, []string{"example.test/keep"}
		if second >= gone {
			s.Pods = s.Pods[1:]
		}
		return answer
	}
}

func TestDrain(t *testing.T) {
	const never = 2 * timeout
	slowReplacement := func(second int, s *evidence.State) evidence.Answer {
		if second < 200 {
			s.Pods[1].Ready = false
			return byBudget
		}
		return liftedAt(200)(second, s)
	}
	terminating := evidence.Answer{Code: http.StatusForbidden, Causes: []string{"NamespaceTerminating"}}
	blockedBefore := []evidence.Block{{Cause: finding.NeverAllows, Budgets: []evidence.Ref{budget}}}
	for _, c := range []struct {
		name     string
		kind     evidence.DrainKind
		declared bool
		earlier  []evidence.Block
		cluster  cluster
		seconds  int
		cause    string
	}{
		{name: "the pod goes", kind: evidence.Trial, cluster: liftedAt(0), seconds: 2},
		{name: "a dry run ends at its answer", kind: evidence.DryRun, cluster: liftedAt(0)},
		{name: "a refused dry run", kind: evidence.DryRun, cluster: liftedAt(never), seconds: 3, cause: finding.NeverAllows},
		{name: "an operator lifts its budget", kind: evidence.Trial, cluster: liftedAt(45), seconds: 47},
		{name: "the same, with no eviction", kind: evidence.Cordon, cluster: liftedAt(45), seconds: 45},
		{name: "it does not", kind: evidence.Trial, cluster: liftedAt(never), seconds: 60, cause: finding.NeverAllows},
		{name: "the scenario's own budget", kind: evidence.Roll, declared: true, cluster: liftedAt(never), seconds: 10, cause: finding.NeverAllows},
		{name: "it blocked another node", kind: evidence.Trial, earlier: blockedBefore, cluster: liftedAt(never), cause: finding.NeverAllows},
		{name: "a slow replacement", kind: evidence.Trial, cluster: slowReplacement, seconds: 202},
		{name: "a namespace that is being deleted", kind: evidence.Trial, cluster: answering(terminating, 100), seconds: 100},
		{name: "admission", kind: evidence.Trial, cluster: answering(evidence.Answer{Code: 403}, never), seconds: 60, cause: finding.EvictionRefused},
		{name: "no answer is not final", kind: evidence.Trial, cluster: answering(evidence.Answer{}, 100), seconds: 100},
		{name: "a finalizer", kind: evidence.Trial, cluster: answering(accepted, never), seconds: timeout, cause: finding.WillNotTerminate},
	} {
		t.Run(c.name, func(t *testing.T) {
			record := &evidence.Drain{Kind: c.kind}
			options := Options{Declared: func(evidence.Ref) bool { return c.declared }, Earlier: c.earlier}
			seconds, _ := play(record, options, c.cluster)
			assert.Equal(t, c.seconds, seconds)
			blocks := Blocks(*record)
			if c.cause == "" {
				assert.Empty(t, blocks)
				return
			}
			require.Len(t, blocks, 1)
			assert.Equal(t, c.cause, blocks[0].Cause)
			assert.Equal(t, c.kind == evidence.Roll, blocks[0].Roll)
		})
	}
}

func TestAnAcceptedEvictionIsAskedOnceAndItsFinalizerIsNamed(t *testing.T) {
	record := &evidence.Drain{Kind: evidence.Trial}
	_, asked := play(record, Options{}, answering(accepted, 2*timeout))
	assert.Equal(t, 1, asked)
	assert.EqualValues(t, "it is still terminating, held by the finalizer example.test/keep (timed out)", Blocks(*record)[0].Message)
}
