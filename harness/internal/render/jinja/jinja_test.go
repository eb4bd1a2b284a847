package jinja

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

func write(t *testing.T, dir, name, text string) string {
	t.Helper()
	file := filepath.Join(dir, name)
	require.NoError(t, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func templateAt(t *testing.T, file string) Template {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	return Template{File: file, Text: text, Open: func(name string) (string, []byte, error) {
		other := filepath.Join(filepath.Dir(file), name)
		text, err := os.ReadFile(other)
		return other, text, err
	}}
}

func readVariables(t *testing.T, files ...string) Variables {
	t.Helper()
	vars := Variables{Files: Definitions{}}
	for _, file := range files {
		require.NoError(t, vars.Files.Read(t.Context(), file, templateAt(t, file).Text))
	}
	return vars
}

func render(t *testing.T, text string, vars Variables) (string, error) {
	t.Helper()
	out, err := Template{File: "t.j2", Text: []byte(text)}.Render(t.Context(), vars)
	return string(out), err
}

func defining(t *testing.T, text string) Variables {
	t.Helper()
	vars := Variables{Files: Definitions{}}
	require.NoError(t, vars.Files.Read(t.Context(), "vars.yaml", []byte(text)))
	return vars
}

func TestErrorsHaveTheTemplatesLine(t *testing.T) {
	for text, want := range map[string]string{
		"a\n{{ verison }}": `t.j2:2: variable "verison" is undefined; did you mean "version"?`,
		"{% if true %}\n\n{{ gone | lower }}\n{% endif %}":   `t.j2:3: variable "gone" is undefined`,
		"\n{% if gone is version('1', '>') %}{% endif %}":    `t.j2:2: variable "gone" is undefined`,
		"\n{% if gone in [1] %}{% endif %}":                  `t.j2:2: variable "gone" is undefined`,
		"\n{% for x in gone %}{% endfor %}":                  `t.j2:2: variable "gone" is undefined`,
		"\r\n\r\n{{ version | ipmath }}":                     `t.j2:3: unknown filter "ipmath"`,
		"{{ (version | ipmath) | default('hidden') }}":       `t.j2:1: unknown filter "ipmath"`,
		"{{ version is subset([1]) }}":                       `t.j2:1: unknown test "subset"`,
		"\n{% if version is version('3', '>') %}{% endif %}": `t.j2:2: test 'version': versions "v1.2" and "3" cannot be compared`,
		"line 99\n{% if %}":                                  `t.j2:2: `,
		"{{ '1' is version('1', strict=true) }}":             `t.j2:1: version does not take the argument "strict" here`,
		"\n{{ .Values.a }}":                                  `t.j2:2: expected an expression, and found "."; if the braces are for another program`,
	} {
		_, err := render(t, text, Variables{Values: scenario.Values{"version": "v1.2"}})
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAFaultInAVariableSaysWhatToSet(t *testing.T) {
	vars := defining(t, `
replicas: "{{ [2, nodes] | min }}"
nodes: "{{ groups.all | length }}"
token: "{{ lookup('env', 'HOME') | default('') }}"
again: "x{{ again }}"
keyed: {"{{ nodes }}": 1}
bare: {{ nodes }}
locked: !vault abc
`)
	for name, want := range map[string]string{
		"replicas": `t.j2:1: variable "groups" is undefined, in the value of nodes (vars.yaml:3), which is used by replicas (vars.yaml:2); ` +
			`Ansible takes it from an inventory or a host, so set groups or nodes under vars or in varsFiles`,
		"token":  `and this is "env", in the value of token (vars.yaml:4); set token under vars`,
		"again":  `variable "again" refers to itself`,
		"keyed":  `the key "{{ nodes }}" would not be rendered`,
		"bare":   `a value that starts with {{ needs quotes`,
		"locked": `encrypted with Ansible Vault`,
	} {
		_, err := render(t, "{{ "+name+" }}", vars)
		assert.ErrorContains(t, err, want)
	}
}

func TestKubesprayNamesWhatAnInventoryWouldSupply(t *testing.T) {
	templates, defaults := kubespray(t)
	vars := readVariables(t, append(defaults, testdata(t, "kubespray/tasks.yaml"))...)
	refused := 0
	for _, file := range templates {
		_, err := templateAt(t, file).Render(t.Context(), vars)
		if err != nil {
			refused++
			assert.Regexp(t, `\.j2:\d+: .* from an inventory or a host, so set (groups|group_names|hostvars|inventory_hostname)\b`, err.Error())
		}
	}
	assert.NotZero(t, refused)
}

func TestTheScenariosVariables(t *testing.T) {
	vars := defining(t, "image: '{{ repo }}:{{ tag }}'\ntag: old\nrepo: a")
	vars.Values = scenario.Values{
		"tag": "v{{ minor }}", "minor": 2.0, "alert": "{{ $labels.pod }} {{ .Value }}", "password": "a{{b{#c",
		"mixed": "{{ .Value }} {{ tag }}", "reads": "{% include 'other.j2' %}",
	}
	out, err := render(t, "{{ image }} {{ alert }} {{ password }}", vars)
	require.NoError(t, err)
	assert.Equal(t, "a:v2 {{ $labels.pod }} {{ .Value }} a{{b{#c", out)

	_, err = render(t, "{{ mixed }}", vars)
	assert.ErrorContains(t, err, "{% raw %}")

	dir := t.TempDir()
	write(t, dir, "other.j2", "private")
	_, err = templateAt(t, write(t, dir, "t.j2", "{{ reads }}")).Render(t.Context(), vars)
	assert.ErrorContains(t, err, "a variable under vars cannot read a file")
}

func TestFilesOfVariablesAsPeopleSaveThem(t *testing.T) {
	for _, text := range []string{
		"a: x/y", "\ufeffa: x/y\r\n", "---\n# none\n---\na: x/y\n...\n", `{"a": "x\/y"}`, "a: old\na: x/y", "a: |-\r\n  x/y\r\n",
		"\xff\xfe" + strings.Join(strings.Split("a: x/y", ""), "\x00") + "\x00",
	} {
		out, err := render(t, "{{ a }}", defining(t, text))
		require.NoError(t, err, text)
		assert.Equal(t, "x/y", out)
	}
	for text, want := range map[string]string{
		"\n- a":                       "vars.yaml:2: a file of variables must be a map",
		"a:\n\tb: 1":                  "vars.yaml:2: a tab in the indentation",
		"$ANSIBLE_VAULT;1.1;AES256\n": "vars.yaml:1: the file is encrypted",
	} {
		assert.ErrorContains(t, Definitions{}.Read(t.Context(), "vars.yaml", []byte(text)), want)
	}
}

func TestAnIncludedFileFindsItsOwnNeighbours(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "parts/a.j2", "{% include 'b.j2' %}")
	write(t, dir, "parts/b.j2", "b")
	out, err := templateAt(t, write(t, dir, "t.j2", "{% include 'parts/a.j2' %}")).Render(t.Context(), Variables{})
	require.NoError(t, err)
	assert.Equal(t, "b", string(out))
}
