package plan

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/own"
)

const namedByTemplate = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ name }}"}}`

func TestALaterVarsFileWinsAndVarsWinOverAll(t *testing.T) {
	p, err := render(t, "", "app: {manifests: [m.yaml.j2], varsFiles: [a.yaml, b.yaml], vars: {c: vars}}", "app: {vars: {b: next}}", map[string]string{
		"m.yaml.j2": namedByTemplate,
		"a.yaml":    "name: '{{ a }}-{{ b }}-{{ c }}-{{ m | join }}'\na: a\nb: a\nc: a\nm: {old: 1}\nunused: '{{ groups.all }}'",
		"b.yaml":    "b: b\nc: b\nm: {z: 1, x: 2}",
	})
	require.NoError(t, err)
	assert.Equal(t, "a-b-vars-zx", p.Stages[0].Releases[0].Objects[0].GetName())
	assert.Equal(t, "a-next-vars-zx", p.Stages[1].Releases[0].Objects[0].GetName())

	require.NoError(t, os.WriteFile("fix.j2", []byte(namedByTemplate), 0o600))
	_, err = p.ReadFix(t.Context(), Candidate{Manifests: []string{"fix.j2"}}, &source.Fetcher{})
	assert.NoError(t, err, "a fix gets the files' variables")
}

func TestAFaultWithVarsFilesIsOneProblem(t *testing.T) {
	files := map[string]string{"m.yaml.j2": namedByTemplate, "m.yaml": "\n" + namedByTemplate, "vars.yaml": "name: a"}
	for stack, want := range map[string]string{
		"app: {manifests: [m.yaml.j2], varsFiles: [var.yaml]}": `s.yaml:4: var.yaml: no such file or folder; did you mean "vars.yaml"?`,
		"app: {manifests: [m.yaml], varsFiles: [vars.yaml]}":   "m.yaml:2: {{ name }} would not be rendered; end the file's name in .j2",
	} {
		_, err := render(t, "", stack, "", files)
		require.ErrorContains(t, err, want)
		assert.NotContains(t, err.Error(), "\n")
	}
}

func TestATemplateFromAURLReadsOnlyItsOwnServer(t *testing.T) {
	dir := t.TempDir()
	local := filepath.Join(t.TempDir(), "local.j2")
	for file, text := range map[string]string{
		filepath.Join(dir, "m.j2"): "{{ lookup('template', 'part.j2') }}", filepath.Join(dir, "part.j2"): namedByTemplate,
		filepath.Join(dir, "vars.yaml"): "name: served", filepath.Join(dir, "other.j2"): "{% include '" + local + "' %}", local: namedByTemplate,
	} {
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	}
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer server.Close()
	r := &source.Renderer{Fetcher: &source.Fetcher{Cache: t.TempDir()}}
	at := func(name string) scenario.Text { return scenario.Text{Value: server.URL + "/" + name} }
	in := source.Inputs{Files: r.VarsFiles(t.Context(), at("vars.yaml"))}

	objects := r.Manifests(t.Context(), []scenario.Text{at("m.j2")}, in)
	require.NoError(t, r.Err())
	assert.Equal(t, "served", objects[0].GetName())

	assert.Empty(t, r.Manifests(t.Context(), []scenario.Text{at("other.j2")}, in))
	assert.ErrorContains(t, r.Err(), "404")
}

// The file that the manual gives for an inventory.
func documentedInventory(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../../../../docs/kubespray-inventory.yaml")
	require.NoError(t, err)
	return string(text)
}

func TestKubespraysRolesValidateWithTheirDefaults(t *testing.T) {
	roles, inventory := outside.Path(t, "upstream/kubespray/v2.31.0/roles"), documentedInventory(t)
	for role, defaults := range map[string]string{
		"network_plugin/calico": "network_plugin/calico_defaults", "kubernetes-apps/ansible": "kubernetes-apps/ansible",
		"kubernetes-apps/metallb": "kubernetes-apps/metallb",
	} {
		common := strings.ReplaceAll("@/defaults/main/main.yml, @/defaults/main/download.yml, @/vars/main/main.yml, @/vars/main/checksums.yml",
			"@", roles+"/kubespray_defaults")
		stack := fmt.Sprintf("app: {manifests: [%s/%s/templates], varsFiles: [%s, %[1]s/%[4]s/defaults/main.yml, inventory.yaml]}", roles, role, common, defaults)
		p, err := render(t, "", stack, "", map[string]string{"inventory.yaml": inventory})
		require.NoError(t, err, role)
		images := p.Stages[0].Releases[0].Images()
		assert.NotEmpty(t, images)
		for _, image := range images {
			assert.Regexp(t, `^(quay\.io|registry\.k8s\.io)/[\w/.-]+:v?\d[\w.]+$`, image)
		}
	}
}

func TestUnboundedInputsAreRefused(t *testing.T) {
	for name, want := range map[string]string{
		"j2-include-self": "t.j2:1: nesting is past the limit of 100 levels",
		"helm-tpl":        "s.yaml:6: chart c: templates nest past the limit of 16 MiB of stack; does .Values.a call tpl on itself?",
		"j2-macro":        "t.j2:1: nesting is past the limit of 100 levels",
		"vars-doubling":   "s.yaml:24: with its variables, this value is past the limit of 4 MiB",
	} {
		scenarios, err := scenario.Load([]string{own.Case("unbounded/" + name + "/s.yaml")}, nil, nil)
		if err == nil {
			_, err = Build(t.Context(), Input{Scenario: scenarios[0]}, Machine{Fetcher: &source.Fetcher{}})
		}
		require.ErrorContains(t, err, want)
		assert.Less(t, len(err.Error()), 400)
	}
}
