// Package drain decides what a drain asks for, and when it is over. Samples and the answers to evictions go in;
// evictions and blocks come out. It reads no clock and no cluster.
package drain

import (
	"net/http"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// Options are what a drain needs to know besides its samples.
type Options struct {
	// Stuck reports the workloads that have stopped making progress.
	Stuck func(evidence.Ref) bool
	// Declared reports the budgets that the scenario applied, as against an operator.
	Declared func(evidence.Ref) bool
	// Earlier are the blocks of this step's other nodes, which have had their time to be lifted.
	Earlier []evidence.Block
}

// Machine runs one drain, and keeps its record up to date.
// kubectl's own loop would retry to its timeout, and keep the reason to itself.
type Machine struct {
	Options
	record *evidence.Drain
	state  evidence.State
	index  *health.Index
	// finals holds, by pod UID, the refusals that look final.
	finals map[string]finalRefusal
}

type finalRefusal struct {
	cause string
	since time.Time
}

// New takes a record that names the pods. The node, if there is one, has just been cordoned.
func New(record *evidence.Drain, options Options) *Machine {
	return &Machine{Options: options, record: record, finals: map[string]finalRefusal{}}
}

// Next takes a sample, and gives the evictions to ask for. The caller sets the Answer of each, and then calls Done.
func (m *Machine) Next(state evidence.State) (due []*evidence.Eviction) {
	m.state, m.index = state, health.NewIndex(state)
	if m.record.From.IsZero() {
		m.record.From = state.At
	}
	for i := range m.record.Evictions {
		e := &m.record.Evictions[i]
		switch {
		case !isOpen(*e):
		case m.index.ByUID[e.Pod.UID] == nil:
			e.Gone = state.At
		case !isAccepted(e.Answer):
			due = append(due, e)
		}
	}
	return due
}

// Done reports whether each pod has gone, or is blocked for good. It then ends the record.
func (m *Machine) Done() bool {
	done := true
	for _, e := range m.record.Evictions {
		if isOpen(e) {
			done = m.blockedForGood(e) && done
		}
	}
	if done {
		m.end()
	}
	return done
}

// TimeOut ends the record at the last sample.
func (m *Machine) TimeOut() {
	m.record.TimedOut = true
	m.end()
}

// Open gives the pods that are still to go.
func (m *Machine) Open() (pods []evidence.Caller) {
	for _, e := range m.record.Evictions {
		if isOpen(e) {
			pods = append(pods, e.Pod)
		}
	}
	return pods
}

func (m *Machine) end() {
	m.record.To = m.state.At
	if m.Open() != nil {
		m.record.Last = new(m.state)
	}
}

func (m *Machine) blockedForGood(e evidence.Eviction) bool {
	block, final := diagnose(m.index, *m.index.ByUID[e.Pod.UID], m.Stuck)
	if isAccepted(e.Answer) || !isFinal(e.Answer, block, final) {
		delete(m.finals, e.Pod.UID)
		return false
	}
	if m.finals[e.Pod.UID].cause != block.Cause {
		m.finals[e.Pod.UID] = finalRefusal{block.Cause, m.state.At}
	}
	sameBlock := func(b evidence.Block) bool { return b.Cause == block.Cause && slices.Equal(b.Budgets, block.Budgets) }
	if slices.ContainsFunc(m.Earlier, sameBlock) {
		return true
	}
	return m.state.At.Sub(m.finals[e.Pod.UID].since) >= timing.ConfirmBlock &&
		m.state.At.Sub(m.record.From) >= m.timeToLift(block)
}

// timeToLift is how long an operator gets to react to the cordon.
func (m *Machine) timeToLift(block evidence.Block) time.Duration {
	byOperator := func(budget evidence.Ref) bool { return !m.Declared(budget) }
	switch {
	case m.record.Kind == evidence.DryRun:
		return 0
	case len(block.Budgets) == 0 || slices.ContainsFunc(block.Budgets, byOperator):
		return timing.LiftOperatorBudget
	}
	return timing.LiftOwnBudget
}

func isOpen(e evidence.Eviction) bool {
	return e.Gone.IsZero() && (!e.DryRun || !isAccepted(e.Answer))
}

// isAccepted includes a pod whose namespace is being deleted. It cannot be evicted, and goes by itself.
func isAccepted(a evidence.Answer) bool {
	return a.OK() || a.Code == http.StatusNotFound || slices.Contains(a.Causes, string(corev1.NamespaceTerminatingCause))
}

func isFinal(a evidence.Answer, block evidence.Block, byBudget bool) bool {
	switch a.Code {
	case 0:
		return false
	case http.StatusBadRequest, http.StatusUnprocessableEntity: // admission
		return true
	case http.StatusForbidden:
		return byBudget || block.Budgets == nil
	}
	return byBudget
}
