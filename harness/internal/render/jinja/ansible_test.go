package jinja

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
)

// play is a set of templates, and the files of variables that they are rendered with.
type play struct {
	templates []string
	varsFiles []string
	// inventory is for Ansible alone, and inPlaceOfInventory for this package alone.
	inventory          string
	inPlaceOfInventory []string
}

// compare checks that each template gives Ansible's bytes, or is refused by both. It reports which ones rendered.
func (p play) compare(t *testing.T) map[string]bool {
	t.Helper()
	vars := readVariables(t, slices.Concat(p.varsFiles, p.inPlaceOfInventory)...)
	rendered := map[string]bool{}
	for i, want := range p.byAnsible(t) {
		template := templateAt(t, p.templates[i])
		got, err := template.Render(t.Context(), vars)
		if want.Failed {
			assert.Error(t, err, "Ansible refuses %s, %.200q: %s", template.File, template.Text, want.Msg)
		} else if assert.NoError(t, err, "%.200q", template.Text) {
			assert.Equal(t, want.Msg[1:], string(got), "%s, %.200q", template.File, template.Text)
			rendered[template.File] = true
		}
	}
	return rendered
}

type outcome struct {
	Failed bool   `json:"failed"`
	Msg    string `json:"msg"`
}

func needAnsible(t *testing.T) {
	t.Helper()
	listed, _ := exec.CommandContext(t.Context(), "ansible-galaxy", "collection", "list", "ansible.utils").Output()
	if !strings.Contains(string(listed), "ansible.utils") && os.Getenv("CI") == "" {
		t.Skip("install ansible-core, its collection ansible.utils and Python's netaddr to compare with them")
	}
}

func (p play) byAnsible(t *testing.T) []outcome {
	t.Helper()
	dir := t.TempDir()
	// A lookup finds a file in the play's folder of templates.
	require.NoError(t, os.Mkdir(filepath.Join(dir, "templates"), 0o700))
	// A task for each, since one undefined variable would end a loop. The > keeps Ansible from reading an output as data.
	var tasks, outcomes string
	for i, file := range p.templates {
		tasks += fmt.Sprintf(`
    - debug: {msg: ">{{ lookup('template', '%s', convert_data=false) }}"}
      register: r%d
      ignore_errors: true`, file, i)
		outcomes += fmt.Sprintf("r%d, ", i)
		_ = os.Symlink(file, filepath.Join(dir, "templates", filepath.Base(file))) // of two with one name, neither is looked up
	}
	varsFiles, err := json.Marshal(p.varsFiles)
	require.NoError(t, err)
	write(t, dir, "hosts.ini", p.inventory)
	write(t, dir, "play.yaml", fmt.Sprintf(`
- hosts: %s
  connection: local
  gather_facts: false
  vars_files: %s
  tasks:%s
    - copy: {dest: "{{ playbook_dir }}/out.json", content: "{{ [%s] | to_json }}"}
      vars: {ansible_python_interpreter: "{{ ansible_playbook_python }}", ansible_ssh_common_args: ""}
`, firstHost(p.inventory), varsFiles, tasks, outcomes))
	cmd := exec.CommandContext(t.Context(), "ansible-playbook", "--inventory=hosts.ini", "play.yaml")
	cmd.Dir, cmd.Env = dir, append(os.Environ(), "LC_ALL=C.UTF-8", "ANSIBLE_LOCAL_TEMP="+dir, "ANSIBLE_REMOTE_TMP="+dir)
	log, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", log[max(0, len(log)-2000):])
	output, err := os.ReadFile(filepath.Join(dir, "out.json"))
	require.NoError(t, err)
	var results []outcome
	require.NoError(t, json.Unmarshal(output, &results))
	require.Len(t, results, len(p.templates))
	return results
}

func firstHost(inventory string) string {
	if inventory == "" {
		return "localhost"
	}
	return strings.Fields(inventory)[0]
}

func testdata(t *testing.T, name string) string {
	t.Helper()
	file, err := filepath.Abs(filepath.Join("testdata", name))
	require.NoError(t, err)
	return file
}

func TestOutputIsAnsibles(t *testing.T) {
	t.Parallel()
	needAnsible(t)
	dir := t.TempDir()
	p := play{varsFiles: []string{testdata(t, "vars.yaml")}}
	for _, name := range []string{"included.j2", "parent.j2"} {
		p.templates = append(p.templates, write(t, dir, name, string(templateAt(t, testdata(t, name)).Text)))
	}
	for i, line := range strings.Split(string(templateAt(t, testdata(t, "templates.txt")).Text), "\n") {
		if line != "" && !strings.HasPrefix(line, "# ") {
			p.templates = append(p.templates, write(t, dir, fmt.Sprintf("line-%d.j2", i+1), strings.ReplaceAll(line, "⏎", "\n")))
		}
	}
	assert.Greater(t, len(p.compare(t)), len(p.templates)/2)
}

// kubespray gives all the templates of a release that the test data has, and its defaults.
func kubespray(t *testing.T) (templates, defaults []string) {
	t.Helper()
	roles := outside.Path(t, "upstream/kubespray/v2.31.0/roles")
	for _, role := range []string{"network_plugin/calico", "kubernetes-apps/ansible", "kubernetes-apps/metallb"} {
		found, err := filepath.Glob(filepath.Join(roles, role, "templates/*.j2"))
		require.NoError(t, err)
		require.NotEmpty(t, found)
		templates = append(templates, found...)
	}
	for _, file := range []string{
		"kubespray_defaults/defaults/main/download.yml", "kubespray_defaults/defaults/main/main.yml",
		"kubespray_defaults/vars/main/checksums.yml", "kubespray_defaults/vars/main/main.yml",
		"network_plugin/calico_defaults/defaults/main.yml",
		"kubernetes-apps/ansible/defaults/main.yml", "kubernetes-apps/metallb/defaults/main.yml",
	} {
		defaults = append(defaults, filepath.Join(roles, file))
	}
	return templates, defaults
}

func TestKubesprayRendersAsWithAnsible(t *testing.T) {
	t.Parallel()
	templates, defaults := kubespray(t)
	needAnsible(t)
	for name, files := range map[string][]string{
		"defaults":   {testdata(t, "kubespray/tasks.yaml")},
		"options on": {testdata(t, "kubespray/tasks.yaml"), testdata(t, "kubespray/options.yaml")},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rendered := play{
				templates: templates, varsFiles: slices.Concat(defaults, files),
				inventory:          string(templateAt(t, testdata(t, "kubespray/hosts.ini")).Text),
				inPlaceOfInventory: []string{testdata(t, "kubespray/inventory.yaml")},
			}.compare(t)
			for _, file := range templates {
				assert.True(t, rendered[file], "%s did not render", file)
			}
		})
	}
}

func TestOlderKubesprayRolesRenderAsWithAnsible(t *testing.T) {
	t.Parallel()
	templates, err := filepath.Glob(outside.Path(t, "upstream/kubespray/*/*.j2"))
	require.NoError(t, err)
	require.NotEmpty(t, templates)
	needAnsible(t)
	rendered := map[string]bool{}
	for _, versions := range [][2]string{{"v3.27.5", "v1.10.7"}, {"v3.28.0", "1.11.5"}, {"v3.29.4", "v1.15.9"}, {"3.27.0", "v1.16.4"}, {"3.30.3", "1.18.17"}} {
		vars := write(t, t.TempDir(), "vars.yaml", fmt.Sprintf(`
calico_version: %s
cilium_version: %s
k8s_image_pull_policy: Never
calico_apiserver_cabundle: Cg==
calico_apiserver_image_repo: calico/apiserver
calico_apiserver_image_tag: "{{ calico_version }}"
cilium_clusterrole_rules_operator_extra_vars:
  - {apiGroups: ['""'], resources: [pods, nodes], verbs: [get]}
  - {apiGroups: [apps], resources: [deployments], verbs: [get], resourceNames: [one]}
`, versions[0], versions[1]))
		maps.Copy(rendered, play{templates: templates, varsFiles: []string{vars}}.compare(t))
	}
	for _, file := range templates {
		assert.True(t, rendered[file], "%s never rendered", file)
	}
}
