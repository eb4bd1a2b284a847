package plan

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	hiding "github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
)

// render plans a stack and one upgrade. The files are written beside the scenario, and that folder is the mirror unless another is given.
func render(t *testing.T, mirror, stack, upgrade string, files map[string]string) (*Plan, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	text := "apiVersion: rehearse/v1\nkind: Scenario\nname: s\nstack: {kubernetes: 1.33, " + stack + "}\n"
	if upgrade != "" {
		text += "steps: [{upgrade: {" + upgrade + "}}]\n"
	}
	require.NoError(t, os.WriteFile("s.yaml", []byte(text), 0o600))
	for name, content := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(content), 0o600))
	}
	scenarios, err := scenario.Load([]string{"s.yaml"}, nil, component.All())
	if err != nil {
		return nil, err
	}
	return Build(t.Context(), Input{Scenario: scenarios[0]}, Machine{Fetcher: &source.Fetcher{Mirror: mirror}})
}

func published(t *testing.T) string { return outside.Path(t, "upstream/mirror") }

func find(t *testing.T, release *source.Release, objectText string) map[string]any {
	t.Helper()
	i := slices.IndexFunc(release.All(), func(o object.Object) bool { return o.String() == objectText })
	require.GreaterOrEqual(t, i, 0, "no %s", objectText)
	return release.All()[i].Object
}

func names(stage Stage) (all []string) {
	for _, release := range stage.Releases {
		all = append(all, release.Name)
	}
	return all
}

const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}"

func TestCilium(t *testing.T) {
	p, err := render(t, published(t), "app: {manifests: a.yaml}, cilium: {version: 1.18.9, with: {preflight: true, values: {debug: {enabled: true}}}}",
		"cilium: {version: v1.20.0, with: {values: {l2announcements: {enabled: true}}}}", map[string]string{"a.yaml": settings})
	require.NoError(t, err)
	assert.True(t, p.CheckNetwork && p.Cluster.Kind.Networking.DisableDefaultCNI)
	assert.Equal(t, []string{"cilium", "app"}, names(p.Stages[0]), "the CNI goes first")
	assert.Contains(t, p.Stages[0].Releases[0].Images(), "quay.io/cilium/cilium:v1.18.9")

	up := p.Stages[1]
	assert.Equal(t, "upgrade cilium 1.18.9 → 1.20.0", up.Title)
	require.Equal(t, []string{"cilium-preflight", "cilium", "cilium-preflight", "cilium"}, names(up))
	assert.Equal(t, "1.19.6", up.Releases[1].Chart.Version)
	assert.True(t, up.Releases[0].Transient)
	find(t, up.Releases[0], "DaemonSet kube-system/cilium-pre-flight-check")
	_, values := up.Releases[3].Chart.Inputs()
	assert.Equal(t, "1.18", values["upgradeCompatibility"])
	assert.NotContains(t, values, "debug", "values are never reused")

	require.Len(t, p.Allow, 1, "the probe is not allowed once L2 announcements need it")
	assert.Equal(t, 0, *p.Allow[0].Step)
}

func TestCalico(t *testing.T) {
	p, err := render(t, published(t), "calico: {version: 3.29.4, with: {apiServer: false}}", "calico: 3.31.2", nil)
	require.NoError(t, err)
	assert.Equal(t, "192.168.0.0/16", p.Cluster.Kind.Networking.PodSubnet)
	release := p.Stages[1].Releases[0]
	assert.Equal(t, []string{"quay.io/tigera/operator:v1.40.2"}, release.Images())
	var waits []string
	for _, w := range release.Ready {
		waits = append(waits, strings.TrimSpace(w.Name+" "+w.Condition+w.Value))
	}
	assert.Equal(t, []string{"Degraded=False", "Progressing=False", "calico Available", "Available", "default v3.31.2"}, waits)
}

func TestCalicosSeparateChartOfCRDs(t *testing.T) {
	p, err := render(t, ".", "calico: {version: 3.32.0, with: {method: helm, chart: operator, crdChart: crds}}", "", map[string]string{
		"operator/Chart.yaml": "{apiVersion: v2, name: operator, version: 1.0.0}", "operator/templates/a.yaml": settings,
		"crds/Chart.yaml":       "{apiVersion: v2, name: crds, version: 1.0.0}",
		"crds/templates/a.yaml": "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a.b.c}}",
	})
	require.NoError(t, err)
	crds := p.Stages[0].Releases[0].Chart.CRDs
	require.Len(t, crds, 1)
	assert.Equal(t, "a.b.c", crds[0].GetName())
}

func TestCalicosFirstVersionChoosesItsCRDs(t *testing.T) {
	published := map[string]string{}
	for _, version := range []string{"3.32.1", "3.33.0"} {
		for _, name := range []string{"v1_crd_projectcalico_org", "v3_projectcalico_org", "tigera-operator", "custom-resources"} {
			published["raw.githubusercontent.com/projectcalico/calico/v"+version+"/manifests/"+name+".yaml"] =
				"{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name[:2] + "}}"
		}
	}
	for first, want := range map[string]string{
		"3.32.1": "v1", "3.33.0": "v3", "{version: 3.33.0, with: {nativeCRDs: false}}": "v1",
	} {
		p, err := render(t, ".", "calico: "+first, "calico: 3.33.0", published)
		require.NoError(t, err)
		assert.Equal(t, want, p.Stages[1].Releases[0].Objects[0].GetName(), first)
	}
}

func providers(versions ...string) map[string]string {
	files := map[string]string{}
	for _, version := range []string{"1.21.0", "1.21.1"} {
		files["github.com/cert-manager/cert-manager/releases/download/v"+version+"/cert-manager.yaml"] = settings
	}
	for _, version := range versions {
		for file, label := range map[string]string{
			"core-components": "cluster-api", "bootstrap-components": "bootstrap-kubeadm",
			"control-plane-components": "control-plane-kubeadm", "infrastructure-components-development": "infrastructure-docker",
		} {
			files["github.com/kubernetes-sigs/cluster-api/releases/download/v"+version+"/"+file+".yaml"] = fmt.Sprintf(`
apiVersion: apps/v1
kind: Deployment
metadata: {name: %s, labels: {cluster.x-k8s.io/provider: %[1]s}}
spec:
  template:
    spec:
      containers:
        - {name: manager, image: "%[1]s:v%s", args: ["--feature-gates=A=${GATE_A:=false},B=${GATE_B:=false},C=${GATE_C:=true}"]}`, label, version)
		}
	}
	return files
}

func TestClusterAPI(t *testing.T) {
	p, err := render(t, ".", "cluster-api: {version: 1.12.0, with: {providers: [docker, control-plane, bootstrap, core], vars: {GATE_A: true}, featureGates: {C: false}}}",
		"cluster-api: {version: 1.14.0, with: {image: mine}}", providers("1.12.0", "1.14.0"))
	require.NoError(t, err)
	assert.Equal(t, []string{"cert-manager", "cluster-api"}, names(p.Stages[0]))
	require.Equal(t, []string{"cert-manager", "cluster-api"}, names(p.Stages[1]), "cert-manager moves too")
	release := p.Stages[1].Releases[1]
	assert.True(t, release.Replace)
	assert.Equal(t, []string{"bootstrap-kubeadm:v1.14.0", "control-plane-kubeadm:v1.14.0", "infrastructure-docker:v1.14.0", "mine"}, release.Images())
	for i, o := range release.Objects {
		assert.Equal(t, 3-i, o.Wave, o.String())
		assert.Equal(t, []any{"--feature-gates=A=true,B=false,C=false"}, object.Maps(o.Object, "spec", "template", "spec", "containers")[0]["args"])
	}

	p, err = render(t, ".", "cert-manager: 1.21.0, cluster-api: 1.12.0", "cluster-api: 1.14.0", providers("1.12.0", "1.14.0"))
	require.NoError(t, err)
	assert.Equal(t, []string{"cluster-api"}, names(p.Stages[1]), "the scenario's own cert-manager stays")
}

const webhook = `
apiVersion: cert-manager.io/v1
kind: Certificate
metadata: {name: serving, namespace: shop}
spec: {secretName: tls, dnsNames: [hook.shop.svc]}
---
{apiVersion: cert-manager.io/v1, kind: Issuer, metadata: {name: issuer, namespace: shop}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hook, annotations: {cert-manager.io/inject-ca-from: shop/serving}}
webhooks: [{name: hook, clientConfig: {service: {namespace: shop, name: hook}}}]
`

func TestSelfSignedCertificatesVerifyAndLast(t *testing.T) {
	p, err := render(t, ".", "app: {manifests: a.yaml, certificates: self-signed}", "app: {namespace: default}", map[string]string{"a.yaml": webhook})
	require.NoError(t, err)
	release := p.Stages[0].Releases[0]
	require.Len(t, release.Objects, 2)
	decoded := func(content map[string]any, path ...string) []byte {
		text, _, _ := unstructured.NestedString(content, path...)
		data, err := base64.StdEncoding.DecodeString(text)
		require.NoError(t, err)
		return data
	}
	secret, roots := find(t, release, "Secret shop/tls"), x509.NewCertPool()
	require.True(t, roots.AppendCertsFromPEM(decoded(object.Maps(find(t, release, "ValidatingWebhookConfiguration hook"), "webhooks")[0], "clientConfig", "caBundle")))
	pair, err := tls.X509KeyPair(decoded(secret, "data", "tls.crt"), decoded(secret, "data", "tls.key"))
	require.NoError(t, err)
	_, err = pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: "hook.shop.svc"})
	require.NoError(t, err)
	assert.Equal(t, secret, find(t, p.Stages[1].Releases[0], "Secret shop/tls"))
	assert.Equal(t, "[redacted]\n", hiding.Hide(string(decoded(secret, "data", "tls.key"))))
}

func TestOwnRBACLeavesNoneOfTheChartsRoles(t *testing.T) {
	p, err := render(t, published(t), "cilium: {version: 1.18.12, rbac: role.yaml.j2, vars: {verbs: [get]}}", "", map[string]string{
		"role.yaml.j2": "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: cilium}\nrules:\n- verbs: {{ verbs | to_json }}\n",
	})
	require.NoError(t, err)
	var left []string
	for _, o := range p.Stages[0].Releases[0].Objects {
		if strings.Contains(o.GetKind(), "Role") {
			left = append(left, o.String())
		}
	}
	assert.ElementsMatch(t, []string{"ClusterRole cilium", "ClusterRoleBinding cilium"}, left)
	assert.Equal(t, []any{map[string]any{"verbs": []any{"get"}}}, find(t, p.Stages[0].Releases[0], "ClusterRole cilium")["rules"])
}

func TestRefusedComponents(t *testing.T) {
	files := providers("1.10.0", "1.12.0", "1.14.0")
	files["a.yaml"], files["needs.yaml"] = settings, "# a comment\n{apiVersion: v1, kind: ConfigMap, metadata: {name: '${NAME}'}}"
	files["stale.yaml"] = strings.Replace(webhook, "shop/serving", "shop/old", 1)
	for _, c := range [][3]string{
		{"cillium: 1.18.12", "", `s.yaml:4: component "cillium" needs helm or manifests; did you mean "cilium"?`},
		{"cilium: 1.18", "", "s.yaml:4: cilium needs a whole version"},
		{"cilium: {with: {preflight: true}}", "", "needs a version"},
		{"cilium: {version: 1.18.12, with: {prefight: true}}", "", `did you mean "preflight"?`},
		{"cilium: {version: 1.18.12, manifests: a.yaml}", "", "takes no version or with"},
		{"app: {version: 1.0.0, manifests: a.yaml}", "", "not a built-in component"},
		{"cilium: 1.18.12, calico: 3.30.3", "", "a stack has one CNI"},
		{"app: {manifests: a.yaml}", "cilium: 1.18.12", "s.yaml:5: cilium is a CNI"},
		{"cilium: 1.20.0", "cilium: 1.18.12", "rolls back by one minor version at most"},
		{"calico: {version: 3.30.3, with: {values: {a: 1}}}", "", "takes no chart or values"},
		{"cluster-api: 1.14.0", "cluster-api: 1.12.0", "it goes up"},
		{"cluster-api: 1.10.0", "cluster-api: 1.14.0", "three minor versions at most"},
		{"cluster-api: 1.14.0, cert-manager: 1.21.1", "", "needs cert-manager, which must come before it"},
		{"cluster-api: {version: 1.14.0, with: {featureGates: {Z: true}}}", "", "has the feature gate Z"},
		{"app: {manifests: needs.yaml, substitute: true}", "", `needs.yaml:2: variable "NAME" is undefined`},
		{"app: {manifests: stale.yaml, certificates: self-signed}", "", "Certificate shop/old, which no component has"},
	} {
		_, err := render(t, ".", c[0], c[1], files)
		assert.ErrorContains(t, err, c[2])
	}
}

func TestAComponentWithManifestsIsTheUsersOwnWhateverItsName(t *testing.T) {
	p, err := render(t, ".", "cilium: {manifests: a.yaml}", "", map[string]string{"a.yaml": settings})
	require.NoError(t, err)
	assert.False(t, p.CheckNetwork || p.Cluster.Kind.Networking.DisableDefaultCNI)
	assert.Len(t, p.Stages[0].Releases[0].Objects, 1)
}
