//go:build e2e

package e2e

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestEnginePodman(t *testing.T) {
	onEngine(t, "podman", func(u user) {
		assert.Contains(u, u.says(0, "doctor"), "engine: podman")
		u.buildApp()
		require.Contains(u, u.engine("images", "--format={{.Repository}}:{{.Tag}}"), "localhost/app:dev")
		u.upgradeAppAndKubernetes()
	})
}

func TestEngineContainerdStore(t *testing.T) {
	onEngine(t, "containerd", func(u user) {
		require.Contains(u, u.engine("info", "--format={{.DriverStatus}}"), "io.containerd.snapshotter")
		u.buildApp()
		u.upgradeAppAndKubernetes()
	})
}

// onEngine runs the calling test again under `lab on`, and calls the function there.
func onEngine(t *testing.T, engine string, test func(user)) {
	if os.Getenv("LAB_ENGINE") == engine {
		test(newUser(t))
		return
	}
	t.Parallel()
	runAgainUnder(t, "on", engine)
}

// runAgainUnder runs the calling test in a new process, under a command of the lab.
func runAgainUnder(t *testing.T, command ...string) {
	if os.Getenv("REHEARSE_LAB") == "" {
		tally.skip(t.Name() + ": it needs the lab")
		t.Skip("not run: it needs the lab")
	}
	requireImages(t, t.Name(), imagesOf(t.Name()))
	tally.run()
	self, err := os.Executable()
	require.NoError(t, err)
	args := slices.Concat(command, []string{self, "-test.v", "-test.timeout=1h", "-test.run=^" + t.Name() + "$"})
	again := exec.CommandContext(t.Context(), inRepository(t, "fixtures/lab/lab"), args...)
	again.Dir, again.Stdout, again.Stderr = "e2e", t.Output(), t.Output()
	require.NoError(t, again.Run())
}

// buildApp builds app:dev, which no registry has, from the lab's pause program.
func (u user) buildApp() {
	pause, err := exec.LookPath("pause")
	require.NoError(u, err)
	u.write("Dockerfile", "FROM scratch\nCOPY pause /\nENTRYPOINT [\"/pause\"]\n")
	program, err := os.ReadFile(pause)
	require.NoError(u, err)
	require.NoError(u, os.WriteFile(u.path("pause"), program, 0o700))
	u.engine("build", "--tag=app:dev", u.dir)
}

// upgradeAppAndKubernetes runs the first scenario on that image, with its last step turned on.
func (u user) upgradeAppAndKubernetes() {
	edit := func(file, old, next string) {
		require.Contains(u, u.read(file), old)
		u.write(file, strings.Replace(u.read(file), old, next, 1))
	}
	edit("app.yaml", "registry.k8s.io/pause:3.10", "app:dev")
	edit("scenario.yaml", "kubernetes: 1.31", "kubernetes: 1.30") // the lab's configuration names 1.31
	edit("scenario.yaml", "# - upgrade: {kubernetes: 1.32}", "- upgrade: {kubernetes: 1.31}")
	u.says(0, "run", "scenario.yaml")
	result := u.result()
	assert.Len(u, result.Steps, 3)
	assert.Contains(u, result.Kubernetes, "v1.31.")
	assert.Empty(u, u.engine("ps", "--all", "--quiet"))
}
