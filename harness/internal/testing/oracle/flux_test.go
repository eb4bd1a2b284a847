package oracle

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	fakeregistry "github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/registry"
)

const (
	declared  = "cluster/app.yaml"
	template  = "chart/templates/a.yaml"
	sourceRef = "sourceRef: {kind: GitRepository, name: repository}"
)

func kustomization(name, spec string) string {
	return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", name+", namespace: NS",
		"spec: {interval: 1h, path: ./app, targetNamespace: NS, "+sourceRef+", "+spec+"}")
}

// synced is a Kustomization of some objects.
func synced(spec, objects string) files {
	return files{declared: kustomization("app", spec), "app/a.yaml": objects, "cluster/root.yaml": configMap("root, namespace: NS", "")}
}

// helmRelease does not wait, since no pod starts and no claim is bound. The spec may go on with each action's options.
func helmRelease(spec string) string {
	for _, action := range []string{"install", "upgrade"} {
		if !strings.Contains(spec, action+": {") {
			spec += ", " + action + ": {}"
		}
		spec = strings.Replace(spec, action+": {", action+": {disableWait: true, ", 1)
	}
	if !strings.Contains(spec, "chartRef") {
		spec += ", chart: {spec: {chart: ./chart, reconcileStrategy: Revision, " + sourceRef + "}}"
	}
	return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "app, namespace: NS", "spec: {interval: 1h, "+strings.TrimPrefix(spec, ", ")+"}")
}

// released is a HelmRelease of a chart with one template.
func released(spec, objects string) files {
	return chartOf(objects).with(declared, helmRelease(spec), "cluster/root.yaml", configMap("root, namespace: NS", ""))
}

func fluxChanges() []change {
	return slices.Concat(
		methodChanges(func(objects string) files { return released("", objects) }),
		kustomizationChanges(), variableChanges(), releaseChanges(), valuesChanges(), ociChanges(),
	)
}

func kustomizationChanges() []change {
	const prune = "prune: true"
	one, two := configMap("app", "a: one"), configMap("app", "a: two")
	marked := func(name, setting string) string {
		return name + ", annotations: {kustomize.toolkit.fluxcd.io/" + setting + "}"
	}
	withClaim, newSelector := synced(prune, one+claim("data")), deployment("app", "app: one", "app: two")
	withImages := func(own, given string) files {
		return synced(prune+", images: [{name: example.test/app, "+given+"}]", deployment("app")).
			with("app/kustomization.yaml", "{resources: [a.yaml], images: [{name: example.test/app, "+own+"}]}")
	}
	digest := "digest: 'sha256:" + strings.Repeat("0", 64) + "'"
	return []change{
		{name: "an object changes", old: synced(prune, one), new: synced(prune, two)},
		{name: "pruned", old: withClaim, new: synced(prune, one)},
		{name: "not pruned", old: synced("prune: false", one+claim("data")), new: synced("prune: false", two)},
		{name: "prune disabled", old: synced(prune, one+claim(marked("data", "prune: disabled"))), new: synced(prune, two)},
		{name: "a CRD is pruned", old: synced(prune, one+crd("a")), new: synced(prune, one)},
		{name: "the Kustomization is deleted", old: withClaim, new: withClaim.with(declared, "")},
		{
			name: "the Kustomization orphans",
			old:  synced(prune+", deletionPolicy: Orphan", claim("data")), new: withClaim.with(declared, "", "app/a.yaml", claim("data")),
		},
		{name: "an immutable field", old: synced(prune, deployment("app")), new: synced(prune, newSelector)},
		{name: "forced", old: synced(prune+", force: true", deployment("app")), new: synced(prune+", force: true", newSelector)},
		{
			name: "one object is forced", old: synced(prune, deployment("app")),
			new: synced(prune, deployment(marked("app", "force: enabled"), "app: one", "app: two")),
		},
		{name: "a binding's role", old: synced(prune, binding("view")), new: synced(prune, binding("edit"))},
		{name: "if not present", old: synced(prune, one), new: synced(prune, configMap(marked("app", "ssa: IfNotPresent"), "a: two"))},
		{name: "ignored from now on", old: synced(prune, one), new: synced(prune, configMap(marked("app", "ssa: Ignore"), "a: two"))},
		{
			name: "reconciling is disabled", old: synced(prune, one),
			new: synced(prune, configMap(marked("app", "reconcile: disabled"), "a: two")+configMap(marked("new", "reconcile: disabled"), "")),
		},
		{name: "a prefix", old: withClaim, new: synced(prune+", namePrefix: new-", one+claim("data"))},
		{name: "common labels", old: synced(prune, one), new: synced(prune+", commonMetadata: {labels: {team: a}}", one)},
		{
			name: "a patch", old: synced(prune, one),
			new: synced(prune+`, patches: [{target: {kind: ConfigMap}, patch: '[{"op": "add", "path": "/data/b", "value": "c"}]'}]`, one),
		},
		{name: "images are merged", old: withImages("newTag: '2'", "newName: mirror.test/app"), new: withImages("newTag: '3'", "newName: mirror.test/app")},
		{name: "a tag replaces a digest", old: withImages(digest, "newName: mirror.test/app"), new: withImages(digest, "newTag: '3'")},
		{name: "a key twice in a file", old: synced(prune, one), new: synced(prune, configMap("app", "a: one, a: two"))},
		{name: "a misspelt field", old: synced(prune, one), new: synced(prune+", namePrefx: new-", one)},
	}
}

func variableChanges() (changes []change) {
	add := func(name, postBuild, data string) {
		spec := "prune: true, postBuild: {" + postBuild + "}"
		changes = append(changes, change{name: name, old: synced(spec, configMap("app", "a: b")), new: synced(spec, configMap("app", data))})
	}
	const set = "substitute: {REGION: north, EMPTY: ''}"
	add("variables", set, `a: "${REGION}", b: "${ZONE:=one}", c: "x${EMPTY}", d: "$${HOME} $HOME"`)
	add("an undefined variable", set, `a: "x${ZONE}"`)
	add("an undefined variable in upper case", set, `a: "x${ZONE^^}"`)
	add("no variables", "", `a: "${ZONE:=one}"`)
	add("always substituted", "substituteStrategy: Always", `a: "${ZONE:=one}"`)
	return changes
}

// Where a change is to the chart, the HelmRelease's options for that are in the old revision too. Flux may see the new
// chart before it sees the new HelmRelease.
func releaseChanges() []change {
	one, two := configMap("app", "a: one"), configMap("app", "a: two")
	data := released("", claim("data"))
	const renamed = "{apiVersion: v2, name: other, version: 1.0.0}"
	inPlace := released("upgrade: {chartNameChangeStrategy: InPlaceUpdate}", claim("data"))
	hook := configMap("hook, annotations: {helm.sh/hook: 'pre-install,pre-upgrade'}", "a: one")
	const patched = `postRenderers: [{kustomize: {patches: [{target: {name: hook}, patch: '[{"op": "add", "path": "/data/b", "value": "c"}]'}]}}]`
	envTwice := deployment("app", "name: main,", "name: main, env: [{name: A, value: a}, {name: A, value: b}],")
	const clientSide = "install: {serverSideApply: false}"
	const moves, replaces = clientSide + ", upgrade: {serverSideApply: enabled}", "upgrade: {crds: CreateReplace}"
	placed := claim("data, namespace: {{ .Release.Namespace }}")
	withCRD := func(spec, description string) files {
		return released(spec, configMap("app", "a: "+description)).with("chart/crds/a.yaml", crd(description)+configMap("stray", ""))
	}
	return []change{
		{name: "the chart is renamed", old: data, new: data.with(chartFile, renamed)},
		{name: "the chart is renamed in place", old: inPlace, new: inPlace.with(chartFile, renamed)},
		{name: "the storage namespace", old: data, new: released("storageNamespace: NS-other", claim("data"))},
		{name: "the release is renamed", old: data, new: released("releaseName: other", claim("data"))},
		{name: "the target namespace", old: released("", placed), new: released("targetNamespace: NS-other", placed)},
		{name: "the HelmRelease is deleted", old: data, new: data.with(declared, "")},
		{name: "a hook is post-rendered", old: released("", one+hook), new: released(patched, one+hook)},
		{name: "a hook is not post-rendered", old: released("", one+hook), new: released(patched+", postRenderStrategy: nohooks", one+hook)},
		{name: "no hooks", old: released("upgrade: {disableHooks: true}", one), new: released("upgrade: {disableHooks: true}", two+hook)},
		{name: "installed client-side", old: released(clientSide, deployment("app")), new: released(clientSide, envTwice)},
		{
			name: "moved to server-side", old: released(moves, deployment("app")), new: released(moves, envTwice),
		},
		{name: "CRDs stay", old: withCRD("", "one"), new: withCRD("", "two")},
		{name: "CRDs are replaced", old: withCRD(replaces, "one"), new: withCRD(replaces, "two")},
		{name: "the commit is in the version", old: released("", one), new: released("", configMap(`app, labels: {version: "{{ .Chart.Version }}"}`, ""))},
		{name: "a key twice", old: released("", one), new: released("", configMap("app", "a: one, a: two"))},
		{name: "a misspelt field of a release", old: released("", one), new: released("valueFrom: []", one)},
	}
}

func valuesChanges() []change {
	printsValues := configMap("app", "values: {{ toJson .Values | quote }}")
	of := func(spec string) files {
		return released(spec, printsValues).with("chart/values.yaml", "{a: default, b: default}", "chart/prod.yaml", "{a: prod}",
			"cluster/values.yaml", configMap("values, namespace: NS", `values.yaml: "{a: listed, c: listed}", text: "x,y"`+", word: target"))
	}
	from := func(entry string) string { return "valuesFrom: [{kind: ConfigMap, name: values, " + entry + "}]" }
	valuesFiles := of("").with(declared, strings.Replace(helmRelease(""), "./chart,", "./chart, valuesFiles: [chart/prod.yaml],", 1))
	const schema, unchecked = `{"properties": {"a": {"type": "string"}}}`, "upgrade: {disableSchemaValidation: true}"
	withSchema := func(spec string) files { return of(spec).with("chart/values.schema.json", schema) }
	return []change{
		{name: "values are reset", old: of("values: {c: old}"), new: of("values: {d: new}")},
		{
			name: "values are preserved", old: of("values: {c: old}, upgrade: {preserveValues: true}"),
			new: of("values: {d: new}, upgrade: {preserveValues: true}").with("chart/values.yaml", "{a: changed, e: added}"),
		},
		{name: "valuesFiles replace the defaults", old: of(""), new: valuesFiles},
		{name: "values win over valuesFrom", old: of(""), new: of(from("") + ", values: {a: inline}")},
		{name: "a target path", old: of(""), new: of(from("valuesKey: word, targetPath: m.a") + ", values: {m: {a: inline}}")},
		{name: "a target path at the top", old: of(""), new: of(from("valuesKey: word, targetPath: a") + ", values: {a: inline}")},
		{name: "a literal", old: of(""), new: of(from("valuesKey: text, targetPath: a, literal: true"))},
		{name: "values that the schema refuses", old: withSchema(""), new: withSchema("values: {a: 1}")},
		{name: "the schema is not checked", old: withSchema(""), new: withSchema(unchecked + ", values: {a: 1}")},
	}
}

func ociChanges() []change {
	of := func(ref string) files {
		return files{declared: helmRelease("chartRef: {kind: OCIRepository, name: app}") +
			manifest("source.toolkit.fluxcd.io/v1", "OCIRepository", "app, namespace: NS", `spec:
  interval: 1h
  url: oci://REGISTRY/app
  insecure: true
  layerSelector: {mediaType: `+registry.ChartLayerMediaType+`, operation: copy}
  `+ref)}
	}
	first := of("ref: {tag: 1.0.0}")
	return []change{
		{name: "a tag in a registry", old: first, new: of("ref: {tag: 1.1.0}")},
		{name: "no tag", old: first, new: of("")},
		{name: "a filtered range", old: first, new: of(`ref: {semver: ">=1.0.0", semverFilter: "^1"}`)},
	}
}

// pushCharts starts a registry with the chart app, and gives its address. The tag latest is not the newest version.
func pushCharts(t *testing.T) string {
	server := httptest.NewServer(fakeregistry.New(fakeregistry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	client, err := registry.NewClient(registry.ClientOptPlainHTTP(), registry.ClientOptCredentialsFile(filepath.Join(t.TempDir(), "none")))
	require.NoError(t, err)
	text := configMap("app", `version: "{{ (semver .Chart.Version).Major }}.{{ (semver .Chart.Version).Minor }}", `+
		`added: "{{ len (semver .Chart.Version).Metadata }}"`)
	for tag, version := range map[string]string{"1.0.0": "1.0.0", "1.1.0": "1.1.0", "2.0.0": "2.0.0", "latest": "1.5.0"} {
		file, err := chartutil.Save(&chart.Chart{
			Metadata:  &chart.Metadata{APIVersion: "v2", Name: "app", Version: version},
			Templates: []*common.File{{Name: "templates/a.yaml", Data: []byte(text)}},
		}, t.TempDir())
		require.NoError(t, err)
		archive, err := os.ReadFile(file)
		require.NoError(t, err)
		_, err = client.Push(archive, fmt.Sprintf("%s/app:%s", server.Listener.Addr(), tag), registry.PushOptStrictMode(false))
		require.NoError(t, err)
	}
	return server.Listener.Addr().String()
}
