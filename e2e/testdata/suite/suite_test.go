// Package suite is another project's e2e-framework suite. Its cluster runs the widget chart.
package suite

import (
	"context"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/feature"
)

func upgrade(args ...string) func(context.Context, *testing.T, *envconf.Config) context.Context {
	return func(ctx context.Context, t *testing.T, config *envconf.Config) context.Context {
		var widget appsv1.Deployment
		require.NoError(t, config.Client().Resources().Get(ctx, "widget", "default", &widget))
		widget.Spec.Template.Spec.Containers[0].Args = args
		require.NoError(t, config.Client().Resources().Update(ctx, &widget))
		return ctx
	}
}

func TestUpgrades(t *testing.T) {
	config := envconf.NewWithKubeConfig(os.Getenv("KUBECONFIG"))
	options := harness.CheckOptions{Settle: 3 * time.Second, Timeout: 45 * time.Second}
	env.NewWithConfig(config).Test(t, feature.Around("harmless", options, upgrade("--ready-after=2s")).Feature())

	checks := harness.Before(t.Context(), config.Client().RESTConfig(), options)
	upgrade("--need=v1/nodes")(t.Context(), t, config)
	result := checks.After(t.Context())
	require.Equal(t, harness.Fail, result.Verdict, result.Errors)
	for _, kind := range []harness.Kind{"denial", "unhealthy", "undrainable"} {
		require.True(t, slices.ContainsFunc(result.Findings, func(f harness.Finding) bool { return f.Kind == kind && f.Status == "failing" }), kind)
	}
}
