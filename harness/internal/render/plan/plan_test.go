package plan

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

func build(t *testing.T, from, to string, config scenario.Config) (*Plan, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	text := "apiVersion: rehearse/v1\nkind: Scenario\nname: s\nstack: {kubernetes: " + from + "}\nsteps: [{upgrade: {kubernetes: " + to + "}}]\n"
	require.NoError(t, os.WriteFile("s.yaml", []byte(text), 0o600))
	scenarios, err := scenario.Load([]string{"s.yaml"}, nil, nil)
	require.NoError(t, err)
	return Build(t.Context(), Input{Scenario: scenarios[0]}, Machine{Config: config, Fetcher: &source.Fetcher{}})
}

func TestAJumpGoesOneMinorAtATime(t *testing.T) {
	p, err := build(t, "v1.30", "1.33.1", scenario.Config{NodeImages: map[string]string{"1.31": "mine:v1.31.2"}})
	require.NoError(t, err)
	var versions []string
	for _, image := range p.NodeImages() {
		versions = append(versions, image.Version.String())
	}
	assert.Equal(t, []string{"1.30.13", "1.31.2", "1.32.11", "1.33.1"}, versions)
	assert.Contains(t, p.Cluster.Image.Ref, "kindest/node:v1.30.13@sha256:")
	assert.Equal(t, "mine:v1.31.2", p.Stages[1].Hops[0].Ref)
	assert.Equal(t, "kindest/node:v1.33.1", p.Stages[1].Hops[2].Ref)
	assert.Equal(t, "upgrade kubernetes 1.30.13 → 1.33.1", p.Stages[1].Title)
}

func TestRefusedVersions(t *testing.T) {
	for _, c := range [][3]string{
		{"1.31", "1.30", "s.yaml:5: Kubernetes 1.31.14 to 1.30.13 is a downgrade"},
		{"1.31.4", "1.31.2", "is a downgrade"},
		{"1.3", "1.31", "s.yaml:4: no node image is pinned for Kubernetes 1.3"},
		{"1.31", "latest", `s.yaml:5: "latest" is not a Kubernetes version`},
		{"{image: mine}", "1.31", "kubernetes needs a version"},
		{"{version: 1.30, kind: {netwroking: {}}}", "1.31", `unknown field "netwroking"`},
	} {
		_, err := build(t, c[0], c[1], scenario.Config{})
		assert.ErrorContains(t, err, c[2])
	}
}
