package run

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kube-rehearse/rehearse/harness/internal/check"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/install"
	"github.com/kube-rehearse/rehearse/harness/internal/observe"
	"github.com/kube-rehearse/rehearse/harness/internal/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

// Guest judges a cluster that is not ours, and changes nothing in it. Each Look is one step.
type Guest struct{ r *runner }

// GuestOptions say how to look.
type GuestOptions struct {
	observe.Guest
	Name string
	// Timeout is how long a workload gets to turn healthy, and Settle how long it must stay so.
	Timeout, Settle time.Duration
	Allow           []scenario.Matcher
	// Baseline makes the first Look the starting stack, which excuses its own faults later.
	Baseline, Strict bool
	Progress         Progress
}

// Attach begins to watch. Judge must follow.
func Attach(ctx context.Context, config *rest.Config, o GuestOptions) (Guest, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst, config.WarningHandler = 50, 100, rest.NoWarnings{}
	stage := plan.Stage{Step: scenario.Step{Timeout: o.Timeout, Settle: o.Settle}}
	r := &runner{
		Options: Options{Progress: o.Progress}, plan: &plan.Plan{Stages: []plan.Stage{stage, stage}},
		evidence: &evidence.Run{APIVersion: scenario.APIVersion, Scenario: o.Name, Strict: o.Strict, Allow: o.Allow, NoBaseline: !o.Baseline, Planned: 1},
	}
	if o.Baseline {
		r.evidence.Planned = 2
	}
	var err error
	if r.client, err = cluster.NewClient(config); err != nil {
		return Guest{}, err
	}
	// A cluster that cannot be read should say so now, not at the end of a timeout.
	brief, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	if _, err := observe.ReadState(brief, r.client, nil); err != nil {
		return Guest{}, fmt.Errorf("reading the cluster: %w", err)
	}
	if r.installer, err = install.New(config); err != nil {
		return Guest{}, err
	}
	r.observer, err = observe.Start(ctx, observe.Options{Config: config, Guest: &o.Guest})
	return Guest{r}, err
}

// Look lets the cluster settle, observes it, and asks for evictions as dry runs. from is when the step began.
func (g Guest) Look(ctx context.Context, title string, from time.Time) {
	r := g.r
	step := r.begin(title)
	step.From = from
	var err error
	if step.Settled, err = r.observe(ctx, wait{quiet: r.stage().Settle}); err == nil {
		err = r.dryRuns(ctx)
	}
	if r.note(err); err == nil {
		step.Drained = &evidence.Observation{State: step.Settled.State} // nothing was evicted
	}
	step.To = time.Now()
}

// Judge stops watching, and gives the verdict.
func (g Guest) Judge() report.Scenario {
	run := g.r.evidence
	g.r.observer.Stop()
	g.r.observer.Complete(run)
	run.Unseen = append(run.Unseen, "whether evicted pods would find room: every eviction was a dry run")
	result := check.Judge(run)
	if len(run.Steps) > 0 {
		result.Seconds = check.Seconds(time.Since(run.Steps[0].From))
	}
	return result
}
