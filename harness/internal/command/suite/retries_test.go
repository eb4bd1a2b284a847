package suite_test

import (
	"context"
	"errors"
	"path/filepath"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/run"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

func TestRunWithRetriesTriesAgainOnlyAfterAFaultOfTheMachine(t *testing.T) {
	t.Setenv("REHEARSE_CONFIG", "")
	path := fake.WriteScenario(t, `timeout: 15s
settle: 2s
stack: {kubernetes: "1.31", app: {manifests: [old.yaml]}}
steps: [{upgrade: {app: {manifests: [new.yaml]}}}]`, map[string]string{
		"old.yaml": fake.Deployment("app", "app:1", 1), "new.yaml": fake.Deployment("app", "app:2", 1),
	})
	for _, c := range []struct {
		name string
		// engineFails counts the first clusters, which cannot be had.
		engineFails, retries int
		brokenImage          string
		verdict              finding.Verdict
		clusters             int
	}{
		{name: "a pass", retries: 2, verdict: finding.Pass, clusters: 1},
		{name: "the engine fails once", engineFails: 1, retries: 2, verdict: finding.Pass, clusters: 2},
		{name: "the engine keeps failing", engineFails: 9, retries: 2, verdict: finding.Error, clusters: 3},
		{name: "no retries", engineFails: 1, verdict: finding.Error, clusters: 1},
		{name: "a regression", brokenImage: "app:2", retries: 2, verdict: finding.Fail, clusters: 1},
		{name: "a broken starting stack", brokenImage: "app:1", retries: 2, verdict: finding.Error, clusters: 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, err := suite.One(t.Context(), path, suite.LoadOptions{}, nil)
			require.NoError(t, err)
			synctest.Test(t, func(t *testing.T) {
				clusters, out := 0, t.TempDir()
				s.Machine.NewCluster = func(_ context.Context, spec kindspec.Spec) (run.Cluster, error) {
					clusters++
					if clusters <= c.engineFails {
						return nil, errors.New("the engine is down")
					}
					made := fake.New(t, spec)
					made.SetProgram(c.brokenImage, fake.Program{NeverReady: true})
					return made, nil
				}
				result := s.RunWithRetries(t.Context(), suite.RunOptions{Out: out}, c.retries)
				assert.Equal(t, c.verdict, result.Verdict, result.Errors)
				assert.Equal(t, c.clusters, clusters)
				assert.Len(t, result.Attempts, c.clusters-1)
				assert.FileExists(t, filepath.Join(out, result.Evidence, evidence.File))
				for _, attempt := range result.Attempts {
					assert.Equal(t, []string{"the engine is down"}, attempt.Errors)
					assert.NotEqual(t, result.Evidence, attempt.Evidence)
					assert.FileExists(t, filepath.Join(out, attempt.Evidence, evidence.File))
				}
			})
		})
	}
}
