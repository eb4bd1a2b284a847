package scenario

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

const head = "apiVersion: rehearse/v1\nkind: Scenario\nname: test\n"

func loadText(t *testing.T, text string, set map[string]string) (*Scenario, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("s.yaml", []byte(text), 0o600))
	scenarios, err := Load([]string{"s.yaml"}, set, nil)
	return append(scenarios, nil)[0], err
}

const full = head + `
vars: {to: 2.0.0, tag: 1.30, replicas: 2, image: "app:${tag}"}
steps:
  - upgrade:
      zeta:
        helm: {version: "${to}", values: {b: 2}, release: null}
        images: {two: "2"}
      alpha: null
    timeout: 1m
  - upgrade: {kubernetes: 1.31}
  - run: echo $${HOME} ${image}
stack:
  kubernetes: {version: 1.30, image: "node:v1.30.0", workers: "${replicas}"}
  zeta:
    helm:
      chart: zeta
      version: 1.10
      release: z
      values:
        a: 1
        tag: ${tag}
        replicas: ${replicas}
        quoted: "${replicas}"
        enabled: no
        ratio: 0.5
        gone:
    images: {one: "1"}
  alpha: {manifests: alpha.yaml}
`

func TestDecode(t *testing.T) {
	s, err := loadText(t, full, map[string]string{"to": "2.1.0"})
	require.NoError(t, err)

	assert.Equal(t, "1.30", s.Stack.Kubernetes.Version)
	assert.Equal(t, 2, *s.Stack.Kubernetes.Workers)
	zeta, alpha := s.Stack.Components[0], s.Stack.Components[1]
	assert.Equal(t, []string{"zeta", "alpha"}, []string{zeta.Name, alpha.Name}, "document order")
	assert.Equal(t, "1.10", zeta.Helm.Version)
	assert.Equal(t, Values{"a": 1.0, "tag": "1.30", "replicas": 2.0, "quoted": "2", "enabled": false, "ratio": 0.5, "gone": nil}, zeta.Helm.Values)
	assert.Equal(t, []Text{{input.Pos{File: "s.yaml", Line: 31}, "alpha.yaml"}}, alpha.Manifests)

	up := s.Steps[0].Upgrade
	helm := up.Components[0].Helm
	assert.Equal(t, []string{"zeta", "2.1.0", ""}, []string{helm.Chart.Value, helm.Version, helm.Release}, "kept, set, removed")
	assert.Equal(t, Values{"b": 2.0}, helm.Values, "values are replaced whole")
	assert.Equal(t, map[string]string{"one": "1", "two": "2"}, up.Components[0].Images, "maps merge")
	assert.Equal(t, []string{"alpha"}, up.Removed)
	assert.Equal(t, []time.Duration{time.Minute, DefaultTimeout}, []time.Duration{s.Steps[0].Timeout, s.Steps[1].Timeout})
	assert.Empty(t, s.Steps[1].Upgrade.Kubernetes.Image, "the old version's image is not inherited")
	assert.Equal(t, []string{"sh", "-ec", "echo ${HOME} app:1.30"}, s.Steps[2].Run.Args)
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	want, err := loadText(t, full, nil)
	require.NoError(t, err)
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(full)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(full, "\n", "\r\n"), "BOM": "\ufeff" + full, "UTF-16": utf16,
		"empty documents after": full + "---\n# nothing\n---\n", "no last newline": strings.TrimSpace(full),
	} {
		t.Run(name, func(t *testing.T) {
			got, err := loadText(t, text, nil)
			require.NoError(t, err)
			assert.Equal(t, want, got)
			_, err = Load([]string{"."}, nil, nil)
			assert.NoError(t, err, "a search of its folder finds it")
		})
	}
}

func TestAllProblemsAtOnce(t *testing.T) {
	_, err := loadText(t, head+`vars: {version: 1}
stack:
  kubernetes: 1.31
  app:
    helm: {chart: app, verison: 1}
steps:
  - upgarde: {app: {}}
  - upgrade: {ap: {helm: {version: 2}}}
  - run: echo ${versoin}
    timeout: 10
  - {apply: a.yaml, restart: app}
allow:
  - {kind: denial}
expect:
  - {kind: denail}
`, map[string]string{"versio": "2"})
	assert.EqualError(t, err, `--set versio: no selected scenario declares that variable; did you mean "version"?
s.yaml:8: unknown field "verison" in helm; did you mean "version"?
s.yaml:10: unknown field "upgarde" in an entry of steps; did you mean "upgrade"?
s.yaml:11: the stack has no component "ap"; did you mean "app"?
s.yaml:12: variable "versoin" is not in vars; did you mean "version"?
s.yaml:13: timeout must be a duration, such as 90s or 5m, not "10"
s.yaml:14: a step has exactly one of upgrade, rollback, apply, delete, wait, restart and run
s.yaml:16: an allowance needs a reason
s.yaml:18: kind cannot be "denail"; did you mean "denial"?`)
}

func TestBadInput(t *testing.T) {
	const stack = head + "stack: {kubernetes: 1.31}\n"
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x, x]\n"
	for i := range 12 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i+1, strings.Repeat(fmt.Sprintf("*a%d, ", i), 10))
	}
	for want, text := range map[string]string{
		"s.yaml:1: the file is empty":                 "# nothing\n",
		"s.yaml:1: not a scenario":                    "kind: Deployment\n",
		"s.yaml:6: a second document":                 stack + "---\nname: other\n",
		`s.yaml:5: "name" is already set on line 3`:   stack + "name: again\n",
		"s.yaml:5: a tab in the indentation":          head + "stack:\n\tkubernetes: 1.31\n",
		"s.yaml:4: inside { } or [ ]":                 head + "stack: {kubernetes: ${v}}\n",
		"s.yaml:3: a name has":                        strings.Replace(stack, "test", "../up", 1),
		"s.yaml:4: stack needs kubernetes":            head + "stack: {a: {manifests: a}}\n",
		`did you mean "kubernetes"?`:                  head + "stack: {kuberentes: 1.31}\n",
		"s.yaml:5: an upgrade cannot change workers":  stack + "steps: [{upgrade: {kubernetes: {version: 1.32, workers: 2}}}]\n",
		"s.yaml:5: the upgrade names nothing":         stack + "steps: [{upgrade: {}}]\n",
		"s.yaml:5: jsonPath must look like":           stack + "steps: [{wait: {kind: Pod, name: a, jsonPath: .status.phase}}]\n",
		"s.yaml:5: there is no step 3":                stack + "expect: [{kind: denial, step: 3}]\n",
		"values, with aliases expanded":               stack + bomb,
		"past the limit of 100 levels":                stack + "vars: &a {b: *a}\n",
		"s.yaml: larger than the limit of 4 MiB":      stack + strings.Repeat("#", maxFileBytes),
		"s.yaml:5: settle (10m0s) must be shorter th": stack + "steps: [{run: x, settle: 10m}]\n",
	} {
		t.Run(want, func(t *testing.T) {
			_, err := loadText(t, text, nil)
			assert.ErrorContains(t, err, want)
		})
	}
}

func TestSetValuesNeverBecomeShellCode(t *testing.T) {
	text := head + "vars: {v: 1}\nstack: {kubernetes: 1.31}\nsteps:\n  - run: %s\n"
	set := map[string]string{"v": "1; reboot"}
	_, err := loadText(t, fmt.Sprintf(text, "echo ${v}"), set)
	require.ErrorContains(t, err, "s.yaml:7: the value of --set v would be read as shell syntax")
	s, err := loadText(t, fmt.Sprintf(text, `[echo, "${v}"]`), set)
	require.NoError(t, err)
	assert.Equal(t, []string{"echo", "1; reboot"}, s.Steps[0].Run.Args)
}
