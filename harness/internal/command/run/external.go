package run

import (
	"context"
	"fmt"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/live"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// ExternalCluster judges a cluster that is not ours, and changes nothing in it. Each Look is one step.
type ExternalCluster struct {
	options  ExternalOptions
	run      *evidence.Run
	sources  live.Sources
	observer *collect.ExternalObserver
}

// ExternalOptions say how to look.
type ExternalOptions struct {
	collect.ExternalOptions
	live.Limits
	Name  string
	Allow []finding.Matcher
	// Baseline makes the first Look the starting stack, which excuses its own faults later.
	Baseline, Strict bool
	Progress         Progress
}

// Attach begins to watch. Judge must follow.
func Attach(ctx context.Context, config *rest.Config, o ExternalOptions) (*ExternalCluster, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Burst, config.WarningHandler = 50, 100, rest.NoWarnings{}
	clients, err := collect.Connect(context.WithoutCancel(ctx), config)
	if err != nil {
		return nil, err
	}
	// A cluster that cannot be read should say so now, not at the end of a timeout.
	brief, cancel := context.WithTimeout(ctx, o.Timeout)
	defer cancel()
	if _, err := collect.ReadState(brief, clients.Quick, nil); err != nil {
		return nil, fmt.Errorf("reading the cluster: %w", err)
	}
	c := &ExternalCluster{options: o, observer: collect.StartExternal(ctx, clients, o.ExternalOptions)}
	c.sources = live.Sources{
		Clients: clients, Observer: c.observer,
		Sampler: &collect.Sampler{Client: clients.Quick, Pause: timing.ExternalSample},
	}
	c.run = &evidence.Run{
		APIVersion: scenario.APIVersion, Scenario: o.Name, Strict: o.Strict, Allow: o.Allow,
		External: true, NoBaseline: !o.Baseline, Planned: 1,
	}
	if o.Baseline {
		c.run.Planned = 2
	}
	return c, nil
}

// Look lets the cluster settle, observes it, and asks for evictions as dry runs. from is when the step began.
func (c *ExternalCluster) Look(ctx context.Context, title string, from time.Time) {
	step := c.run.Begin(title, "", from)
	err := c.look(ctx, step)
	c.run.AddError(err)
	step.To, step.Finished = time.Now(), err == nil
}

func (c *ExternalCluster) look(ctx context.Context, step *evidence.Step) error {
	monitor := live.NewMonitor(c.sources, c.run, c.options.Limits, c.options.Progress)
	// A cluster in use always has Jobs that are running. Only those that came with the upgrade are waited for.
	before := c.run.Before(step.Index)
	matters := func(u health.UnhealthyObject) bool {
		return !u.IsRunningJob() || before != nil && u.Parent == u.Of && !before.State.Has(u.Of)
	}
	settled, err := monitor.Settle(ctx, settle.Goal{Only: matters, Quiet: c.options.Settle})
	if err != nil {
		return err
	}
	step.Settled = settled
	_, err = live.Drainer{Monitor: monitor}.DryRun(ctx)
	return err
}

// Judge stops watching, and gives the verdict.
func (c *ExternalCluster) Judge() result.Scenario {
	c.observer.Stop()
	c.observer.Complete(c.run)
	c.run.Unseen = append(c.run.Unseen, "whether evicted pods would find room: every eviction was a dry run")
	result := check.Judge(c.run)
	if len(c.run.Steps) > 0 {
		result.Seconds = check.Seconds(time.Since(c.run.Steps[0].From))
	}
	return result
}
