// Package live drives the pure machines of settle and drain against a cluster.
package live

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// Observer gathers what happens between samples.
type Observer interface {
	Peek() collect.Peek
	Observe(context.Context, evidence.State) (*evidence.Observation, error)
	Inventory(context.Context, evidence.State) (*evidence.Inventory, error)
	ErrorLines(context.Context, evidence.State) *evidence.Logs
	FailingLiveness(context.Context, []evidence.Pod) []collect.FailingProbe
	LostKubeletAccess(context.Context, evidence.State) []string
	Keep(*evidence.Inventory)
	Rejudging()
}

// Sources are what a cluster is read through, for a whole run.
type Sources struct {
	collect.Clients
	Sampler  *collect.Sampler
	Observer Observer
	// Gates gives the components' own tests of readiness that do not hold. It may be nil.
	Gates func(context.Context, []evidence.Workload) []evidence.Gate
	// Network is nil if the pod network is not probed.
	Network *collect.Network
}

// Limits are a step's.
type Limits struct{ Timeout, Settle time.Duration }

// Progress is told what a run is doing, and what it has done.
type Progress interface {
	Doing(scenario, text string)
	Done(scenario, text string)
}

// Monitor waits for and observes one step: the last that its run has begun.
type Monitor struct {
	Sources
	Limits
	Run  *evidence.Run
	Step *evidence.Step

	progress Progress
	tracker  *settle.Tracker
	reviews  *reviews
}

// NewMonitor serves the run's last step.
func NewMonitor(sources Sources, run *evidence.Run, limits Limits, progress Progress) *Monitor {
	step := &run.Steps[len(run.Steps)-1]
	m := &Monitor{
		Sources: sources, Limits: limits, Run: run, Step: step, progress: progress,
		tracker: settle.NewTracker(limits.Settle, step.Index == 0 && !run.External),
		reviews: newReviews(sources.Patient, run),
	}
	if before := run.Before(step.Index); before != nil {
		m.tracker.Inherit(before.State)
	}
	return m
}

// Doing says what the step is busy with.
func (m *Monitor) Doing(format string, args ...any) {
	m.progress.Doing(m.Run.Scenario, fmt.Sprintf("step %d: ", m.Step.Index)+fmt.Sprintf(format, args...))
}

// Done says what the step has done.
func (m *Monitor) Done(format string, args ...any) {
	m.progress.Done(m.Run.Scenario, fmt.Sprintf("step %d: ", m.Step.Index)+fmt.Sprintf(format, args...))
}

// WithTimeout gives one action or wait the step's timeout.
func (m *Monitor) WithTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, m.Timeout, fmt.Errorf("timed out after %s", m.Timeout))
}

// State reads the cluster, a pause after the last read.
func (m *Monitor) State(ctx context.Context) (evidence.State, error) {
	state, err := m.Sampler.Next(ctx)
	// What a failed action was to bring about will not come.
	if err != nil || m.Gates == nil || m.Step.Failure != nil {
		return state, err
	}
	brief, cancel := context.WithTimeout(ctx, timing.SampleTimeout)
	defer cancel()
	state.Gates = m.Gates(brief, state.Workloads)
	return state, context.Cause(ctx)
}

// Poll gives samples to done until it returns true, or until the step's timeout, which is no error.
// It returns the last sample.
func (m *Monitor) Poll(
	outer context.Context, done func(context.Context, settle.Sample) (bool, error),
) (last evidence.State, timedOut bool, err error) {
	ctx, cancel := m.WithTimeout(outer)
	defer cancel()
	for {
		state, err := m.State(ctx)
		switch {
		case err != nil && (outer.Err() != nil || time.Since(last.At) > timing.StaleSample):
			return last, false, err
		case err != nil:
			return last, true, nil
		}
		last = state
		finished, err := done(ctx, m.sample(ctx, state))
		if finished || err != nil {
			return last, false, err
		}
	}
}

// Wait returns when the cluster has settled or is stuck, or at the step's timeout. Ill health is not an error here;
// it is in the state. pending is what else was unfinished at the timeout.
func (m *Monitor) Wait(ctx context.Context, goal settle.Goal) (state evidence.State, pending []string, err error) {
	return m.WaitUntil(ctx, goal, func(context.Context) bool { return false })
}

// WaitUntil is Wait, which enough may end early.
func (m *Monitor) WaitUntil(
	ctx context.Context, goal settle.Goal, enough func(context.Context) bool,
) (state evidence.State, pending []string, err error) {
	wait := m.tracker.Wait(goal, time.Now())
	var decision settle.Decision
	state, timedOut, err := m.Poll(ctx, func(ctx context.Context, sample settle.Sample) (bool, error) {
		decision = wait.Next(sample)
		if decision.Outcome == settle.Waiting {
			m.Doing("%s", decision.Pending)
		}
		return decision.Outcome != settle.Waiting || enough(ctx), nil
	})
	if timedOut && decision.Inconclusive {
		pending = []string{decision.Pending}
	}
	return state, pending, err
}

// GiveUp spares the step's later waits from waiting again for what a whole wait has left unhealthy.
func (m *Monitor) GiveUp(state evidence.State) { m.tracker.GiveUp(state) }

// Settle waits, and then takes an observation.
func (m *Monitor) Settle(ctx context.Context, goal settle.Goal) (*evidence.Observation, error) {
	state, pending, err := m.Wait(ctx, goal)
	if err != nil {
		return nil, err
	}
	state, inventory, err := m.awaitRecovery(ctx, goal, state)
	if err != nil {
		return nil, err
	}
	watched, err := m.watchSuspects(ctx, state, inventory)
	if watched && err == nil {
		state, inventory, err = m.lookAgain(ctx, goal)
	}
	if err != nil {
		return nil, err
	}
	m.Observer.Keep(inventory)
	probes, err := m.probeNetwork(ctx)
	if err != nil {
		return nil, err
	}
	seen, err := m.Observe(ctx, state)
	if err != nil {
		return nil, err
	}
	seen.Inventory, seen.Pending, seen.Probes = inventory, pending, probes
	return seen, nil
}

// Observe gives what has happened since the last observation. state is the one that a wait ended on.
func (m *Monitor) Observe(outer context.Context, state evidence.State) (*evidence.Observation, error) {
	ctx, cancel := context.WithTimeoutCause(outer, timing.Observation, fmt.Errorf("no answer in %s", timing.Observation))
	defer cancel()
	seen, err := m.Observer.Observe(ctx, state)
	return seen, cmp.Or(context.Cause(outer), err)
}

// Retry repeats a call that is safe to repeat, for an API server that restarts under it.
func (m *Monitor) Retry(ctx context.Context, what string, call func(context.Context) error) error {
	ctx, cancel := m.WithTimeout(ctx)
	defer cancel()
	var last error
	for {
		err := call(ctx)
		if err == nil {
			return nil
		}
		if last == nil || ctx.Err() == nil { // the last answer says more than the deadline does
			last = err
		}
		if _, ended := m.Sampler.Next(ctx); ended != nil {
			return fmt.Errorf("%s: %w", what, last)
		}
	}
}

// probeNetwork gives the first round of probes in which none fails, or else the last.
func (m *Monitor) probeNetwork(ctx context.Context) (probes []evidence.Probe, err error) {
	if m.Network == nil || m.Step.Failure != nil {
		return nil, nil
	}
	failed := func(p evidence.Probe) bool { return p.Error != "" }
	giveUp := time.Now().Add(timing.NetworkLag)
	if m.Step.Settled != nil && slices.ContainsFunc(m.Step.Settled.Probes, failed) {
		giveUp = time.Now() // it has had its time in this step
	}
	m.Doing("probing the pod network and DNS")
	for {
		err := m.Retry(ctx, "probing the pod network", func(ctx context.Context) (err error) {
			probes, err = m.Network.Probe(ctx)
			return err
		})
		if err != nil || !slices.ContainsFunc(probes, failed) || !time.Now().Before(giveUp) {
			return probes, err
		}
		if _, err := m.Sampler.Next(ctx); err != nil {
			return nil, err
		}
	}
}
