//go:build e2e && soak

package e2e

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness"
)

const soakRounds = 10

// TestSoak runs a clean and a failing upgrade of real Traefik side by side, the later half of the rounds with a core kept busy.
func TestSoak(t *testing.T) {
	var firstFailing []string
	for round := 1; round <= soakRounds && interrupted.Err() == nil; round++ {
		if round == soakRounds/2+1 {
			keepACoreBusy(t)
		}
		t.Run(fmt.Sprint("round ", round), func(t *testing.T) {
			t.Run("clean", func(t *testing.T) { assert.Empty(t, failingIn(t, "fixtures/bench/traefik.yaml")) })
			t.Run("failing", func(t *testing.T) {
				findings := failingIn(t, "scenarios/lab/traefik/traefik-image-only.yaml")
				if firstFailing == nil {
					firstFailing = findings
				}
				assert.NotEmpty(t, findings)
				assert.Equal(t, firstFailing, findings)
			})
		})
	}
}

func keepACoreBusy(t *testing.T) {
	ctx, stop := context.WithCancel(interrupted)
	busy := exec.CommandContext(ctx, "sh", "-c", "while :; do :; done")
	require.NoError(t, busy.Start())
	t.Cleanup(func() { stop(); _ = busy.Wait() })
}

// failingIn runs a scenario, which must do as it expects, and gives its failing findings.
func failingIn(t *testing.T, scenario string) (findings []string) {
	u := newUser(t)
	u.says(0, "run", inRepository(t, scenario))
	for _, f := range u.result().Findings {
		if f.Status == harness.StatusFailing {
			findings = append(findings, fmt.Sprint(f.Step, f.ID, f.CausedBy))
		}
	}
	slices.Sort(findings)
	return findings
}
