package gitops_test

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// files holds texts by their paths. An empty one is deleted.
type files map[string]string

func (f files) write(t testing.TB) {
	t.Helper()
	for name, text := range f {
		require.NoError(t, os.MkdirAll(filepath.Dir(name), 0o700))
		require.NoError(t, os.WriteFile(name, []byte(text), 0o600))
		if text == "" {
			require.NoError(t, os.Remove(name))
		}
	}
}

func git(t testing.TB, args ...string) string {
	t.Helper()
	args = append([]string{"-c", "user.name=test", "-c", "user.email=test@example.test", "-c", "commit.gpgSign=false"}, args...)
	output, err := exec.CommandContext(t.Context(), "git", args...).CombinedOutput()
	require.NoError(t, err, string(output))
	return string(output)
}

// repository makes the working folder a Git repository whose one commit has these files.
func repository(t testing.TB, committed ...files) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("REHEARSE_CACHE", t.TempDir())
	t.Setenv("REHEARSE_CONFIG", "")
	git(t, "init", "--quiet", "--initial-branch=main")
	commit(t, committed...)
}

func commit(t testing.TB, committed ...files) {
	t.Helper()
	for _, f := range committed {
		f.write(t)
	}
	git(t, "add", "--all")
	git(t, "commit", "--quiet", "--allow-empty", "--message=test")
}

func replace(t testing.TB, file, old, next string) {
	t.Helper()
	text, err := os.ReadFile(file)
	require.NoError(t, err)
	require.Contains(t, string(text), old)
	files{file: strings.Replace(string(text), old, next, 1)}.write(t)
}

// load has an empty mirror by default, so that nothing is downloaded.
func load(t testing.TB, path string, options suite.LoadOptions, only ...string) (*suite.Scenario, error) {
	options.Mirror = cmp.Or(options.Mirror, t.TempDir())
	return suite.One(t.Context(), path, options, only)
}

func loaded(t testing.TB, path string, options suite.LoadOptions, only ...string) *suite.Scenario {
	t.Helper()
	s, err := load(t, path, options, only...)
	require.NoError(t, err)
	return s
}

var (
	sinceHead = suite.LoadOptions{Base: "HEAD"}
	asItIs    = suite.LoadOptions{AllowTree: true}
)

func names(stage plan.Stage) (all []string) {
	for _, release := range stage.Releases {
		all = append(all, release.Name)
	}
	return all
}

func release(t testing.TB, stage plan.Stage, name string) *source.Release {
	t.Helper()
	require.Contains(t, names(stage), name)
	return stage.Releases[slices.Index(names(stage), name)]
}

func objects(release *source.Release) (all []string) {
	for _, o := range release.All() {
		all = append(all, o.GetKind()+" "+o.GetName())
	}
	return all
}

func rendered(t testing.TB, release *source.Release) string {
	t.Helper()
	text, err := object.Marshal(release.All())
	require.NoError(t, err)
	return text.String()
}

func said(s *suite.Scenario) string { return strings.Join(s.Warnings, "\n") }

func documents(texts ...string) string { return strings.Join(texts, "\n---\n") + "\n" }

func manifest(apiVersion, kind, namespace, name, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s, namespace: %q}\n%s", apiVersion, kind, name, namespace, rest)
}

func annotated(text, annotations string) string {
	return strings.Replace(text, "metadata: {", "metadata: {annotations: {"+annotations+"}, ", 1)
}

func configMap(namespace, name, data string) string {
	return manifest("v1", "ConfigMap", namespace, name, "data: {"+data+"}")
}

func deployment(namespace, name, image string) string {
	return manifest("apps/v1", "Deployment", namespace, name, fmt.Sprintf(`spec:
  replicas: 2
  selector: {matchLabels: {app: %s}}
  template: {metadata: {labels: {app: %[1]s}}, spec: {containers: [{name: main, image: "%s"}]}}`, name, image))
}

func crd(kind string) string {
	plural := strings.ToLower(kind) + "s"
	return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "", plural+".example.test", fmt.Sprintf(`spec:
  group: example.test
  scope: Namespaced
  names: {kind: %s, plural: %s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`,
		kind, plural))
}

// chart runs app:TAG, and keeps its other values in a ConfigMap.
func chart(dir string) files {
	return files{
		dir + "/Chart.yaml":  "apiVersion: v2\nname: " + filepath.Base(dir) + "\nversion: 1.0.0\n",
		dir + "/values.yaml": "tag: 1\n",
		dir + "/templates/all.yaml": documents(
			deployment("", "{{ .Release.Name }}", "app:{{ .Values.tag }}"),
			configMap("", "{{ .Release.Name }}", `values: {{ omit .Values "tag" | toJson | squote }}`),
		),
	}
}

const ownSource = "sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}"

func kustomization(name, path, fields string) string {
	spec := fmt.Sprintf("spec: {path: %s, %s, %s}", path, ownSource, fields)
	return manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "flux-system", name, spec)
}

// helmRelease is in the namespace of its name.
func helmRelease(name, chart, fields string) string {
	spec := fmt.Sprintf("spec: {chart: {spec: {chart: %s, %s}}, %s}", chart, ownSource, fields)
	return manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", name, name, spec)
}

const ownURL = "repoURL: https://git.example.test/fleet.git"

// application installs into the namespace of its name.
func application(name, fields string) string {
	spec := fmt.Sprintf("spec: {destination: {name: in-cluster, namespace: %s}, %s}", name, fields)
	return manifest("argoproj.io/v1alpha1", "Application", "argocd", name, spec)
}

// fleet has an operator, objects of its kind, and two applications.
func fleet(t testing.TB) {
	repository(t, chart("charts/app"), chart("charts/operator"), files{
		"charts/operator/crds/widgets.yaml": crd("Widget"),
		"cluster/all.yaml": documents(
			kustomization("apps", "./apps", "prune: true, dependsOn: [{name: infra}]"),
			kustomization("configs", "./configs", "prune: true"),
			kustomization("infra", "./infra", "prune: true"),
		),
		"infra/operator.yaml": documents(manifest("v1", "Namespace", "", "operator", ""), helmRelease("operator", "charts/operator", "values: {tag: 1}")),
		"configs/all.yaml":    documents(manifest("example.test/v1", "Widget", "tools", "first", "spec: {size: 1}"), configMap("other", "unrelated", "a: b")),
		"apps/shop.yaml":      helmRelease("shop", "charts/app", "values: {tag: 1}"),
		"apps/blog.yaml":      helmRelease("blog", "charts/app", "values: {tag: 1}"),
	})
}
