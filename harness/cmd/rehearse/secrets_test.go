package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
)

// withSecretVariables has no container engine, so a run ends at once, in error, and writes its reports.
func withSecretVariables(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", t.TempDir())
	t.Setenv("REHEARSE_CACHE", t.TempDir())
	t.Setenv("REHEARSE_CONFIG", "")
	require.NoError(t, os.CopyFS(".", fstest.MapFS{
		"app.yaml": {Data: []byte("{apiVersion: v1, kind: Secret, metadata: {name: app}, stringData: {a: in-a-pa55word}}")},
		"s.yaml": {Data: []byte(`apiVersion: rehearse/v1
kind: Scenario
name: s
vars: {db-password: none, word: none, note: none, from: app.yaml}
matrix: {mirror: [a]}
stack: {kubernetes: 1.31, app: {manifests: ["${from}"]}}
steps: [{name: "log in with ${db-password}", run: ["true"]}]
`)},
	}))
}

func TestNoSecretFromSetReachesAReport(t *testing.T) {
	shell, err := exec.LookPath("sh")
	require.NoError(t, err)
	withSecretVariables(t)
	code, stdout, stderr := rehearse(t, "run", "s.yaml", "--out", "out", "--set", "db-password=it's a pa55word",
		"--set", "word=in-a-pa55word", "--set", "note=two words", "--set", "mirror=https://me:pa55word@mirror.test")
	require.Equal(t, 3, code, stderr)
	_, listed, _ := rehearse(t, "list", "s.yaml", "--set", "db-password=pa55word", "--set", "mirror=https://me:pa55word@mirror.test")
	assert.NotContains(t, stdout+stderr+listed, "pa55word")
	require.NoError(t, filepath.WalkDir("out", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := os.ReadFile(path)
		assert.NotContains(t, path+string(text), "pa55word", path)
		return err
	}))

	written, err := outdir.ReadJSON[result.Report]("out/report.json")
	require.NoError(t, err)
	again := exec.CommandContext(t.Context(), shell, "-c", `rehearse() { printf '%s|' "$@"; }; `+written.Scenarios[0].Rerun)
	again.Env = []string{"SECRET_DB_PASSWORD=a b", "SECRET_MIRROR=c", "SECRET_WORD=d"}
	words, err := again.CombinedOutput()
	require.NoError(t, err, string(words))
	assert.Equal(t, "run|s.yaml|--only|s_mirror-redacted|--set|db-password=a b|--set|mirror=c|--set|note=two words|--set|word=d|", string(words))
}

func TestNoErrorRepeatsAPassword(t *testing.T) {
	withSecretVariables(t)
	for _, set := range []string{
		"from=https://me:pa55word%zz@charts.test/a.yaml", "from=https://me:pa55word/a@charts.test/a.yaml",
		"from=https://me:a pa55word@charts.test/a.yaml", "from=htps://me:pa55word@charts.test/a.yaml", "db-password:pa55word",
	} {
		code, stdout, stderr := rehearse(t, "validate", "s.yaml", "--mirror", ".", "--set", set)
		assert.Equal(t, 2, code, set)
		assert.NotContains(t, stdout+stderr, "pa55word")
	}
}
