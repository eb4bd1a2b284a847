package plan

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// withSteps loads a scenario whose steps begin on line 6. vN.yaml runs the image app:N.
func withSteps(t *testing.T, rest string) (*scenario.Scenario, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	for version := 1; version <= 3; version++ {
		pod := fmt.Sprintf("{apiVersion: v1, kind: Pod, metadata: {name: app}, spec: {containers: [{name: app, image: 'app:%d'}]}}", version)
		require.NoError(t, os.WriteFile(fmt.Sprintf("v%d.yaml", version), []byte(pod), 0o600))
	}
	text := "apiVersion: rehearse/v1\nkind: Scenario\nname: s\n" +
		"stack: {kubernetes: 1.30, db: {manifests: v1.yaml, namespace: db}, app: {manifests: v1.yaml}}\nsteps:\n" + rest
	require.NoError(t, os.WriteFile("s.yaml", []byte(text), 0o600))
	read, err := scenario.Load([]string{"s.yaml"}, nil, nil)
	return read[0], err
}

func planOf(t *testing.T, steps string) (*Plan, error) {
	t.Helper()
	s, err := withSteps(t, steps)
	if err != nil {
		return nil, err
	}
	return Build(t.Context(), Input{Scenario: s}, Machine{Fetcher: &source.Fetcher{}})
}

func titles(p *Plan) (all []string) {
	for _, stage := range p.Stages[1:] {
		all = append(all, stage.Title)
	}
	return all
}

func TestEachRollbackUndoesOneUpgrade(t *testing.T) {
	p, err := planOf(t, `
- upgrade: {app: {manifests: v2.yaml}}
- upgrade: {app: {manifests: v3.yaml}}
- rollback: [app]
- rollback: app`)
	require.NoError(t, err)
	assert.Equal(t, []string{"rollback app 3 → 2", "rollback app 2 → 1"}, titles(p)[2:])
	assert.Equal(t, "1 → 2 → 3 → 2 → 1", p.Versions()["app"])
	assert.Equal(t, p.Stages[0].Releases[1].Order, p.Stages[4].Releases[0].Order)
	assert.False(t, p.Stages[0].Releases[1].Rollback)
}

func TestRollbackOfAllGoesInReverseAndLeavesKubernetes(t *testing.T) {
	p, err := planOf(t, `
- upgrade: {kubernetes: 1.31, db: null, app: {manifests: v2.yaml}, cache: {manifests: v3.yaml, namespace: cache}}
- rollback: all`)
	require.NoError(t, err)
	assert.Equal(t, "rollback cache (removed), app 2 → 1, db (installed again)", p.Stages[2].Title)
	assert.Empty(t, p.Stages[2].Hops)
	assert.Len(t, p.Installed(2), 2)
}

func TestAnUpgradeAfterARollbackMergesOverTheOldEntry(t *testing.T) {
	p, err := planOf(t, `
- upgrade: {app: {manifests: v2.yaml}}
- rollback: all
- upgrade: {app: {namespace: shop}}`)
	require.NoError(t, err)
	assert.Equal(t, []string{"app:1"}, p.Stages[3].Releases[0].Images())
}

func TestRefusedRollbacks(t *testing.T) {
	const upgrade = "- upgrade: {kubernetes: 1.31, app: {manifests: v2.yaml}}\n"
	for steps, want := range map[string]string{
		upgrade + "- rollback: [kubernetes]":             "s.yaml:7: Kubernetes itself cannot be rolled back",
		"- upgrade: {kubernetes: 1.31}\n- rollback: all": "s.yaml:7: no component has an upgrade to roll back, and Kubernetes itself cannot",
		upgrade + "- rollback: [db]":                     "s.yaml:7: db has no upgrade to roll back",
		upgrade + "- rollback: [ap]":                     `s.yaml:7: the stack has no component "ap"`,
		upgrade + "- rollback: [app, app]":               "s.yaml:7: the rollback names app twice",
		upgrade + "- rollback: []":                       "s.yaml:7: rollback takes a list of components, or all",
		upgrade + "- rollback: {app: 1}":                 "s.yaml:7: rollback takes a list of components, or all",
		upgrade + "- rollback: all\n- rollback: [app]":   "s.yaml:8: app has no upgrade to roll back",
	} {
		_, err := planOf(t, steps)
		assert.ErrorContains(t, err, want)
	}
}

func TestAnAddedRollbackKeepsMatchersOnTheirSteps(t *testing.T) {
	s, err := withSteps(t, `
- upgrade: {app: {manifests: v2.yaml}}
- upgrade: {kubernetes: 1.31}
allow: [{kind: unhealthy, step: 1, reason: known}, {kind: unhealthy, step: 2, reason: known}]`)
	require.NoError(t, err)
	require.True(t, s.AddRollback())
	require.True(t, s.AddRollback())
	require.Len(t, s.Steps, 3, "one is enough")
	assert.Equal(t, "rollback", s.Steps[1].Action())
	assert.Equal(t, []int{1, 3}, []int{*s.Allow[0].Step, *s.Allow[1].Step})

	s, err = withSteps(t, "- upgrade: {kubernetes: 1.31}")
	require.NoError(t, err)
	assert.False(t, s.AddRollback())
}
