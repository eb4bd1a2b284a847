package feature_test

import (
	"context"
	"os/exec"
	"testing"

	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/feature"
)

// These stand for the suite's own environment, and for its test.
var (
	testenv env.Environment
	t       *testing.T
)

func ExamplePasses() {
	scenarios, err := harness.Load(t.Context(), []string{"testdata/upgrade.yaml"}, harness.LoadOptions{})
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range scenarios {
		testenv.Test(t, feature.Passes(s, harness.RunOptions{}).Feature())
	}
}

func ExampleAround() {
	upgrade := func(ctx context.Context, t *testing.T, config *envconf.Config) context.Context {
		if err := exec.CommandContext(ctx, "hack/upgrade.sh", config.KubeconfigFile()).Run(); err != nil {
			t.Fatal(err)
		}
		return ctx
	}
	testenv.Test(t, feature.Around("upgrade", harness.CheckOptions{}, upgrade).Feature())
}
