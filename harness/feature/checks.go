package feature

import (
	"cmp"
	"context"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/kube-rehearse/rehearse/harness"
)

// Around gives a feature that makes the checks around the caller's own upgrade, in the suite's own cluster.
// The checks change nothing in it. Later assessments get the result from Result.
func Around(name string, options harness.CheckOptions, upgrade features.Func) *features.FeatureBuilder {
	return features.New(name).WithLabel("type", "rehearse").
		Assess("breaks nothing", func(ctx context.Context, t *testing.T, config *envconf.Config) (next context.Context) {
			options.Name, options.Progress = cmp.Or(options.Name, name), cmp.Or[harness.Progress](options.Progress, testLog{t})
			checks := harness.Before(ctx, config.Client().RESTConfig(), options)
			// Deferred, since an upgrade that ends in t.Fatal is the one that most needs explaining.
			defer func() {
				result := checks.After(ctx)
				next = withResult(cmp.Or(next, ctx), t, result)
				if result.Verdict != harness.Pass {
					t.Errorf("the verdict of %s is %s", name, result.Verdict)
				}
			}()
			return upgrade(ctx, t, config)
		})
}
