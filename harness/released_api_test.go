package harness_test

// This file is a caller of the API as b1638ca released it. It only has to compile. Never edit it to make it do so.

import (
	"context"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/feature"
)

// are compiles only if each value can be given as a T.
func are[T any](...T) {}

type silent struct{}

func (silent) Doing(_, _ string) {}
func (silent) Done(_, _ string)  {}

func _(s *harness.Scenario, checks *harness.Checks) {
	type ctx = context.Context
	are[func(ctx, []string, harness.LoadOptions) ([]*harness.Scenario, error)](harness.Load)
	are[func(string, []harness.Result) (harness.Report, error)](harness.WriteReport)
	are[func(ctx, string) ([]string, error)](harness.Clean)
	are[func(ctx, *rest.Config, harness.CheckOptions) harness.Result](harness.Check)
	are[func(ctx, *rest.Config, harness.CheckOptions) *harness.Checks](harness.Before)
	are[func(ctx) harness.Result](checks.After, feature.Result)
	are[func(*harness.Scenario, harness.RunOptions) *features.FeatureBuilder](feature.Run, feature.Passes)
	are[func(string, harness.CheckOptions, features.Func) *features.FeatureBuilder](feature.Around)
	are[func() string](s.Name, s.File)
	are[func() []string](s.Warnings)
	are[func() error](s.Unreachable)
	are[func(ctx, harness.RunOptions) harness.Result](s.Run)
	are[func(harness.RunOptions) *harness.Trial](s.Trial)
}

func _(text *string) {
	are[harness.Progress](silent{})
	are(harness.LoadOptions{Set: map[string]string{}, Mirror: "", AllowMissing: true, Config: ""})
	are(harness.RunOptions{Out: harness.DefaultOut, Keep: true, Strict: true, Progress: silent{}}.Filled())
	allowance := harness.Allowance{
		Kind: "denial", Status: "", Step: new(int), Subject: text, Verb: text, Group: text, Resource: text,
		Subresource: text, Namespace: text, Name: text, NonResourceURL: text, Object: text, Cause: text,
		Message: text, Reason: "",
	}
	are[string](allowance.Kind, allowance.Status, allowance.File, allowance.Where())
	are(harness.CheckOptions{
		Name: "", AuditLogs: []string{}, Since: time.Hour, Timeout: time.Hour, Settle: time.Hour,
		Allow: []harness.Allowance{allowance}, Strict: true, Progress: silent{},
	})
}

func _(problems harness.Problems) {
	p := problems[0]
	problems.Add(p.Pos, "%s", p.Message)
	problems.Gather(problems)
	are[error](problems, p, problems.Err())
	are[string](p.File, p.Where())
	are[int](p.Line)
}

func _(r harness.Report) {
	r.Compare(r.Completed())
	p := r.Planned[0]
	are[string](r.APIVersion, r.Tally(), r.Shard.String(), p.Name, p.File, p.Of, p.Matrix[""])
	are[int](r.ExitCode(), r.Shard.Index, r.MissingShards[0].Of, p.Shard.Of)
	are[[]string](r.Conclusion)
	are[[]harness.Result](r.Scenarios)
	are[error](r.Write(""))
}

func _(s harness.Result) {
	step, attempt, lane := s.Steps[0], s.Attempts[0], s.Timeline.Lanes[0]
	mark := lane.Marks[0]
	are[harness.Verdict](s.Verdict, harness.Pass, harness.Fail, harness.Error, "pass")
	are[string](s.Name, s.File, s.Kubernetes, s.Evidence, s.Of, s.Rerun, string(s.Change), s.Gist(), s.Badge())
	are[string](step.Title, step.Unavailable[0].Object, attempt.Evidence, lane.Kind, lane.Label, mark.State, mark.Text)
	are[bool](s.Reproduced, s.Strict, s.NotRun, lane.Involved)
	are[int](step.Step, s.Verdict.ExitCode())
	are[float64](s.Seconds, step.Seconds, step.Unavailable[0].Seconds, attempt.Seconds, s.Timeline.Seconds)
	are[float64](mark.From, mark.To)
	are[[]string](s.Errors, s.NotReproduced, s.Notes, step.Idle, attempt.Errors)
	are[map[string]string](s.Images, s.Matrix, s.Versions)
	are[[]harness.Finding](s.Findings, s.Fixed)
}

func _(f harness.Finding) {
	are[harness.Kind](f.Kind, "denial")
	are[harness.Status](f.Status, "failing")
	are[string](f.ID, f.Message, f.Object, f.Cause, f.Quote, f.Advice, f.Reason, string(f.Change))
	are[string](f.Subject, f.Verb, f.Group, f.Resource, f.Subresource, f.Namespace, f.Name, f.NonResourceURL)
	are[string](f.FullResource(), f.Action(), f.Key(), f.Danger())
	are[int](f.Step, f.Count)
	are[bool](f.Status.Fails(true))
	are[[]string](f.CausedBy, f.Pods)
	are[rbacv1.PolicyRule](*f.Rule, f.Call.Rule(), f.Exactly())
}

func _(ctx context.Context, t *harness.Trial, edited <-chan struct{}) {
	t.Ran = func(harness.Result) {}
	candidate := harness.Candidate{Manifests: []string{}, Values: []string{}, Patches: []string{}, Step: new(int)}
	verified, err1 := t.Verify(ctx, candidate)
	last, err2 := t.Iterate(ctx, candidate, edited, nil)
	found, err3 := t.Fix(ctx, harness.FixOptions{AllowDangerous: true, Markers: true})
	first, err4 := t.FirstBad(ctx, "", []string{})
	blame, added := t.Bisect(ctx), verified.Added[0]
	are[error](err1, err2, err3, err4)
	are(verified, last, found.Verification)
	are(verified.Conclusion, blame.Conclusion, first.Conclusion)
	are[harness.Verdict](verified.Verdict)
	are[harness.Candidate](found.Candidate)
	are[[]string](verified.Lines, blame.Culprits[0])
	are[string](first.FirstBad, added.Of, added.Subject)
	are[bool](added.Used, added.Covers(added.Call, nil))
}
