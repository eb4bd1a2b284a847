package action

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// The tests of package run take each action through a cluster.

// Of takes a step with no action for one that bisect emptied, so a forgotten action would pass in silence.
func TestEveryKindOfStepHasAnAction(t *testing.T) {
	require.NotEmpty(t, scenario.Actions())
	for _, name := range scenario.Actions() {
		assert.True(t, slices.ContainsFunc(actions, func(a Action) bool { return a.Name == name }), name)
	}
}

func TestOutputKeepsItsEnd(t *testing.T) {
	outputs := Outputs{}
	for _, text := range []string{"first", strings.Repeat("x", 1<<20), "last"} {
		n, err := outputs.of(1, "run").Write([]byte(text))
		require.NoError(t, err)
		assert.Equal(t, len(text), n)
	}
	assert.Equal(t, "last", strings.TrimLeft(outputs["step-1-run.log"].String(), "x"))
}
