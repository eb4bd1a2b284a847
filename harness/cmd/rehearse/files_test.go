package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
)

const (
	anAccount = "apiVersion: v1\nkind: ServiceAccount\nmetadata: {name: app}\n"
	aRole     = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: app}\n" +
		"rules: [{apiGroups: [''], resources: [pods], verbs: [list]}]\n"
	flowRole  = "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRole, metadata: {name: app}, rules: [{apiGroups: [''], resources: [pods], verbs: [list]}]}\n"
	aChart    = "{apiVersion: v2, name: c, version: 1.0.0}"
	podsFound = "+ {apiGroups: [\"\"], resources: [pods], verbs: [list]}"
)

// layOut makes files in a new working folder. "-> TARGET" makes a link, "|" a named pipe, and a name that ends in "/" a folder.
func layOut(t *testing.T, files map[string]string) {
	t.Chdir(t.TempDir())
	t.Setenv("REHEARSE_CACHE", t.TempDir())
	t.Setenv("REHEARSE_CONFIG", "")
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		switch target, isLink := strings.CutPrefix(text, "-> "); {
		case strings.HasSuffix(name, "/"):
		case isLink:
			require.NoError(t, os.Symlink(target, name))
		case text == "|":
			require.NoError(t, syscall.Mkfifo(name, 0o600))
		default:
			require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
		}
	}
}

func scenarioOf(name, component string) string {
	return fmt.Sprintf("apiVersion: rehearse/v1\nkind: Scenario\nname: %s\nstack: {kubernetes: 1.31, app: %s}\nsteps: [{run: 'true'}]\n", name, component)
}

func TestNoManifestIsPassedOverInSilence(t *testing.T) {
	type files = map[string]string
	for name, c := range map[string]struct {
		files files
		// says is from both commands, unless the role is simply found.
		says           string
		diff, validate int
	}{
		"a linked folder":           {files: files{"new/rbac": "-> ../shared", "shared/role.yaml": aRole}},
		"a link to a hidden folder": {files: files{"new/rbac": "-> .shared", "new/.shared/role.yaml": aRole}},
		"a loop of links":           {files: files{"new/again": "-> .", "new/deep/up": "-> ..", "new/role.yaml": aRole}},
		"a linked kustomization":    {files: files{"new/k": "-> ../k", "k/kustomization.yaml": "resources: [r.yaml]", "k/r.yaml": aRole}},
		"a list with a name":        {files: files{"new/l.yaml": "{apiVersion: v1, kind: List, metadata: {name: l}, items: [" + flowRole + "]}"}},
		"files joined with marks":   {files: files{"new/a.yaml": "\ufeff" + anAccount + "\ufeff---\n" + aRole}},
		"a repeated label":          {files: files{"new/r.yaml": strings.Replace(aRole, "{name: app}", "{name: app, labels: {a: b, a: c}}", 1)}},
		"prose and other files":     {files: files{"new/r.yaml": aRole, "new/README.md": aRole, "new/.gitkeep": "", "new/OWNERS": "me"}},

		"a broken link":      {files{"new/rbac": "-> ../gone"}, "new/rbac is a link to ../gone, which does not exist", 2, 0},
		"a broken file link": {files{"new/r.yaml": "-> gone"}, "new/r.yaml is a link to gone, which does not exist", 2, 2},
		"a named pipe":       {files{"new/r.yaml": "|"}, "new/r.yaml is not a regular file", 2, 2},
		"another extension":  {files{"new/role.yaml.txt": aRole}, "new/role.yaml.txt: not read", 2, 0},
		"no extension":       {files{"new/role": flowRole}, "new/role: not read", 2, 0},
		"an archive":         {files{"new/roles.tgz": "\x1f\x8b"}, "new/roles.tgz: not read: it is an archive", 2, 0},
		"a backup":           {files{"new/role.yaml.bak": aRole}, "new/role.yaml.bak: not read", 0, 0},
		"a hidden folder":    {files{"new/.rbac/role.yaml": aRole}, "new/.rbac/role.yaml: not read", 0, 0},
		"an empty submodule": {files{"new/vendor/": ""}, "new/vendor is empty", 0, 0},
		"written twice": {
			files{"new/prod/r.yaml": aRole, "new/test/r.yaml": strings.Replace(aRole, "list", "get", 1)},
			"new/prod/r.yaml:1: ClusterRole app is not used: the one at new/test/r.yaml:1 replaces it", 0, 0,
		},
		"no separator":            {files{"new/r.yaml": "# roles\n" + aRole + anAccount}, "new/r.yaml:6: a second object starts here", 2, 2},
		"an indented separator":   {files{"new/r.yaml": aRole + "x: y\n ---\n" + anAccount}, "new/r.yaml:7: a second object starts here", 2, 2},
		"no separator, in braces": {files{"new/r.yaml": flowRole + flowRole}, "new/r.yaml:1: more text follows", 2, 2},
		"an indented first object": {
			files{"new/r.yaml": "  " + strings.ReplaceAll(anAccount, "\n", "\n  ") + "\n" + aRole}, "new/r.yaml:1: more text follows", 2, 2,
		},
		"a misspelt kind": {files{"new/r.yaml": strings.Replace(aRole, "ClusterRole", "ClusterRol", 1)}, `did you mean "ClusterRole"?`, 2, 2},
		"no version":      {files{"new/r.yaml": strings.Replace(aRole, "/v1", "", 1)}, "did you mean rbac.authorization.k8s.io/v1?", 2, 2},
		"no group":        {files{"new/r.yaml": strings.Replace(aRole, "rbac.authorization.k8s.io/", "", 1)}, "did you mean rbac.authorization.k8s.io/v1?", 2, 2},
		"a kustomization by another name": {
			files{"new/k.yaml": "{apiVersion: kustomize.config.k8s.io/v1beta1, kind: Kustomization, metadata: {name: k}, resources: [../r.yaml]}"},
			"new/k.yaml:1: a Kustomization is built only from a file named kustomization.yaml", 2, 2,
		},
		"a chart's misspelt kind": {
			files{"new/Chart.yaml": aChart, "new/templates/r.yaml": strings.Replace(aRole, "ClusterRole", "ClusterRol", 1)},
			`c/templates/r.yaml: rbac.authorization.k8s.io/v1 has no kind "ClusterRol"`, 2, 2,
		},
		"a chart with no separator": {
			files{"new/Chart.yaml": aChart, "new/templates/r.yaml": aRole + anAccount}, "c/templates/r.yaml: a --- seems to be missing", 0, 0,
		},
		"a chart with no templates": {files{"new/Chart.yaml": aChart, "new/template/r.yaml": aRole}, "renders no object", 0, 0},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["old/account.yaml"], c.files["new/account.yaml"] = anAccount, anAccount
			c.files["s.yaml"] = scenarioOf("s", "{manifests: new}")
			if c.files["new/Chart.yaml"] != "" {
				c.files["s.yaml"] = scenarioOf("s", "{helm: new}")
			}
			layOut(t, c.files)
			code, stdout, stderr := rehearse(t, "rbac", "diff", "old", "new")
			assert.Equal(t, c.diff, code, stderr)
			assert.Contains(t, stderr, c.says)
			if c.says == "" {
				assert.Contains(t, stdout, podsFound)
				assert.Empty(t, stderr)
			}
			code, _, stderr = rehearse(t, "validate", "s.yaml")
			assert.Equal(t, c.validate, code, stderr)
			if c.says == "" {
				assert.Empty(t, stderr)
			} else {
				assert.Equal(t, 1, strings.Count(stderr, c.says), stderr)
			}
		})
	}
}

func TestNoScenarioIsPassedOverInSilence(t *testing.T) {
	second := scenarioOf("second", "{manifests: ../app.yaml}")
	for name, c := range map[string]struct {
		files map[string]string
		code  int
		says  string
	}{
		"a linked folder": {map[string]string{"all/deep/more": "-> ../../more", "more/s.yaml": second}, 0, "ok  second"},
		"two ways to one": {map[string]string{"all/a": "-> b", "all/b/s.yaml": strings.Replace(second, "../", "../../", 1)}, 0, "ok  second"},
		"a configuration": {map[string]string{"all/c.yaml": "apiVersion: rehearse/v1\nkind: Config\n"}, 0, "ok  first"},
		"a report":        {map[string]string{"all/report.json": `{"apiVersion": "rehearse/v1", "versions": {"stack": "1"}}`}, 0, "ok  first"},
		"a misspelt kind": {map[string]string{"all/s.yaml": strings.Replace(second, "Scenario", "Senario", 1)}, 2, "all/s.yaml:2: not a scenario"},
		"no kind":         {map[string]string{"all/s.yaml": strings.Replace(second, "kind: Scenario\n", "", 1)}, 2, `needs "kind"`},
		"old Mac lines":   {map[string]string{"all/s.yaml": strings.ReplaceAll("# one\n"+second, "\n", "\r")}, 0, "ok  second"},
		"a broken link":   {map[string]string{"all/more": "-> ../gone"}, 0, "all/more is a link to ../gone, which does not exist"},
		"a named pipe":    {map[string]string{"all/s.yaml": "|"}, 2, "all/s.yaml is not a regular file"},
		"a text file":     {map[string]string{"all/s.yaml.txt": second}, 0, "all/s.yaml.txt: not read"},
		"a hidden folder": {map[string]string{"all/.ci/s.yaml": second}, 0, "all/.ci/s.yaml: not read"},
	} {
		t.Run(name, func(t *testing.T) {
			c.files["app.yaml"], c.files["all/first.yaml"] = anAccount, scenarioOf("first", "{manifests: ../app.yaml}")
			layOut(t, c.files)
			code, stdout, stderr := rehearse(t, "validate", "all")
			assert.Equal(t, c.code, code, stderr)
			assert.Equal(t, 1, strings.Count(stdout+stderr, c.says), stdout+stderr)
		})
	}
}

// piped gives a path as the shell's <(...) does.
func piped(t *testing.T, text string) string {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	t.Cleanup(func() { reader.Close() })
	_, err = writer.WriteString(text)
	require.NoError(t, err)
	require.NoError(t, writer.Close())
	return fmt.Sprintf("/dev/fd/%d", reader.Fd())
}

func TestPipes(t *testing.T) {
	layOut(t, map[string]string{
		"old/Chart.yaml": aChart, "old/templates/r.yaml": "{{ if .Values.rbac }}" + aRole + "{{ end }}",
		"new/Chart.yaml": aChart, "new/templates/r.yaml": "{{ if .Values.rbac }}" + aRole + "{{ end }}",
	})
	code, stdout, stderr := rehearse(t, "rbac", "diff", piped(t, anAccount), piped(t, aRole))
	assert.Zero(t, code, stderr)
	assert.Contains(t, stdout, podsFound)

	_, stdout, stderr = rehearse(t, "rbac", "diff", "old", "new", "--values", piped(t, "rbac: true"))
	assert.Equal(t, "no effective permission changes\n", stdout+stderr, "both sides get the values")

	code, _, stderr = rehearse(t, "rbac", "diff", piped(t, aRole), piped(t, ""))
	assert.Equal(t, 2, code, "the command before the pipe failed")
	assert.Contains(t, stderr, "holds no Kubernetes object")

	code, stdout, stderr = rehearse(t, "validate", piped(t, scenarioOf("piped", "{manifests: "+piped(t, aRole)+"}")))
	assert.Zero(t, code, stderr)
	assert.Contains(t, stdout, "ok  piped")
}

func TestAChartWithRemovedAPIs(t *testing.T) {
	chart, err := filepath.Abs(outside.Path(t, "upstream/derived/charts/prometheus-11.12.1.tgz"))
	require.NoError(t, err)
	layOut(t, map[string]string{"s.yaml": scenarioOf("s", "{helm: '"+chart+"'}")})
	code, _, stderr := rehearse(t, "validate", "s.yaml")
	assert.Equal(t, 2, code)
	assert.Equal(t, 6, strings.Count(stderr, "Kubernetes 1.31 does not serve rbac.authorization.k8s.io/v1beta1"), stderr)

	code, stdout, stderr := rehearse(t, "diff", chart, strings.Replace(chart, "11.12.1", "15.8.5", 1), "--kubernetes", "1.31")
	assert.NotEqual(t, 2, code, "diff reads it: %s", stderr)
	assert.NotContains(t, stdout, "does not serve rbac")
	code, stdout, _ = rehearse(t, "diff", strings.Replace(chart, "11.12.1", "15.8.5", 1), chart, "--kubernetes", "1.31")
	assert.Equal(t, 1, code)
	assert.Contains(t, stdout, "does not serve rbac.authorization.k8s.io/v1beta1")
}

func TestChartsThatLookThingsUpAreValid(t *testing.T) {
	inputs := outside.Path(t, "cases/inputs")
	code, _, stderr := rehearse(t, "validate", inputs+"/lookup", inputs+"/cilium/service-host-auto.yaml", "--mirror", outside.Path(t, "upstream/mirror"))
	assert.Zero(t, code)
	assert.Empty(t, stderr)
}

func TestMistakesOfCopyingAreNamed(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n\tb: c\n":              ":2: a tab in the indentation",
		"```yaml\na: b\n```\n":      ":1: a Markdown fence",
		"a:\u00a0b\nc: d\n":         ":1: a no-break space",
		"a:\n\u00a0\u00a0b: c\n":    ":2: a no-break space",
		"// ours\n{\n\"a\": 1\n}\n": ":1: a // comment",
	} {
		layOut(t, map[string]string{"f.yaml": text, "c/Chart.yaml": aChart, "c/templates/r.yaml": aRole})
		for _, args := range [][]string{{"validate", "f.yaml"}, {"rbac", "diff", "c", "f.yaml"}, {"rbac", "diff", "c", "c", "-f", "f.yaml"}} {
			code, _, stderr := rehearse(t, args...)
			assert.Equal(t, 2, code, args)
			assert.Contains(t, stderr, "f.yaml"+want, args)
		}
	}
}
