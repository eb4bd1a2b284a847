// Package feature adapts scenarios to sigs.k8s.io/e2e-framework.
package feature

import (
	"context"
	"strings"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

type resultKey struct{}

// Run begins a feature that runs the scenario, in a cluster of its own, and asserts nothing yet.
// Its assessments get the result from Result.
func Run(s *harness.Scenario, options harness.RunOptions) *features.FeatureBuilder {
	return features.New(s.Name()).WithLabel("type", "rehearse").
		Setup(func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
			if options.Progress == nil {
				options.Progress = testLog{t}
			}
			return withResult(ctx, t, s.Run(ctx, options))
		})
}

func withResult(ctx context.Context, t *testing.T, result harness.Result) context.Context {
	var text strings.Builder
	report.Printer{Out: &text}.Scenario(result)
	t.Log("\n" + text.String())
	return context.WithValue(ctx, resultKey{}, result)
}

// Passes begins a feature that runs the scenario, and asserts that it passes.
func Passes(s *harness.Scenario, options harness.RunOptions) *features.FeatureBuilder {
	return Run(s, options).Assess("passes", func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
		if verdict := Result(ctx).Verdict; verdict != harness.Pass {
			t.Errorf("the verdict of %s is %s", s.Name(), verdict)
		}
		return ctx
	})
}

// Result is the scenario's, in any step after the feature's set-up.
func Result(ctx context.Context) harness.Result {
	result, _ := ctx.Value(resultKey{}).(harness.Result)
	return result
}

type testLog struct{ t *testing.T }

func (testLog) Doing(string, string) {}

func (l testLog) Done(scenario, text string) { l.t.Log(scenario + ": " + words.Printable(text)) }
