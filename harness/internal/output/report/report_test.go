package report

import (
	"context"
	"encoding/json"
	"encoding/xml"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

const forgery = "\"></pre><script>document.title='forged'</script><img src=x>]]>\x1b[2J\x00\xff\n```\n# `[FORGED](x) | @all"

// forged writes a report with the same hostile text in every field that a user or a cluster fills.
func forged(t *testing.T) (result.Report, string) {
	f := finding.Finding{Status: finding.Failing, Message: forgery, Quote: forgery, Advice: forgery}
	changes := result.Changes{
		Objects: map[string]int{forgery: 1}, Added: []string{forgery},
		Images: []result.ImageChange{{From: forgery, To: "b", Workloads: []string{forgery}}},
	}
	s := result.Scenario{
		Name: forgery, File: forgery, Verdict: finding.Fail, Findings: []finding.Finding{f}, Fixed: []finding.Finding{f}, Errors: []string{forgery}, Notes: []string{forgery},
		Steps: []result.Step{{Title: forgery, Changes: changes}}, Images: map[string]string{forgery: forgery}, Versions: map[string]string{forgery: forgery},
		Evidence: "javascript:forged()", Rerun: forgery, Attempts: []result.Attempt{{Errors: []string{forgery}}},
		Timeline: result.Timeline{Seconds: 9, Lanes: []result.Lane{{Kind: forgery, Label: forgery, Involved: true, Marks: []result.Mark{{From: 1, To: 2, State: forgery, Text: forgery}}}}},
	}
	cell := s
	cell.Name, cell.Of, cell.Matrix = "cell", forgery, map[string]string{forgery: forgery, "kubernetes": forgery}
	r, dir := result.Report{APIVersion: scenario.APIVersion, Scenarios: []result.Scenario{s, cell}, Conclusion: []string{forgery}}.Completed(), t.TempDir()
	r.Trials = []result.Trial{{Command: forgery, Verdict: finding.Fail, Conclusion: r.Conclusion, Runs: []string{s.Name}}}
	write(t, dir, r)
	return r, dir
}

func TestHostileTextStaysTextInEveryReport(t *testing.T) {
	_, dir := forged(t)
	read := func(name string) string {
		data, err := os.ReadFile(filepath.Join(dir, name))
		require.NoError(t, err)
		assert.NotRegexp(t, "[\x00\x1b]", string(data), name)
		return string(data)
	}
	back := readBack(t, dir)
	assert.Equal(t, strings.ToValidUTF8(forgery, "\ufffd"), back.Scenarios[0].Findings[0].Quote)
	assert.NotContains(t, read(JSONFile), "null")

	var junit junitSuites
	require.NoError(t, xml.Unmarshal([]byte(read("junit.xml")), &junit))
	assert.Equal(t, 2, junit.Failures)
	assert.Contains(t, junit.Suite.Cases[0].Failure.Text, "<img src=x>]]>")

	page := read("report.html")
	assert.Equal(t, 1, strings.Count(page, "<script>"))
	assert.NotRegexp(t, `<img|javascript:`, page)

	// The text has runs of three backticks, so its blocks and spans are fenced with four. Its first line has none.
	summary := read("summary.md")
	outside := regexp.MustCompile("(?s)\n````text\n.*?\n````\n|```` [^\n|]*? ````|`[^\n|`]+`").ReplaceAllString(summary, "")
	assert.Contains(t, summary, "FORGED")
	assert.NotRegexp(t, "FORGED|<|@", outside)
}

func TestThePageInChromium(t *testing.T) {
	if _, err := exec.LookPath("chromium"); err != nil && os.Getenv("CI") == "" {
		t.Skip("needs chromium")
	}
	r, dir := forged(t)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--user-data-dir=" + t.TempDir(), "--dump-dom", "file://" + filepath.Join(dir, "report.html") + "#cell-cell",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // it will not start as root otherwise
	}
	dom, err := exec.CommandContext(ctx, "chromium", args...).Output()
	require.NoError(t, err)
	assert.Contains(t, string(dom), "<title>rehearse: "+r.Tally()+"</title>")
	assert.Contains(t, string(dom), `<button type="button">Copy</button>`, "the page's own script ran, under its policy")
	assert.Contains(t, string(dom), "&lt;img src=x&gt;")
}

func write(t *testing.T, dir string, r result.Report) {
	files, err := Render(r)
	require.NoError(t, err)
	for name, data := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
}

func readBack(t *testing.T, dir string) (r result.Report) {
	data, err := os.ReadFile(filepath.Join(dir, JSONFile))
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &r))
	return r
}
