package harness

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/live"
	"github.com/kube-rehearse/rehearse/harness/internal/command/run"
	"github.com/kube-rehearse/rehearse/harness/internal/command/scan"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
)

// Allowance accepts the findings that it matches. It needs a Kind and a Reason.
type Allowance = finding.Matcher

// CheckOptions say how to judge a cluster that rehearse did not create. The zero value will do.
type CheckOptions struct {
	// Name is the result's. The default is "check".
	Name string
	// AuditLogs are files of the API server's audit log. Without any, denials come from pod logs and Events.
	AuditLogs []string
	// Since is how far back logs and Events are read. The default is an hour.
	Since time.Duration
	// Timeout is how long a workload gets to turn healthy, by default 5m. Settle is how long all must stay so, by default 10s.
	Timeout, Settle time.Duration
	Allow           []Allowance
	Strict          bool
	Progress        Progress
}

// Check makes the checks on a cluster as it is, and changes nothing in it. Whatever goes wrong is in the result.
func Check(ctx context.Context, config *rest.Config, options CheckOptions) Result {
	checks := attach(ctx, config, options, false)
	return checks.look(ctx, "the cluster as it is")
}

// Checks are the checks around an upgrade that the caller makes.
type Checks struct {
	name    string
	cluster *run.ExternalCluster
	began   time.Time
	err     error
}

// Before notes the cluster's faults, so that they do not count against the upgrade, and goes on watching its pods.
// It changes nothing. After must follow.
func Before(ctx context.Context, config *rest.Config, options CheckOptions) *Checks {
	c := attach(ctx, config, options, true)
	if c.err == nil {
		c.cluster.Look(ctx, "before the upgrade", c.began)
	}
	c.began = time.Now()
	return c
}

// After judges what has happened since Before. Whatever went wrong in either is in the result.
func (c *Checks) After(ctx context.Context) Result { return c.look(ctx, "the upgrade") }

func (c *Checks) look(ctx context.Context, title string) Result {
	if c.err != nil {
		failed := &evidence.Run{Scenario: c.name}
		failed.AddError(c.err)
		failed.Scrub()
		return check.Judge(failed)
	}
	c.cluster.Look(ctx, title, c.began)
	c.err = errors.New("the checks have ended")
	return c.cluster.Judge()
}

func attach(ctx context.Context, config *rest.Config, o CheckOptions, baseline bool) *Checks {
	c := &Checks{name: cmp.Or(o.Name, "check"), began: time.Now()}
	options := run.ExternalOptions{
		Name: c.name, ExternalOptions: collect.ExternalOptions{Since: cmp.Or(o.Since, time.Hour)},
		Allow: slices.Concat(o.Allow, component.Allowances()),
		Limits: live.Limits{
			Timeout: cmp.Or(o.Timeout, scenario.DefaultTimeout), Settle: cmp.Or(o.Settle, scenario.DefaultSettle),
		},
		Baseline: baseline, Strict: o.Strict, Progress: cmp.Or[Progress](o.Progress, run.Silent{}),
	}
	if o.AuditLogs != nil {
		options.Audited = func(ctx context.Context) (*audit.Log, []audit.Denial, error) {
			return scan.AuditLogs(ctx, o.AuditLogs)
		}
	}
	c.cluster, c.err = run.Attach(ctx, config, options)
	return c
}
