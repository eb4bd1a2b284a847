//go:build e2e

package e2e

import (
	"encoding/json"
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness"
)

const night = "fixtures/scenarios/night.yaml"

func TestTwoShardsMergeIntoOneGrid(t *testing.T) {
	u := newUser(t)
	u.says(1, "run", inRepository(t, night), "--shard", "1/2", "--retries", "1", "--out", "shards/1")
	assert.Contains(t, u.says(1, "report", "shards", "--out", "half"), "shard 2/2 is missing")
	u.says(1, "run", inRepository(t, night), "--shard", "2/2", "--retries", "1", "--out", "shards/2")
	terminal := u.says(1, "report", "shards", "--out", "night")
	kept := filepath.Join(out.Out, "night")
	require.NoError(t, os.RemoveAll(kept))
	require.NoError(t, os.CopyFS(kept, os.DirFS(u.path("night"))))

	summary := u.read("night/summary.md")
	assert.Contains(t, strings.ReplaceAll(summary, "`", ""), `
| to | kubernetes 1.30 | kubernetes 1.31 | kubernetes 1.31.999 |
| --- | --- | --- | --- |
| 1.1 | ✓ pass | ✓ pass | **? error, retried** |
| 1.3 | **✗ fail** | **✗ fail** |  |
| rude |  | **✗ fail** |  |
`)
	var report harness.Report
	require.NoError(t, json.Unmarshal([]byte(u.read("night/report.json")), &report))
	denied := report.Scenarios[1]
	assertChain(t, denied, failing(t, denied, "undrainable", "default/widget"), "denial", "unhealthy", "undrainable")
	assert.Contains(t, denied.Rerun, "--only widget_kubernetes-1.30_to-1.3")
	assert.Contains(t, denied.Images["rehearse.test/widget:2"], "sha256:")
	assert.FileExists(t, u.path("night/"+denied.Evidence+"/evidence.json"))

	// The rude cell's last words.
	assert.Contains(t, failing(t, report.Scenarios[4], "unhealthy", "widget").Quote, "<script>")
	var junit struct {
		Failures []string `xml:"testsuite>testcase>failure"`
	}
	require.NoError(t, xml.Unmarshal([]byte(u.read("night/junit.xml")), &junit))
	require.Len(t, junit.Failures, 3)
	page := u.read("night/report.html")
	assert.Equal(t, 1, strings.Count(page, "<script>"))
	assert.Contains(t, summary, "\n````text\n", "its fence is longer than the log's")
	for _, text := range []string{terminal, summary, junit.Failures[2], page} {
		assert.Contains(t, text, `\x1b[2J\a`)
		assert.NotRegexp(t, "[\x1b\a\r]", text)
	}
}
