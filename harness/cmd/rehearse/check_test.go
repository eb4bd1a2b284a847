package main

import (
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// emptyServer writes a kubeconfig for a server that answers 404 to everything.
func emptyServer(t *testing.T) {
	server := httptest.NewServer(nil)
	t.Cleanup(server.Close)
	write(t, "kubeconfig", `{"current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "a"}}],
		"clusters": [{"name": "a", "cluster": {"server": "`+server.URL+`"}}]}`)
}

func TestCheckRefusesBadAllowancesByLine(t *testing.T) {
	newcomer(t)
	emptyServer(t)
	for text, want := range map[string]string{
		"allow:\n- kind: denial\n":                            "allow.yaml:2: an allowance needs a reason",
		"allow:\n- {kind: denail, reason: a}\n":               `allow.yaml:2: kind cannot be "denail"; did you mean`,
		"allow:\n- {kind: denial, reason: a, status: healed}": "allow.yaml:2: an allowance takes no status",
		"allow: []\nexpect: []\n":                             `allow.yaml:2: unknown field "expect"`,
		"- kind: denial\n":                                    "allow.yaml:1: a file of allowances must be a map",
		"kind: Config\n":                                      "allow.yaml:1: not a scenario",
		"":                                                    "allow.yaml:1: the file is empty",
	} {
		write(t, "allow.yaml", text)
		assert.Contains(t, exits(t, 2, "check", "--kubeconfig", "kubeconfig", "--allow", "allow.yaml"), want)
	}
	assert.NoDirExists(t, "rehearse-out")
}

func TestCheckTakesEachAllowanceOfAScenarioOnce(t *testing.T) {
	t.Chdir(t.TempDir())
	write(t, "s.yaml", `apiVersion: rehearse/v1
kind: Scenario
name: s
matrix: {verb: [get, list]}
stack: {kubernetes: 1.31, app: {manifests: [absent.yaml]}}
steps: [{restart: [app]}]
allow:
  - {kind: unhealthy, step: 1, reason: known}
  - {kind: denial, verb: "${verb}", reason: known}
`)
	allow, err := readAllowances("s.yaml", nil)
	require.NoError(t, err)
	require.Len(t, allow, 3)
	assert.Nil(t, allow[0].Step, "check has no steps")
	assert.Equal(t, "s.yaml:8", allow[0].Where())

	allow, err = readAllowances("s.yaml", []string{"verb=get"})
	require.NoError(t, err)
	assert.Len(t, allow, 2)
}

func TestCheckCannotTellOfAClusterThatItCannotRead(t *testing.T) {
	newcomer(t)
	emptyServer(t)
	write(t, "allow.yaml", "allow: [{kind: denial, reason: known}]")
	exits(t, 3, "check", "--kubeconfig", "kubeconfig", "--allow", "allow.yaml")
	assert.Contains(t, read(t, "rehearse-out/summary.md"), "0 pass, 0 fail, 1 error")

	for want, args := range map[string][]string{
		"a time above zero":       {"--since", "0s"},
		"--set needs --allow":     {"--set", "a=b"},
		"it holds no audit event": {"--audit-log", "allow.yaml"},
		"--kubeconfig kubeconfig": {"--context", "other"},
	} {
		assert.Contains(t, exits(t, 2, append([]string{"check", "--kubeconfig", "kubeconfig"}, args...)...), want)
	}
}
