package suite

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

func TestClustersRunSideBySideOnlyIfTheyFitAndShareNothing(t *testing.T) {
	t.Setenv("REHEARSE_CONFIG", "")
	onKind := func(kind string) string { return `stack: {kubernetes: {version: "1.31", kind: ` + kind + `}}` }
	for name, c := range map[string]struct {
		scenario       string
		capacity, want int
	}{
		"two nodes each":     {`stack: {kubernetes: "1.31"}`, 4, 2},
		"one node each":      {`stack: {kubernetes: {version: "1.31", workers: 0}}`, 4, 2},
		"three nodes each":   {`stack: {kubernetes: {version: "1.31", workers: 2}}`, 4, 1},
		"too small for one":  {`stack: {kubernetes: "1.31"}`, 1, 1},
		"a large machine":    {`stack: {kubernetes: "1.31"}`, 128, 4},
		"a run step":         {"stack: {kubernetes: \"1.31\"}\nsteps: [{run: make image}]", 8, 1},
		"a fixed API port":   {onKind(`{networking: {apiServerPort: 6443}}`), 8, 1},
		"a fixed host port":  {onKind(`{nodes: [{extraPortMappings: [{containerPort: 80, hostPort: 80}]}]}`), 8, 1},
		"any host port":      {onKind(`{nodes: [{extraPortMappings: [{containerPort: 80}]}]}`), 8, 4},
		"a folder to write":  {onKind(`{nodes: [{extraMounts: [{hostPath: /data, containerPath: /data}]}]}`), 8, 1},
		"a read-only folder": {onKind(`{nodes: [{extraMounts: [{hostPath: /data, containerPath: /data, readOnly: true}]}]}`), 8, 4},
	} {
		s, err := One(t.Context(), fake.WriteScenario(t, c.scenario+"\n", nil), LoadOptions{}, nil)
		require.NoError(t, err, name)
		assert.Equal(t, c.want, parallelWithin(c.capacity, []*Scenario{s}), name)
	}
}
