//go:build e2e

// Package e2e runs scenarios on real clusters. Use make e2e, which finds an engine and builds the fixtures.
package e2e

import (
	"cmp"
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/require"
	"k8s.io/klog/v2"
	"sigs.k8s.io/e2e-framework/pkg/env"
	"sigs.k8s.io/e2e-framework/pkg/envconf"
	"sigs.k8s.io/e2e-framework/pkg/features"

	"github.com/kube-rehearse/rehearse/harness"
)

var (
	// interrupted ends on Ctrl-C, so that each scenario deletes its cluster.
	interrupted context.Context
	out         = harness.RunOptions{Out: cmp.Or(os.Getenv("REHEARSE_OUT"), filepath.Join(harness.DefaultOut, "e2e"))}
)

func TestMain(m *testing.M) {
	klog.SetLogger(logr.Discard())
	// Paths in the environment are the repository's, as make gives them.
	if err := os.Chdir(".."); err != nil {
		panic(err)
	}
	var stop context.CancelFunc
	interrupted, stop = signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	m.Run()
}

func load(t *testing.T, paths ...string) []*harness.Scenario {
	t.Helper()
	scenarios, err := harness.Load(interrupted, paths, harness.LoadOptions{Mirror: os.Getenv("REHEARSE_MIRROR")})
	require.NoError(t, err)
	return scenarios
}

func test(t *testing.T, feature *features.FeatureBuilder) {
	t.Helper()
	environment, err := env.NewWithContext(interrupted, envconf.New())
	require.NoError(t, err)
	environment.Test(t, feature.Feature())
}
