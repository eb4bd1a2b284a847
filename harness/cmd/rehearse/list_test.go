package main

import (
	"encoding/json"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
)

func withMatrix(t *testing.T) {
	newcomer(t)
	text, err := os.ReadFile("scenario.yaml")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("scenario.yaml", append(text, "matrix: {minAvailable: [2, 0, 1]}\n"...), 0o600))
}

func TestEachJobOfTheGitHubMatrixGetsItsOwnCell(t *testing.T) {
	withMatrix(t)
	_, stdout, _ := rehearse(t, "list", ".", "--format", "github")
	assert.Equal(t, 1, strings.Count(stdout, "\n"))
	var matrix struct{ Include []listed }
	require.NoError(t, json.Unmarshal([]byte(stdout), &matrix))
	require.Len(t, matrix.Include, 3)
	for _, cell := range matrix.Include {
		assert.Contains(t, cell.Images, "registry.k8s.io/pause:3.10")
		_, stdout, _ := rehearse(t, "list", ".", "--format", "json", "--shard", cell.Shard)
		var list struct{ Scenarios []listed }
		require.NoError(t, json.Unmarshal([]byte(stdout), &list))
		assert.Equal(t, []listed{cell}, list.Scenarios)
	}
	for _, shard := range []string{"0/2", "3/2", "1", "1/2x", "-1/-1"} {
		code, _, _ := rehearse(t, "list", ".", "--shard", shard)
		assert.Equal(t, 2, code, shard)
	}
}

func TestAnInfrastructureErrorIsRetriedAndStopsNoOtherCell(t *testing.T) {
	withMatrix(t)
	code, _, _ := rehearse(t, "run", ".", "--retries", "2", "--parallel", "2")
	assert.Equal(t, 3, code)
	r, err := outdir.ReadJSON[result.Report]("rehearse-out/report.json")
	require.NoError(t, err)
	require.Len(t, r.Scenarios, 3)
	for _, s := range r.Scenarios {
		require.Len(t, s.Attempts, 2)
		assert.FileExists(t, "rehearse-out/"+s.Attempts[1].Evidence+"/evidence.json")
		assert.Equal(t, "rehearse run scenario.yaml --only "+s.Name, s.Rerun)
	}
}
