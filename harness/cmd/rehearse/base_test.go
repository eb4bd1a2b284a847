package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
)

// pullRequest makes the working folder a Git repository. Its commit has a case's old side in deploy, and its working tree the new.
func pullRequest(t *testing.T, name string) (mirror string) {
	dir, mirror := outside.Path(t, name), "--mirror="+outside.Path(t, "upstream/mirror")
	t.Chdir(t.TempDir())
	t.Setenv("REHEARSE_CACHE", t.TempDir())
	t.Setenv("REHEARSE_CONFIG", "")
	require.NoError(t, os.CopyFS("deploy", os.DirFS(dir+"/old")))
	for _, args := range [][]string{{"init"}, {"add", "."}, {"-c", "user.name=test", "-c", "user.email=test@example.test", "commit", "-m", "old"}} {
		output, err := exec.CommandContext(t.Context(), "git", args...).CombinedOutput()
		require.NoError(t, err, string(output))
	}
	require.NoError(t, os.Rename("deploy", "old"))
	require.NoError(t, os.CopyFS("deploy", os.DirFS(dir+"/new")))
	return mirror
}

func listedOne(t *testing.T, args ...string) listed {
	t.Helper()
	code, stdout, stderr := rehearse(t, append([]string{"list", "--format=json"}, args...)...)
	require.Zero(t, code, stderr)
	var all struct{ Scenarios []listed }
	require.NoError(t, json.Unmarshal([]byte(stdout), &all))
	require.Len(t, all.Scenarios, 1)
	return all.Scenarios[0]
}

func TestInitWritesTheScenarioThatBaseStandsFor(t *testing.T) {
	for _, shape := range []string{"flux-pr", "argo-pr", "kustomize-helm", "umbrella"} {
		t.Run(shape, func(t *testing.T) {
			mirror := pullRequest(t, "cases/inputs/"+shape)
			flags := []string{"--base=HEAD", "--kubernetes=1.30", mirror}
			direct := listedOne(t, append(flags, "deploy")...)
			assert.Subset(t, direct.Images, []string{"docker.io/traefik:v3.0.0", "docker.io/traefik:v3.6.12"})
			assert.True(t, strings.HasPrefix(direct.Versions["kubernetes"], "1.30"))

			exits(t, 0, append([]string{"init", "deploy", "rehearsal"}, flags...)...)
			written := listedOne(t, "rehearsal", mirror)
			assert.Equal(t, direct.Images, written.Images)
			assert.Equal(t, direct.Versions, written.Versions)
			assert.Contains(t, exits(t, 2, append([]string{"init", "deploy", "rehearsal"}, flags...)...), "exists")

			require.NoError(t, os.RemoveAll("deploy"))
			require.NoError(t, os.Rename("old", "deploy"))
			assert.Contains(t, exits(t, 0, "validate", "rehearsal", "--rollback", mirror), "ok, and no change")
		})
	}
}

func TestNoChangeIsAPassWithNoCluster(t *testing.T) {
	mirror := pullRequest(t, "cases/inputs/flux-pr")
	require.NoError(t, os.RemoveAll("deploy"))
	require.NoError(t, os.Rename("old", "deploy"))
	for _, command := range []string{"run", "fix", "bisect"} {
		assert.Contains(t, exits(t, 0, command, "deploy", "--base=HEAD", mirror), "no change")
		assert.Contains(t, read(t, "rehearse-out/summary.md"), "no change")
		exits(t, 0, "report", "rehearse-out")
	}
	assert.Contains(t, exits(t, 1, "verify", "deploy", "--base=HEAD", "--fix=deploy", mirror), "nothing to verify")
	// Neither its own scenario nor its reports are a change.
	exits(t, 0, "init", ".", "--base=HEAD", mirror)
	output := exits(t, 0, "run", ".", "--base=HEAD", mirror)
	assert.Contains(t, output, "no change")
	assert.NotContains(t, output, "scenario.")
}

func TestBaseRefusesBadInput(t *testing.T) {
	mirror := pullRequest(t, "cases/inputs/flux-pr")
	exits(t, 0, "init", "first")
	for want, args := range map[string][]string{
		"add --base REVISION":           {"run", "deploy"},
		"--base is empty":               {"run", "deploy", "--base="},
		`no revision "absent"`:          {"run", "deploy", "--base=absent"},
		`did you mean "deploy"`:         {"run", "deplyo", "--base=HEAD"},
		"takes one PATH":                {"run", "deploy", "old", "--base=HEAD"},
		"is a scenario":                 {"run", "first/scenario.yaml", "--base=HEAD"},
		"--kubernetes goes with --base": {"run", "first", "--kubernetes=1.30"},
		"Kubernetes version":            {"run", "deploy", "--base=HEAD", "--kubernetes=new"},
		"cannot name a namespace":       {"run", "deploy", "--base=HEAD", "-n", "A"},
		"values are for charts":         {"run", "deploy", "--base=HEAD", "-f", fileOf(t, "a: b")},
		`did you mean "traefik"`:        {"run", "deploy", "--base=HEAD", "--skip=treafik"},
		"--versions needs a scenario":   {"bisect", "deploy", "--base=HEAD", "--versions=a=1,2"},
		"needs the PATH":                {"init", "--base=HEAD"},
		"goes with --base":              {"init", "second"},
	} {
		assert.Contains(t, exits(t, 2, append(args, mirror)...), want)
		assert.NoDirExists(t, "rehearse-out")
	}
}

func TestListReadsFluxsOwnExampleAsItStands(t *testing.T) {
	t.Setenv("REHEARSE_CACHE", t.TempDir())
	args := []string{
		outside.Path(t, "upstream/flux-example/new/clusters/production"),
		"--allow-missing", "--mirror=" + outside.Path(t, "upstream/mirror"),
	}
	var rows []string
	for _, r := range listedOne(t, args...).Releases {
		rows = append(rows, strings.TrimSpace(r.Name+" "+r.Chart+" "+r.Version))
	}
	assert.Equal(t, []string{
		"infra-controllers",
		"cert-manager oci://quay.io/jetstack/charts/cert-manager 1.x",
		"envoy-gateway oci://docker.io/envoyproxy/gateway-helm >= 1.8.0-rc.0",
		"infra-configs",
		"apps",
		"podinfo https://stefanprodan.github.io/podinfo/podinfo >=1.0.0",
	}, rows)
	assert.Regexp(t, `6 +podinfo +https://\S+ +>=1.0.0 +infra-configs `, exits(t, 0, append([]string{"list"}, args...)...))
}
