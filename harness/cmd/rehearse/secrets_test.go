package main

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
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

func TestInitWritesAStandInForAPasswordOfSet(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "prod/apps.yaml", fluxKustomization("  postBuild: {substituteFrom: [{kind: Secret, name: vars}]}"))
	write(t, "apps/login.yaml", secretWith(`stringData: {a: "${DB_PASSWORD}", b: "login ${LOGIN} now"}`))
	write(t, "apps/web.yaml", strings.ReplaceAll(workloadWith("web", "web", ""), "web:1", "web:${TAG}"))
	commitAll(t)
	write(t, "apps/web.yaml", read(t, "apps/web.yaml")+"args: [changed]")
	output := exits(t, 0, "init", "prod", "rehearsal", "--base=HEAD",
		"--set=DB_PASSWORD=a-pa55word", "--set=LOGIN=b-pa55word", "--set=TAG=7")
	assert.Contains(t, output, "DB_PASSWORD may be secret")
	assert.NotContains(t, output+read(t, "rehearsal/scenario.yaml"), "pa55word")
	assert.Contains(t, listedOne(t, "rehearsal", "--set=DB_PASSWORD=real").Images, "example.test/web:7")
}

func TestNoInputStartsALineOfTheLogWithACommand(t *testing.T) {
	t.Chdir(t.TempDir())
	plant(t, soundTree, "")
	commitAll(t)
	write(t, "chart/templates/more.txt", `{{ fail "bad\n::error file=x::a\r::error::b ##[error]c \x1b[2J" }}`)
	output := exits(t, 2, "diff", "chart", "--base=HEAD")
	assert.Contains(t, output, "error file=x")
	assert.NotRegexp(t, `(?m)^\s*::|##\[|[\r\x1b]`, output)
}

func TestAMessageWithoutItsValueStillSaysWhereAndWhat(t *testing.T) {
	t.Chdir(t.TempDir())
	plant(t, soundTree, "")
	plant(t, passwordSchema(`{"pattern": "^[a-z]+$"}`), "")
	// Nothing but the library's own words could give these away: they are short, and their keys are ordinary.
	write(t, "values.yaml", "auth: {password: A1b}")
	write(t, "alias.yaml", "a: b\nlogin: *A1b")
	write(t, "apps/kustomization.yaml", "configMapGenerator: [{name: a, literals: [login=A1b, debug]}]")
	for want, args := range map[string][]string{
		"at '/auth/password': the value does not match pattern '^[a-z]+$'": {"chart", "chart", "-f", "values.yaml"},
		"alias.yaml:2: a value starts with *":                              {"chart", "chart", "-f", "alias.yaml"},
		"kustomization.yaml: loading KV pairs: one of a generator's":       {"apps", "apps"},
	} {
		output := exits(t, 2, append([]string{"diff"}, args...)...)
		assert.Contains(t, output, want)
		assert.NotContains(t, output, "A1b")
	}
}

func TestASchemasReferenceIsReadFromTheMirror(t *testing.T) {
	t.Chdir(t.TempDir())
	plant(t, soundTree, "")
	plant(t, passwordSchema(`{"$ref": "https://schemas.example.test/password.json"}`), "")
	write(t, "mirror/other", "")
	args := []string{"diff", "chart", "chart", "--mirror=mirror"}
	assert.Contains(t, exits(t, 2, args...), "https://schemas.example.test/password.json is not in the mirror")
	write(t, "mirror/schemas.example.test/password.json", `{"minLength": 8}`)
	assert.Contains(t, exits(t, 2, args...), "at '/auth/password': minLength: got 4, want 8")
	write(t, "mirror/schemas.example.test/password.json", `{"minLength": 4}`)
	exits(t, 0, args...)
}
