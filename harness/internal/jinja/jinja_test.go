package jinja

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/outside"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

func TestErrorsHaveTheTemplatesLine(t *testing.T) {
	for text, want := range map[string]string{
		"a\n{{ verison }}": `t.j2:2: variable "verison" is undefined; did you mean "version"?`,
		"{% if true %}\n\n{{ gone | lower }}\n{% endif %}":   `t.j2:3: variable "gone" is undefined`,
		"\n{% if gone is version('1', '>') %}{% endif %}":    `t.j2:2: variable "gone" is undefined`,
		"\n{% if gone in [1] %}{% endif %}":                  `t.j2:2: variable "gone" is undefined`,
		"\n{% for x in gone %}{% endfor %}":                  `t.j2:2: variable "gone" is undefined`,
		"\r\n\r\n{{ version | ipaddr }}":                     `t.j2:3: unknown filter "ipaddr"`,
		"{{ (version | ipaddr) | default('hidden') }}":       `t.j2:1: unknown filter "ipaddr"`,
		"{{ version is subset([1]) }}":                       `t.j2:1: unknown test "subset"`,
		"\n{% if version is version('3', '>') %}{% endif %}": `t.j2:2: test 'version': versions "v1.2" and "3" cannot be compared`,
		"line 99\n{% if %}":                                  `t.j2:2: `,
	} {
		_, err := Render("t.j2", []byte(text), scenario.Values{"version": "v1.2"})
		assert.ErrorContains(t, err, want, text)
	}
}

type rendering struct {
	File string          `json:"file"`
	Vars scenario.Values `json:"vars"`
}

var expressions = []string{
	`{{ v | regex_replace('^v(\\d+)\\.(?P<minor>\\d+).*', '\\g<minor>$\\1') }}`, `{{ 'AbA' | regex_replace('a', 'x', ignorecase=true) }}`,
	`{{ v | regex_search('[0-9]+') }}`, `{{ v is match('1') }} {{ v is search('1') }}`, `{{ (v | split('.'))[1] }}`,
	`{{ gone | default('x') }} {{ '' | default('x') }} {{ '' | d('x', true) }} {{ m.gone | default(n) }}`,
	`{{ 'Yes' | bool }} {{ 'no' | bool }} {{ 1 | bool }} {{ on | ternary('a', 'b') }}`, `{{ v | b64encode }} {{ v | b64encode | b64decode }}`,
	`{% if gone is defined and gone %}a{% elif n is defined and on %}b{% endif %}`, `{{ gone is not defined }} {{ nothing is defined }}`,
	`{{ '1.10' is version('1.9', '>') }} {{ '1.9' is version('1.9.0', 'eq') }} {{ '1.9.0-rc1' is version('1.9.0', '>') }}`,
	`{% if v is version('v1.2', '>=') and not on %}a{% else %}b{% endif %}`, `{{ n }} {{ n + 1 }} {{ on }} {{ list | join(',') }} {{ 2 in list }}`,
	"{% for x in list %}\n  - {{ x }}\n  {% endfor %}\nend\n", `{{ m | to_nice_yaml }}`, `{{ gone | mandatory }}`, `{{ m.gone }}`, `{{ gone == 1 }}`,
}

func TestOutputIsAnsibles(t *testing.T) {
	templates, err := filepath.Glob(outside.Path(t, "upstream/kubespray/*/*.j2"))
	require.NoError(t, err)
	require.NotEmpty(t, templates)
	var all []rendering
	for _, file := range templates {
		for _, versions := range [][2]string{{"v3.27.5", "v1.10.7"}, {"v3.28.0", "1.11.5"}, {"v3.29.4", "v1.15.9"}, {"3.27.0", "v1.16.4"}, {"3.30.3", "1.18.17"}} {
			all = append(all, rendering{file, scenario.Values{
				"calico_version": versions[0], "cilium_version": versions[1], "k8s_image_pull_policy": "Never",
				"calico_apiserver_cabundle": "Cg==", "calico_apiserver_image_repo": "calico/apiserver", "calico_apiserver_image_tag": versions[0],
				"cilium_clusterrole_rules_operator_extra_vars": []any{
					map[string]any{"apiGroups": []any{`""`}, "resources": []any{"pods", "nodes"}, "verbs": []any{"get"}},
					map[string]any{"apiGroups": []any{"apps"}, "resources": []any{"deployments"}, "verbs": []any{"get"}, "resourceNames": []any{"one"}},
				},
			}})
		}
	}
	for _, text := range expressions {
		file := filepath.Join(t.TempDir(), "t.j2")
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		all = append(all, rendering{file, scenario.Values{"v": "v1.16.4", "n": 2.0, "on": true, "nothing": nil, "list": []any{1.0, 2.0}, "m": map[string]any{"a": "b"}}})
	}
	rendered := map[string]bool{}
	for i, want := range byAnsible(t, all) {
		text, err := os.ReadFile(all[i].File)
		require.NoError(t, err)
		got, err := Render(all[i].File, text, all[i].Vars)
		if want == "" {
			assert.Error(t, err, "Ansible refuses %s, %.60q", all[i], text)
		} else if assert.NoError(t, err, "%.60q", text) {
			assert.Equal(t, want, string(got), "%s, %.60q", all[i], text)
			rendered[all[i].File] = true
		}
	}
	for _, file := range templates {
		assert.True(t, rendered[file], "%s never rendered", file)
	}
}

// byAnsible gives each output, or nothing for a template that Ansible refuses.
func byAnsible(t *testing.T, all []rendering) []string {
	t.Helper()
	if _, err := exec.LookPath("ansible-playbook"); err != nil && os.Getenv("CI") == "" {
		t.Skip("install ansible-core to compare with it")
	}
	// A task for each, since one undefined variable would end a loop. The > keeps Ansible from reading an output as data.
	playbook, outcomes := "- hosts: localhost\n  gather_facts: false\n  tasks:\n", ""
	for i := range all {
		playbook += fmt.Sprintf(`
    - debug: {msg: ">{{ lookup('template', all[%d].file, template_vars=all[%[1]d].vars, convert_data=false) }}"}
      register: r%[1]d
      ignore_errors: true`, i)
		outcomes += fmt.Sprintf("'' if r%d.failed else r%[1]d.msg[1:], ", i)
	}
	playbook += `
    - copy: {dest: "{{ playbook_dir }}/out.json", content: "{{ [` + outcomes + `] | to_json }}"}`
	dir := t.TempDir()
	input, err := json.Marshal(map[string][]rendering{"all": all})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "in.json"), input, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "play.yaml"), []byte(playbook), 0o600))
	cmd := exec.CommandContext(t.Context(), "ansible-playbook", "--extra-vars=@in.json", "play.yaml")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "LC_ALL=C.UTF-8", "ANSIBLE_HOME="+dir, "ANSIBLE_REMOTE_TMP="+dir)
	log, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", log)
	output, err := os.ReadFile(filepath.Join(dir, "out.json"))
	require.NoError(t, err)
	var outputs []string
	require.NoError(t, json.Unmarshal(output, &outputs))
	require.Len(t, outputs, len(all))
	return outputs
}
