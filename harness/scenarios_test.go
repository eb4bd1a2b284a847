package harness

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
)

// fullMirror adds to the mirror, each at its published URL, the files that the test data keeps beside it.
func fullMirror(t *testing.T) string {
	t.Helper()
	upstream, mirror := outside.Path(t, "upstream"), t.TempDir()
	require.NoError(t, os.CopyFS(mirror, os.DirFS(filepath.Join(upstream, "mirror"))))
	link := func(url, file string) {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(mirror, url)), 0o700))
		require.NoError(t, os.Symlink(filepath.Join(upstream, file), filepath.Join(mirror, url)))
	}
	for _, version := range []string{"v0.4.3", "v0.4.4", "v1.13.5", "v1.14.0"} {
		link("github.com/kubernetes-sigs/cluster-api/releases/download/"+version+"/core-components.yaml", "derived/cluster-api/"+version+"/core-components.yaml")
	}
	roles := func(ref string) string {
		return "raw.githubusercontent.com/kubernetes-sigs/kubespray/" + ref + "/roles/network_plugin/"
	}
	for _, ref := range []string{"v2.27.0", "v2.27.1", "v2.29.1"} {
		link(roles(ref)+"calico/templates/calico-apiserver.yml.j2", "kubespray/"+ref+"/calico-apiserver.yml.j2")
	}
	for ref, folder := range map[string]string{"b8541962f3": "b8541962f3", "e330ffa4ada1ba2dd54ae3486a544f0403aab074": "before-b8541962f3"} {
		link(roles(ref)+"cilium/templates/cilium/cr.yml.j2", "kubespray/"+folder+"/cilium-cr.yml.j2")
		link(roles(ref)+"cilium/templates/cilium-operator/cr.yml.j2", "kubespray/"+folder+"/cilium-operator-cr.yml.j2")
	}
	index := "entries:\n  tigera-operator:\n"
	for _, version := range []string{"v3.30.3", "v3.31.2"} {
		link("docs.tigera.io/calico/charts/"+version+".tgz", "derived/calico/tigera-operator-"+version+".tgz")
		index += "    - {name: tigera-operator, version: " + version + ", urls: [" + version + ".tgz]}\n"
	}
	require.NoError(t, os.WriteFile(filepath.Join(mirror, "docs.tigera.io/calico/charts/index.yaml"), []byte(index), 0o600))
	return mirror
}

func TestEveryScenarioIsValid(t *testing.T) {
	scenarios, err := Load(t.Context(), []string{"../scenarios", "../fixtures/scenarios"}, LoadOptions{
		Mirror: fullMirror(t), AllowMissing: true, Set: map[string]string{"upstream": outside.Path(t, "upstream")},
	})
	require.NoError(t, err)
	for _, s := range scenarios {
		if s.Unreachable() == nil {
			continue
		}
		assert.NotContains(t, s.File(), "/lab/")
		for line := range strings.Lines(s.Unreachable().Error()) {
			assert.Regexp(t, `/(v3\.(30\.4|32\.1|33\.0)/manifests/[\w-]+|cert-manager|bootstrap-components|control-plane-components|v(0\.4\.2|1\.12\.0|1\.14\.2)/core-components)\.yaml is not in the mirror`, line)
		}
	}
}
