//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/types"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/registry"
	"helm.sh/helm/v4/pkg/repo/v1"
)

// labRegistry is that of `lab registry`, with a user whose engine began with no images.
type labRegistry struct {
	user
	home string
}

var labLogin = &authn.Basic{Username: "lab", Password: "lab-password"}

// withRegistry runs the calling test again under `lab registry`, and calls the function there.
func withRegistry(t *testing.T, test func(labRegistry)) {
	if home := os.Getenv("LAB_REGISTRY"); home != "" {
		r := labRegistry{newUser(t), home}
		require.Empty(t, r.engine("images", "--quiet"))
		test(r)
		return
	}
	runAgainUnder(t, "registry")
}

// publish pushes the widget with a layer of its own, and gives its digest and that layer's.
func (r labRegistry) publish(image string) (digest, layer string) {
	login := remote.WithAuth(labLogin)
	widget, err := remote.Image(name.MustParseReference("rehearse.test/widget:1"), login)
	require.NoError(r, err)
	own, err := random.Layer(4<<20, types.OCILayer)
	require.NoError(r, err)
	built, err := mutate.AppendLayers(widget, own)
	require.NoError(r, err)
	tag, err := name.NewTag(image)
	require.NoError(r, err)
	require.NoError(r, remote.Write(tag, built, login))
	imageHash, err := built.Digest()
	require.NoError(r, err)
	layerHash, err := own.Digest()
	require.NoError(r, err)
	return imageHash.String(), layerHash.String()
}

// publishCharts serves the widget's chart as 1.0.0 from a repository, and as 2.0.0 from OCI.
func (r labRegistry) publishCharts(repository, oci string) {
	chart, err := loader.Load(inRepository(r.T, "fixtures/charts/widget"))
	require.NoError(r, err)
	dir := filepath.Join(r.home, "charts")
	_, err = chartutil.Save(chart, dir)
	require.NoError(r, err)
	index, err := repo.IndexDirectory(dir, repository)
	require.NoError(r, err)
	require.NoError(r, index.WriteFile(filepath.Join(dir, "index.yaml"), 0o600))

	chart.Metadata.Version = "2.0.0"
	file, err := chartutil.Save(chart, r.TempDir())
	require.NoError(r, err)
	archive, err := os.ReadFile(file)
	require.NoError(r, err)
	client, err := registry.NewClient(registry.ClientOptCredentialsFile(filepath.Join(os.Getenv("DOCKER_CONFIG"), "config.json")))
	require.NoError(r, err)
	_, err = client.Push(archive, oci+":2.0.0")
	require.NoError(r, err)
}

func (r labRegistry) setFaults(lines ...string) {
	require.NoError(r, os.WriteFile(filepath.Join(r.home, "faults"), []byte(strings.Join(lines, "\n")), 0o600))
}

// takeRequests gives those since it was last called, as "METHOD HOST/PATH CLIENT".
func (r labRegistry) takeRequests() []string {
	file := filepath.Join(r.home, "requests")
	text, err := os.ReadFile(file)
	require.NoError(r, err)
	require.NoError(r, os.Truncate(file, 0))
	r.Logf("the registry's requests:\n%s", text)
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func having(lines []string, texts ...string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool {
		return slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) })
	})
}

// everywhere runs an image on each node. fields are more of its pod's spec.
func everywhere(name, image, fields string) string {
	return fmt.Sprintf(`---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: main, image: %[2]q, imagePullPolicy: Always}], %[3]s}
`, name, image, fields)
}
