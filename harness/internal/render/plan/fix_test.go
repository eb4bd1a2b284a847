package plan

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

func role(name, verb string) string {
	return "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: " + name + "}\nrules: [{apiGroups: [a], resources: [b], verbs: [" + verb + "]}]\n"
}

func TestACandidateGoesWithTheLastUpgrade(t *testing.T) {
	p, err := render(t, "", "plain: {manifests: plain.yaml, vars: {verb: watch}}, chart: {helm: chart}", "chart: {helm: {values: {verb: list}}}", map[string]string{
		"plain.yaml": role("plain", "get"), "chart/Chart.yaml": "apiVersion: v2\nname: chart\nversion: 1.0.0", "chart/values.yaml": "verb: get",
		"chart/templates/role.yaml": role("chart", "{{ .Values.verb }}"),
	})
	require.NoError(t, err)
	with := func(c Candidate, file, text string) (verbs [2]map[string]string, err error) {
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
		fix, err := p.ReadFix(t.Context(), c, &source.Fetcher{})
		if err != nil {
			return verbs, err
		}
		fixed, err := Build(t.Context(), Input{Scenario: p.Scenario, Fix: fix}, Machine{Fetcher: &source.Fetcher{}})
		require.NoError(t, err)
		for step := range verbs {
			verbs[step] = map[string]string{}
			for _, o := range fixed.RBAC(step) {
				if o.Kind == rbac.ClusterRole {
					verbs[step][o.Name.Name] = o.Rules[0].Verbs[0]
				}
			}
		}
		return verbs, nil
	}
	manifests, values, patches := Candidate{Manifests: []string{"fix"}}, Candidate{Values: []string{"chart=fix"}}, Candidate{Patches: []string{"plain=fix"}}
	for _, c := range []struct {
		Candidate
		file, text string
		want       map[string]string
	}{
		{manifests, "fix", role("chart", "watch"), map[string]string{"plain": "get", "chart": "watch"}},
		{manifests, "fix", role("new", "watch"), map[string]string{"plain": "get", "chart": "list", "new": "watch"}},
		{Candidate{Manifests: []string{"fix.j2"}}, "fix.j2", role("plain", "{{ verb }}"), map[string]string{"plain": "watch", "chart": "list"}},
		{values, "fix", "verb: watch", map[string]string{"plain": "get", "chart": "watch"}},
		{patches, "fix", role("plain", "watch"), map[string]string{"plain": "watch", "chart": "list"}},
		{patches, "fix", "- {kind: ClusterRole, json: [{op: replace, path: /rules/0/verbs/0, value: watch}]}", map[string]string{"plain": "watch", "chart": "list"}},
	} {
		verbs, err := with(c.Candidate, c.file, c.text)
		require.NoError(t, err, c.text)
		assert.Equal(t, [2]map[string]string{{"plain": "get", "chart": "get"}, c.want}, verbs, c.text)
	}

	for _, c := range []struct {
		Candidate
		text, want string
	}{
		{manifests, "# nothing", "fix"},
		{Candidate{Manifests: []string{"absent"}}, "", "no such file"},
		{Candidate{Manifests: []string{"fix"}, Step: new(2)}, "", "step 2 is neither"},
		{Candidate{Values: []string{"plain=fix"}}, "a: b", "plain is not a Helm chart"},
		{Candidate{Values: []string{"chrat=fix"}}, "a: b", "one of plain, chart"},
		{patches, role("other", "get"), "fix:1"},
		{patches, "--- a\n+++ b\n@@ -1 +1 @@\n", "a diff of files"},
	} {
		_, err := with(c.Candidate, "fix", c.text)
		assert.ErrorContains(t, err, c.want)
	}
}
