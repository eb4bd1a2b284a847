package main

import (
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

func TestASecondRunLeavesTheFirstsFolderAlone(t *testing.T) {
	newcomer(t)
	ran(t, "out", "earlier", harness.Pass)
	lock, err := claimFolder("out")
	require.NoError(t, err)
	defer lock.Close()
	assert.Contains(t, exits(t, 3, "run", "scenario.yaml", "--out", "out"), "this one writes to out/concurrent.2")
	assert.Contains(t, read(t, "out/summary.md"), "1 pass, 0 fail, 0 error")
	assert.Contains(t, exits(t, 3, "report", "out", "--out", "merged"), "1 pass, 0 fail, 1 error")
}

func TestAnEarlyResultIsPrintedAgainOnlyIfItChanged(t *testing.T) {
	var printed strings.Builder
	cmd := &cobra.Command{}
	cmd.SetOut(&printed)
	cmd.SetErr(io.Discard)
	results, err := startResults(cmd, &suite.RunOptions{Out: t.TempDir()}, result.Report{})
	require.NoError(t, err)
	defer results.stop()
	for _, final := range []result.Scenario{
		{Name: "deleted", Verdict: harness.Pass},
		{Name: "stays", Verdict: harness.Error, Errors: []string{"deleting failed"}},
	} {
		results.printEarly(result.Scenario{Name: final.Name, Verdict: harness.Pass})
		results.add(final)
	}
	assert.Equal(t, 1, strings.Count(printed.String(), "deleted"))
	assert.Contains(t, printed.String(), "deleting failed")
}

func TestAnEmptyShardIsGreenButIsNotTheWhole(t *testing.T) {
	newcomer(t)
	exits(t, 0, "run", "scenario.yaml", "--shard", "2/2", "--out", "shard")
	assert.Contains(t, exits(t, 3, "report", "shard"), "shard 1/2 is missing")
}

func TestCommandsThatOnlyPrint(t *testing.T) {
	newcomer(t)
	assert.Regexp(t, `^rehearse \S+ \w+/\w+`, exits(t, 0, "version"))
	assert.Contains(t, exits(t, 0, "schema"), `"$schema"`)
	assert.Regexp(t, `first .*kubernetes 1\.`, exits(t, 0, "list", "."))
	assert.Contains(t, exits(t, 2, "list", ".", "--format", "xml"), "the choices are table")
}

func TestBisectRefusesBadVersions(t *testing.T) {
	newcomer(t)
	assert.Contains(t, exits(t, 2, "bisect", ".", "--versions", "absent=1,2"), `no variable "absent"`)
	assert.Contains(t, exits(t, 2, "bisect", ".", "--versions", "minAvailable=1"), "at least two values")
}
