package run

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
	"github.com/kube-rehearse/rehearse/harness/internal/render/fit"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// errUnstarted ends a cluster in which some releases do not start. The run then begins again, with those only
// applied. A half-made install and the marks of the failed pods would otherwise be a part of the baseline.
var errUnstarted = errors.New("some releases do not start")

// take makes a plan the run's, fitted to kind.
func (r *runner) take(p *plan.Plan) {
	r.written, r.plan = p, p.Fitted(r.unstarted)
	r.recorder.run.Fitting = r.plan.Fitting
}

// runUntilStarted makes one cluster, and another each time that more releases turn out not to start.
func (r *runner) runUntilStarted(ctx context.Context) error {
	fresh := *r.recorder.run
	for {
		r.take(r.written)
		if err := r.run(ctx); !errors.Is(err, errUnstarted) {
			return err
		}
		*r.recorder.run = fresh
		r.recorder.run.Images, r.recorder.run.Allow = map[string]string{}, r.written.Allow
	}
}

// start is the step that installs the starting stack.
func (r *runner) start(outer context.Context, s *session) (goOn bool, err error) {
	f := r.plan.Stages[0].Fit
	ctx, cancel := context.WithCancelCause(outer)
	var watching sync.WaitGroup
	var hopeless []health.UnhealthyObject
	if f.MayHoldBack() && !slices.ContainsFunc(r.plan.Scenario.Allow, mayAllowIllHealth) {
		watching.Go(func() {
			if hopeless = s.watchStart(ctx, r.plan.Stages[0]); hopeless != nil {
				cancel(errUnstarted)
			}
		})
	}
	goOn, err = s.step(ctx, r.plan, 0)
	cancel(nil)
	watching.Wait()

	found := reasonsByRelease(f, hopeless)
	if step := &s.run.Steps[0]; hopeless == nil && err == nil && !goOn && !check.InfrastructureFaultAtStart(s.run) {
		hopeless = leftUnhealthy(step.Settled.State)
		found = reasonsByRelease(f, hopeless)
		addFailedHook(found, f, step.Failure)
	}
	if len(found) == 0 || outer.Err() != nil {
		return goOn, err
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		r.Progress.Done(s.run.Scenario, name+" does not start, so a new cluster will only apply it: "+found[name])
	}
	maps.Copy(r.unstarted, found)
	r.keepLogs(outer, s, hopeless)
	return false, errUnstarted
}

func mayAllowIllHealth(m finding.Matcher) bool {
	return (m.Kind == "" || m.Kind == string(finding.Unhealthy)) && (m.Step == nil || *m.Step == 0)
}

// watchStart gives the first workloads that will never start, or nil once ctx has ended.
func (s *session) watchStart(ctx context.Context, stage plan.Stage) []health.UnhealthyObject {
	sampler, start := &collect.Sampler{Client: s.sources.Quick, Pause: timing.StartWatch}, settle.NewStart(stage.Settle)
	for {
		state, err := sampler.Next(ctx)
		if err != nil {
			return nil
		}
		hopeless := start.Hopeless(settle.Sample{State: state, Disruptions: s.observer.Peek().Disruptions})
		if len(reasonsByRelease(stage.Fit, hopeless)) > 0 {
			return hopeless
		}
	}
}

// leftUnhealthy gives what a whole wait has left unhealthy, less what the machine or another release may explain.
func leftUnhealthy(state evidence.State) []health.UnhealthyObject {
	all := slices.DeleteFunc(health.Assess(state), func(u health.UnhealthyObject) bool {
		return u.Cause == finding.Pulling || settle.IsPassingPullFault(u)
	})
	own := slices.DeleteFunc(slices.Clone(all), func(u health.UnhealthyObject) bool {
		return strings.Contains(u.Quote, "failed calling webhook")
	})
	if len(own) > 0 {
		return own
	}
	return all
}

// reasonsByRelease says why each release does not start. It leaves out those that may not be held back, or already are.
func reasonsByRelease(f *fit.Fit, unhealthy []health.UnhealthyObject) map[string]string {
	reasons := map[string]string{}
	for _, u := range unhealthy {
		of := u.Of
		// A CronJob's run that fails is a finding. One that has no image shows nothing.
		if u.Cause == finding.CannotPull && of.Kind == "Job" {
			of = cmp.Or(u.Parent, of)
			if name, isTrial := strings.CutSuffix(of.Name, "-rehearse-0"); isTrial {
				of.Kind, of.Name = "CronJob", name
			}
		}
		// Only stopping an operator keeps it from making pods.
		release := cmp.Or(f.OperatorOf(cmp.Or(u.OwnerKind, of.Kind)), f.ReleaseOf(of))
		if release != "" && f.Starts(release) && reasons[release] == "" {
			reasons[release] = strings.TrimSuffix(of.String()+": "+u.Summary+": "+u.Quote, ": ")
		}
	}
	return reasons
}

// addFailedHook is for a hook that failed, and that Helm has deleted.
func addFailedHook(reasons map[string]string, f *fit.Fit, failure *evidence.Failure) {
	if failure == nil || len(reasons) > 0 {
		return
	}
	for _, hook := range failure.Hooks {
		runs := hook.Kind == "Job" || hook.Kind == "Pod"
		message := string(failure.Message)
		failed := strings.Contains(message, hook.Name) && strings.Contains(strings.ToLower(message), "failed") &&
			!strings.Contains(message, "is invalid")
		if release := f.ReleaseOf(hook); runs && failed && release != "" && f.Starts(release) {
			reasons[release] = "its hook " + hook.String() + " failed"
		}
	}
}

// keepLogs carries over what the pods that did not start have said.
func (r *runner) keepLogs(ctx context.Context, s *session, unhealthy []health.UnhealthyObject) {
	files, _ := s.observer.Files(ctx) // It gives no log that it cannot scrub.
	for name, text := range files {
		for _, u := range unhealthy {
			if strings.HasPrefix(name, "logs") && strings.Contains(name, u.Of.Name) {
				r.recorder.earlier[name] = text
			}
		}
	}
}
