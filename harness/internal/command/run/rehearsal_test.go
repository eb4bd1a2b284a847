package run_test

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/run"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

const (
	upgradeApp        = "{upgrade: {app: {manifests: [new.yaml]}}}"
	upgradeKubernetes = `{upgrade: {kubernetes: "1.32"}}`
	waitForApp        = "{wait: [{kind: Deployment, name: app}]}"
	listConfigMaps    = "GET /api/v1/configmaps"
)

// rehearsal is a whole run on a fake cluster. By default it upgrades a Deployment app from app:1 to app:2.
type rehearsal struct {
	// old and next are old.yaml and new.yaml. steps are the items of a YAML list.
	old, next, steps string
	// timeout, stack and fields are YAML too. fields go at the top of the scenario.
	timeout, stack, fields string
	files                  map[string]string
	programs               programs
	keep                   bool
	// prepare gets the cluster before it is created.
	prepare func(*fake.Cluster)
	// at runs each function once, when the run first says that it is doing something that starts with its key.
	at moments
	// beforeDeleting gets the early result.
	beforeDeleting func(*outcome, result.Scenario)
}

type (
	programs = map[string]fake.Program
	moments  = map[string]func(*outcome)
)

// outcome has its cluster and interrupt during the run, and the rest after it.
type outcome struct {
	result.Scenario
	t         *testing.T
	cluster   *fake.Cluster
	interrupt context.CancelCauseFunc
	evidence  *evidence.Run
	dir       string
	pending   moments
}

func (o *outcome) Done(string, string) {}

func (o *outcome) Doing(_, text string) {
	for prefix, do := range o.pending {
		if strings.HasPrefix(text, prefix) {
			delete(o.pending, prefix)
			do(o)
		}
	}
}

func (r rehearsal) load(t *testing.T) *suite.Scenario {
	t.Setenv("REHEARSE_CONFIG", "")
	files := map[string]string{
		"old.yaml": cmp.Or(r.old, fake.Deployment("app", "app:1", 2)),
		"new.yaml": cmp.Or(r.next, fake.Deployment("app", "app:2", 2)),
	}
	for name, text := range r.files {
		files[name] = text
	}
	fields := fmt.Sprintf("timeout: %s\nsettle: 3s\nstack: {%s}\nsteps: [%s]\n%s", cmp.Or(r.timeout, "40s"),
		cmp.Or(r.stack, `kubernetes: "1.31", app: {manifests: [old.yaml]}`), cmp.Or(r.steps, upgradeApp), r.fields)
	s, err := suite.One(t.Context(), fake.WriteScenario(t, fields, files), suite.LoadOptions{}, nil)
	require.NoError(t, err)
	return s
}

// run also checks what must hold of every run: the cluster is released, and the saved evidence gives the same result.
func (r rehearsal) run(t *testing.T) *outcome {
	t.Helper()
	s, out := r.load(t), t.TempDir()
	o := &outcome{t: t, dir: filepath.Join(out, "test"), pending: r.at}
	if r.beforeDeleting != nil {
		s.BeforeDeleting = func(early result.Scenario) { r.beforeDeleting(o, early) }
	}
	synctest.Test(t, func(t *testing.T) {
		var ctx context.Context
		ctx, o.interrupt = context.WithCancelCause(t.Context())
		s.Machine.NewCluster = func(_ context.Context, spec kindspec.Spec) (run.Cluster, error) {
			o.cluster = fake.New(t, spec)
			for image, program := range r.programs {
				o.cluster.SetProgram(image, program)
			}
			if r.prepare != nil {
				r.prepare(o.cluster)
			}
			return o.cluster, nil
		}
		o.Scenario, o.evidence = s.Run(ctx, suite.RunOptions{Out: out, Keep: r.keep, Progress: o}, nil)
	})
	require.Empty(t, o.pending, "the run never got there: %v", o.Errors)
	assert.Equal(t, !r.keep, slices.Contains(o.cluster.Calls(), "Delete"))

	saved, err := outdir.ReadJSON[evidence.Run](filepath.Join(o.dir, evidence.File))
	require.NoError(t, err)
	replayed := check.Judge(&saved)
	assert.Equal(t, o.Verdict, replayed.Verdict)
	assert.Equal(t, o.Findings, replayed.Findings)
	assert.Equal(t, o.Errors, replayed.Errors)
	return o
}

func label(f finding.Finding) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s %s", f.Status, f.Kind, f.Cause))
}

// has gives the only finding with a label such as "failing unhealthy crashing".
func (o *outcome) has(want string) finding.Finding {
	o.t.Helper()
	found := slices.DeleteFunc(slices.Clone(o.Findings), func(f finding.Finding) bool { return label(f) != want })
	require.Len(o.t, found, 1, "want one %s; %s", want, o.summary())
	return found[0]
}

func (o *outcome) ofKind(kind finding.Kind) []finding.Finding {
	return slices.DeleteFunc(slices.Clone(o.Findings), func(f finding.Finding) bool { return f.Kind != kind })
}

func (o *outcome) is(want finding.Verdict) {
	o.t.Helper()
	require.Equal(o.t, want, o.Verdict, o.summary())
}

func (o *outcome) cannotTell(why string) {
	o.t.Helper()
	o.is(finding.Error)
	assert.Contains(o.t, strings.Join(o.Errors, "\n"), why)
}

func (o *outcome) summary() string {
	lines := slices.Clone(o.Errors)
	for _, f := range o.Findings {
		lines = append(lines, fmt.Sprintf("step %d, %s: %s", f.Step, label(f), f.Message))
	}
	return "the run has:\n" + strings.Join(lines, "\n")
}

// evictions counts the requests that the cluster got for the pods whose names have a prefix.
func (o *outcome) evictions(prefix string) (actual, dryRuns int) {
	for _, w := range o.cluster.Writes() {
		switch {
		case w.Subresource != "eviction" || !strings.HasPrefix(w.Name, prefix):
		case w.DryRun:
			dryRuns++
		default:
			actual++
		}
	}
	return actual, dryRuns
}

func (o *outcome) cordoned() bool {
	return slices.ContainsFunc(o.cluster.Writes(), func(w fake.Write) bool { return w.Resource == "nodes" })
}

// failOn has one of the cluster's methods return an error.
func failOn(method string, err error) func(*fake.Cluster) {
	return func(c *fake.Cluster) {
		c.OnCall(func(_ context.Context, called, _ string) error {
			if called == method {
				return err
			}
			return nil
		})
	}
}
