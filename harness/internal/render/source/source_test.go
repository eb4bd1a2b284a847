package source

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	fakeregistry "github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/registry"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

const widgetChart = "../../../../fixtures/charts/widget"

func configMap(name string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s}\n", name)
}

func names(objects []object.Object) (list []string) {
	for _, o := range objects {
		list = append(list, o.GetName())
	}
	return list
}

func write(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func renderer(t *testing.T) *Renderer {
	return &Renderer{Fetcher: &Fetcher{Cache: t.TempDir(), Warn: func(string) {}, firstRetry: time.Millisecond}}
}

func texts(values ...string) (list []scenario.Text) {
	for _, value := range values {
		list = append(list, scenario.Text{Pos: input.Pos{File: "s.yaml", Line: 7}, Value: value})
	}
	return list
}

func TestParseTakesEveryUsualForm(t *testing.T) {
	plain := configMap("a") + "---\n" + configMap("b")
	object := `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "%s"}}`
	a, b := fmt.Sprintf(object, "a"), fmt.Sprintf(object, "b")
	for name, text := range map[string]string{
		"plain": plain, "CRLF and BOM": "\ufeff" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"CR": strings.ReplaceAll(plain, "\n", "\r"), "empty documents": "---\n# none\n---\n" + plain + "--- # end\n", "document ends": configMap("a") + "...\n" + configMap("b"),
		"List": "kind: List\napiVersion: v1\nitems: [" + a + "," + b + "]", "JSON stream": a + "\n" + b, "JSON array": "[" + a + ",\n\t" + b + "]",
		"on the separator's line": "--- " + a + "\n--- " + b,
	} {
		objects, err := Parse("m.yaml", []byte(text))
		require.NoError(t, err, name)
		assert.Equal(t, []string{"a", "b"}, names(objects), name)
	}
	_, err := Parse("m.json", []byte(a+"\n"+b[:20]))
	assert.Error(t, err, "a stream that is cut short loses no object in silence")
}

func TestManifestProblemsNameTheirLines(t *testing.T) {
	t.Chdir(write(t, map[string]string{
		"syntax.yaml": configMap("a") + "---\n\nkind: ConfigMap\ndata: a: b\n---\nname: no kind\n",
		"fields.yaml": configMap("a") + "dta: {}\n---\n" + strings.Replace(configMap("b"), "ConfigMap", "Configmap", 1),
		"empty.yaml":  "# nothing\n",
	}))
	r := renderer(t)
	r.Component(t.Context(), scenario.Component{Manifests: texts("syntax.yaml", "fields.yaml", "empty.yaml", "feilds.yaml")}, Target{})
	assert.EqualError(t, r.Problems.Err(), `fields.yaml:1: ConfigMap a: unknown field "dta"
fields.yaml:6: v1 has no kind "Configmap"; did you mean "ConfigMap"?
s.yaml:7: empty.yaml holds no Kubernetes object
s.yaml:7: feilds.yaml: no such file or folder; did you mean "fields.yaml"?
syntax.yaml:7: mapping values are not allowed in this context
syntax.yaml:9: not a Kubernetes object: it needs apiVersion and kind`)
}

func TestFoldersKustomizationsAndOverlays(t *testing.T) {
	t.Chdir(write(t, map[string]string{
		"my app/a.yaml": configMap("a"), "my app/README.md": "text", "my app/.a.yaml": "[", "my app/deep/b.YML": configMap("b"),
		"my app/k/kustomization.yaml": "namePrefix: k-\nresources: [c.yaml]", "my app/k/c.yaml": configMap("c"),
		"fix.yaml": configMap("a") + "data: {fixed: 'yes'}",
	}))
	r := renderer(t)
	objects := r.Manifests(t.Context(), texts("my app", "fix.yaml"), Inputs{})
	require.NoError(t, r.Problems.Err())
	assert.Equal(t, []string{"a", "b", "k-c"}, names(objects))
	assert.Equal(t, "fix.yaml", objects[0].From.File)
}

func TestDownloads(t *testing.T) {
	body, requests := "one", 0
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch requests++; r.URL.Path {
		case "/missing":
			w.WriteHeader(http.StatusNotFound)
		case "/short":
			w.Header().Set("Content-Length", "100")
		}
		_, _ = io.WriteString(w, body)
	}))
	defer server.Close()
	cache, warnings := t.TempDir(), ""
	read := func(path string) (string, error) {
		f := Fetcher{Cache: cache, Warn: func(message string) { warnings += message }, firstRetry: time.Millisecond}
		data, err := f.Read(t.Context(), strings.Replace(server.URL, "//", "//me:hunter22@", 1)+path)
		return string(data), err
	}
	mustRead := func(path string) string {
		text, err := read(path)
		require.NoError(t, err)
		return text
	}
	mustRead("/v1.2.3/m.yaml")
	mustRead("/main/m.yaml")
	body = "two"
	assert.Equal(t, "one", mustRead("/v1.2.3/m.yaml"), "a release is downloaded once")
	assert.Equal(t, "two", mustRead("/main/m.yaml"), "a branch is downloaded again")
	assert.Equal(t, 3, requests)

	_, err := read("/missing")
	assert.NotErrorAs(t, err, new(UnreachableError), "a wrong URL is bad input")
	_, err = read("/short?token=hunter22")
	require.ErrorAs(t, err, new(UnreachableError))
	assert.NotContains(t, err.Error(), "hunter22")

	server.Close()
	assert.Equal(t, "two", mustRead("/main/m.yaml"))
	assert.Contains(t, warnings, "using a cached copy")
}

func TestAStalledDownloadEndsWithItsContext(t *testing.T) {
	t.Setenv("HELM_CONFIG_HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	for _, scheme := range []string{"http", "oci"} {
		ctx, giveUp := context.WithCancel(t.Context())
		server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			giveUp()
			<-r.Context().Done()
		}))
		f := Fetcher{Cache: t.TempDir()}
		_, err := f.findChart(ctx, &scenario.Helm{Chart: texts(strings.Replace(server.URL, "http", scheme, 1) + "/widget")[0], Version: "1.0.0", PlainHTTP: true})
		assert.ErrorAs(t, err, new(UnreachableError), scheme)
		assert.ErrorContains(t, err, "context canceled", scheme)
		server.Close()
	}
}

func TestMirrorServesOnlyItsOwnFiles(t *testing.T) {
	dir := write(t, map[string]string{"mirror/example.test/a/m.yaml": "inside", "outside.yaml": "outside"})
	f := Fetcher{Mirror: filepath.Join(dir, "mirror")}
	data, err := f.Read(t.Context(), "https://example.test/a/m.yaml")
	require.NoError(t, err)
	assert.Equal(t, "inside", string(data))
	_, err = f.Read(t.Context(), "https://example.test/../../outside.yaml")
	assert.ErrorContains(t, err, "is not in the mirror")
}

func TestChartsFromEverySource(t *testing.T) {
	t.Setenv("HELM_CONFIG_HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	chart, err := loader.LoadDir(widgetChart)
	require.NoError(t, err)
	dir := write(t, map[string]string{
		"index.yaml": "entries: {widget: [{name: widget, version: 0.9.0, urls: [absent.tgz]}, {name: widget, version: 1.0.0, urls: [widget-1.0.0.tgz]}]}",
		"a.yaml":     "replicas: 5\ntag: a\nargs: [a]", "b.yaml": "tag: b",
	})
	archive, err := chartutil.Save(chart, dir)
	require.NoError(t, err)
	repository := httptest.NewServer(http.FileServer(http.Dir(dir)))
	defer repository.Close()
	oci := httptest.NewServer(fakeregistry.New(fakeregistry.Logger(log.New(io.Discard, "", 0))))
	defer oci.Close()
	reference := strings.TrimPrefix(oci.URL, "http://") + "/charts/widget"
	client, err := registry.NewClient(registry.ClientOptPlainHTTP())
	require.NoError(t, err)
	data, err := os.ReadFile(archive)
	require.NoError(t, err)
	_, err = client.Push(data, reference+":1.0.0")
	require.NoError(t, err)

	render := func(h scenario.Helm, chart string) (*Release, error) {
		h.Chart, h.Values = texts(chart)[0], scenario.Values{"args": []any{"inline"}}
		h.ValuesFiles = texts(filepath.Join(dir, "a.yaml"), repository.URL+"/b.yaml")
		r := renderer(t)
		release := r.Component(t.Context(), scenario.Component{Name: "w", Helm: &h}, Target{Kubernetes: "v1.31.0"})
		require.Empty(t, r.Unreachable)
		return release, r.Problems.Err()
	}
	for chart, h := range map[string]scenario.Helm{
		widgetChart: {}, archive: {}, repository.URL + "/widget-1.0.0.tgz": {},
		"widget": {Repo: repository.URL, Version: "^1"}, "oci://" + reference: {Version: "1.0.0", PlainHTTP: true},
	} {
		release, err := render(h, chart)
		require.NoError(t, err, chart)
		text, err := object.Marshal(release.Objects)
		require.NoError(t, err)
		for _, want := range []string{"replicas: 5", "widget:b", "- inline"} {
			assert.Contains(t, text.String(), want, chart)
		}
	}
	_, err = render(scenario.Helm{Repo: repository.URL}, "wigdet")
	assert.ErrorContains(t, err, `did you mean "widget"?`)
	_, err = render(scenario.Helm{Repo: repository.URL, Version: "3.0.0"}, "widget")
	assert.ErrorContains(t, err, "the newest is 1.0.0")
	_, err = render(scenario.Helm{Version: "3.0.0", PlainHTTP: true}, "oci://"+reference)
	assert.ErrorContains(t, err, "has no version 3.0.0")
}

func TestSkipCRDs(t *testing.T) {
	for skip, want := range map[bool][]string{false: {"gadgets.rehearse.test"}, true: nil} {
		h := scenario.Helm{Chart: texts("../../../../fixtures/charts/gadgets-2")[0], SkipCRDs: skip}
		release := renderer(t).Component(t.Context(), scenario.Component{Name: "g", Helm: &h}, Target{Kubernetes: "v1.31.0"})
		assert.Equal(t, want, names(release.Chart.CRDs))
	}
}

func TestImageRewrites(t *testing.T) {
	digest := "@sha256:" + strings.Repeat("a", 64)
	rewrites := map[string]string{"docker.io/calico/node": "localhost:5000/node", "calico/node:v2": "special:dev"}
	for image, want := range map[string]string{
		"calico/node:v1": "localhost:5000/node:v1", "calico/node:v1" + digest: "localhost:5000/node:v1",
		"calico/node:v2": "special:dev", "quay.io/calico/node:v1": "quay.io/calico/node:v1", "calico/node-x:v1": "calico/node-x:v1",
	} {
		objects, err := Parse("", fmt.Appendf(nil, "{apiVersion: a/v1, kind: A, metadata: {name: a}, spec: {deep: {initContainers: [{image: %q}]}}}", image))
		require.NoError(t, err)
		objects, err = Edits{images: rewrites}.Each(objects)
		require.NoError(t, err)
		assert.Equal(t, []string{want}, Images(objects), image)
	}
}

func TestAPatchMustMatch(t *testing.T) {
	t.Chdir(write(t, map[string]string{"m.yaml": configMap("settings")}))
	r := renderer(t)
	r.Component(t.Context(), scenario.Component{Manifests: texts("m.yaml"), Settings: scenario.Settings{
		Patches: []scenario.Patch{{Kind: "ConfigMap", Name: "setings", Remove: true}},
	}}, Target{})
	assert.ErrorContains(t, r.Problems.Err(), `did you mean "ConfigMap settings"?`)
}
