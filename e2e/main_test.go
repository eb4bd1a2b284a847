//go:build e2e

// Package e2e runs scenarios on real clusters. Use make e2e, which finds an engine and builds the fixtures.
package e2e

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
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
	"github.com/kube-rehearse/rehearse/harness/feature"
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
	flag.Parse()
	if err := selectTests(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(2)
	}
	code := m.Run()
	stop()
	if !*listing {
		code = tally.conclude(code)
	}
	os.Exit(code)
}

func load(t *testing.T, paths ...string) []*harness.Scenario {
	t.Helper()
	scenarios, err := harness.Load(interrupted, paths, harness.LoadOptions{Mirror: os.Getenv("REHEARSE_MIRROR")})
	require.NoError(t, err)
	return scenarios
}

// run begins a feature that runs the scenario, and saves its result.
func run(s *harness.Scenario) *features.FeatureBuilder {
	return feature.Run(s, out).Setup(func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
		saveResult(t, out.Out, feature.Result(ctx))
		return ctx
	})
}

// saveResult writes result.json beside the evidence, for make record.
func saveResult(t *testing.T, dir string, result harness.Result) {
	tally.run()
	data, err := json.MarshalIndent(result, "", "  ")
	require.NoError(t, err)
	dir = filepath.Join(dir, cmp.Or(result.Evidence, result.Name))
	require.NoError(t, os.MkdirAll(dir, 0o750))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "result.json"), append(data, '\n'), 0o600))
}

func test(t *testing.T, feature *features.FeatureBuilder) {
	t.Helper()
	environment, err := env.NewWithContext(interrupted, envconf.New())
	require.NoError(t, err)
	environment.Test(t, feature.Feature())
}
