package main

import (
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func rehearse(t *testing.T, args ...string) (code int, stdout, stderr string) {
	var out, errOut strings.Builder
	code = execute(t.Context(), args, strings.NewReader(""), &out, &errOut)
	return code, out.String(), errOut.String()
}

// newcomer has an empty folder, and no container engine.
func newcomer(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PATH", t.TempDir())
	t.Setenv("REHEARSE_CACHE", t.TempDir())
	t.Setenv("REHEARSE_CONFIG", "")
	code, _, _ := rehearse(t, "init")
	require.Zero(t, code)
}

func TestInitValidatesAndOverwritesNothing(t *testing.T) {
	newcomer(t)
	code, stdout, _ := rehearse(t, "validate", ".")
	assert.Zero(t, code)
	assert.Contains(t, stdout, "ok  first")

	require.NoError(t, os.Remove("app.yaml"))
	code, _, stderr := rehearse(t, "init")
	assert.Equal(t, 2, code)
	assert.Contains(t, stderr, "scenario.yaml exists")
	assert.NoFileExists(t, "app.yaml")
}

func TestBadInputIsExit2(t *testing.T) {
	newcomer(t)
	for want, args := range map[string][]string{
		"needs a scenario file":       {"run"},
		"unknown flag":                {"run", ".", "--kep"},
		"absent.yaml: no such file":   {"run", "absent.yaml"},
		"--set takes NAME=VALUE":      {"run", ".", "--set", "x"},
		`did you mean "minAvailable"`: {"run", ".", "--set", "minAvailble=1"},
		"is not a folder":             {"validate", ".", "--mirror", "absent"},
		"--out":                       {"run", ".", "--out", "app.yaml"},
		`unknown field "metadata"`:    {"validate", ".", "--config", "config.yaml"},
	} {
		require.NoError(t, os.WriteFile("config.yaml", []byte("metadata: {}"), 0o600))
		code, _, stderr := rehearse(t, args...)
		assert.Equal(t, 2, code, args)
		assert.Contains(t, stderr, want)
		assert.NoDirExists(t, "rehearse-out")
	}
}

func TestNoEngineIsExit3(t *testing.T) {
	newcomer(t)
	for _, args := range [][]string{{"doctor"}, {"clean"}, {"run", "."}} {
		code, stdout, stderr := rehearse(t, args...)
		assert.Equal(t, 3, code, args)
		assert.Contains(t, stdout+stderr, "install or start Docker or Podman")
	}
	report, err := os.ReadFile("rehearse-out/report.json")
	require.NoError(t, err)
	assert.Contains(t, string(report), `"verdict": "error"`)
	assert.NotContains(t, string(report), "null")
}

func TestATrialWithNoConclusionNeverLooksGreen(t *testing.T) {
	newcomer(t)
	code, _, _ := rehearse(t, "verify", ".", "--fix", "absent.yaml")
	require.Equal(t, 2, code)
	code, stdout, _ := rehearse(t, "report", "rehearse-out")
	assert.Equal(t, 3, code)
	assert.Contains(t, stdout, "ERROR  rehearse verify")

	rehearse(t, "bisect", ".")
	_, stdout, _ = rehearse(t, "report", "rehearse-out")
	assert.Contains(t, stdout, "could not tell whether the scenario is red")
	assert.NotContains(t, stdout, "no result")
}

func TestAFailedDownloadIsExit3(t *testing.T) {
	newcomer(t)
	server := httptest.NewServer(nil)
	server.Close()
	text, err := os.ReadFile("scenario.yaml")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile("scenario.yaml", []byte(strings.Replace(string(text), "[app.yaml]", "["+server.URL+"/app.yaml]", 1)), 0o600))
	for _, command := range []string{"validate", "run"} {
		code, stdout, stderr := rehearse(t, command, ".")
		assert.Equal(t, 3, code)
		assert.Contains(t, stdout+stderr, "downloading "+server.URL)
	}
}

func TestValidateMayAllowWhatTheMirrorLacks(t *testing.T) {
	args := []string{"validate", "../../../scenarios/cert-manager", "--mirror", t.TempDir()}
	code, _, _ := rehearse(t, args...)
	assert.Equal(t, 2, code)
	code, stdout, stderr := rehearse(t, append(args, "--allow-missing")...)
	assert.Zero(t, code)
	assert.Contains(t, stdout, "not all rendered")
	assert.Contains(t, stderr, "cert-manager.yaml is not in the mirror")
}
