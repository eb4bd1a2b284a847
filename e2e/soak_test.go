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
)

// TestSoak runs a clean and a failing scenario 20 times each, the last ten with a core kept busy.
func TestSoak(t *testing.T) {
	u := newUser(t)
	first := map[string][]string{}
	for round := 1; round <= 20 && interrupted.Err() == nil; round++ {
		if round == 11 {
			ctx, stop := context.WithCancel(interrupted)
			busy := exec.CommandContext(ctx, "sh", "-c", "while :; do :; done")
			require.NoError(t, busy.Start())
			t.Cleanup(func() { stop(); _ = busy.Wait() })
		}
		for code, to := range []string{"1.1", "1.3"} {
			t.Run(fmt.Sprintf("to=%s round %d", to, round), func(t *testing.T) {
				u := u.in(t)
				u.disturb("--set", "to="+to).ends(code)
				findings := lasting(u)
				if _, seen := first[to]; !seen {
					first[to] = findings
				}
				assert.Equal(t, first[to], findings)
			})
		}
	}
}

// lasting leaves out what healed: which clients call before a new API server has read its roles is a race.
func lasting(u user) (findings []string) {
	for _, f := range u.result().Findings {
		if f.Status != "healed" {
			findings = append(findings, fmt.Sprint(f.Step, f.ID, f.Status, f.CausedBy))
		}
	}
	slices.Sort(findings)
	return append(findings, u.result().Errors...)
}
