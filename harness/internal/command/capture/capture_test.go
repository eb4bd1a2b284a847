package capture

import (
	"encoding/base64"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"
	"helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/version"
	fakediscovery "k8s.io/client-go/discovery/fake"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

type live struct {
	*fake.Clientset
	t *testing.T
}

func newLive(t *testing.T, objects ...runtime.Object) live {
	client := fake.NewClientset(objects...)
	discovery, ok := client.Discovery().(*fakediscovery.FakeDiscovery)
	require.True(t, ok)
	discovery.FakedServerVersion = &version.Info{GitVersion: "v1.31.7-eks-4096722"}
	return live{client, t}
}

// render gives the release that Helm would store.
func (l live) render(name, values string, files map[string]string) *release.Release {
	buffered := []*loader.BufferedFile{{Name: "Chart.yaml", Data: []byte("{apiVersion: v2, name: app, version: 1.2.0}")}}
	for file, text := range files {
		buffered = append(buffered, &loader.BufferedFile{Name: file, Data: []byte(text)})
	}
	chart, err := loader.LoadFiles(buffered)
	require.NoError(l.t, err)
	config, err := chartutil.ReadValues([]byte(values))
	require.NoError(l.t, err)
	install := action.NewInstall(&action.Configuration{Log: l.t.Logf})
	install.ClientOnly, install.DryRun = true, true
	install.Namespace, install.ReleaseName, _ = strings.Cut(name, "/")
	r, err := install.Run(chart, config)
	require.NoError(l.t, err)
	r.Info.Status = release.StatusDeployed
	return r
}

func (l live) store(r *release.Release) {
	require.NoError(l.t, storage.Init(driver.NewSecrets(l.CoreV1().Secrets(r.Namespace))).Create(r))
}

func (l live) draft() *Draft {
	l.ClearActions()
	cluster, err := Read(l.t.Context(), l)
	require.NoError(l.t, err)
	for _, call := range l.Actions() {
		assert.Contains(l.t, []string{"get", "list"}, call.GetVerb())
	}
	draft, err := cluster.Draft()
	require.NoError(l.t, err)
	return draft
}

func planOf(t *testing.T, d *Draft, set map[string]string) (*plan.Plan, error) {
	dir := t.TempDir()
	require.NoError(t, d.Write(dir))
	read, err := scenario.Load([]string{filepath.Join(dir, ScenarioFile)}, set, nil)
	if err != nil {
		return nil, err
	}
	return plan.Build(t.Context(), plan.Input{Scenario: read[0]}, plan.Machine{Fetcher: &source.Fetcher{}})
}

func assertLacks(t *testing.T, d *Draft, secrets ...string) {
	for name, data := range d.Files {
		for _, secret := range secrets {
			assert.NotContains(t, string(data), secret, name)
			assert.NotContains(t, string(data), base64.StdEncoding.EncodeToString([]byte(secret)), name)
		}
	}
}

const showValues = "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {values: {{ toJson .Values | quote }} }}"

func TestTheScenarioRendersWhatTheClusterRuns(t *testing.T) {
	l := newLive(t)
	r := l.render("shop/web", `{
		tag: "1.10", answer: "no", big: 10000000, ratio: 0.5, gone: null, empty: "", list: [a, {b: true}],
		script: "echo ${HOME} $${x}\n  indented\n\n", lines: "one\n\ntwo\n", "a: b": "#c"}`,
		map[string]string{"values.yaml": "{gone: here, kept: 1}", "templates/app.yaml": showValues})
	l.store(r)
	d := l.draft()
	assert.Equal(t, "1.31", d.Kubernetes)
	assert.Empty(t, d.FillIn)
	assert.Empty(t, d.Notes)

	p, err := planOf(t, d, nil)
	require.NoError(t, err)
	want, err := source.Parse("", []byte(r.Manifest))
	require.NoError(t, err)
	got := p.Stages[0].Releases[0]
	assert.Equal(t, want[0].Object, got.Objects[0].Object)
	assert.Equal(t, []string{"shop", "web", "1.2.0"}, []string{got.Namespace, got.Chart.Release, got.Chart.Version})
}

func TestSecretsBecomeVariables(t *testing.T) {
	l := newLive(t)
	l.store(l.render("db/db", `{auth: {password: hunter22}, greeting: open-sesame}`, map[string]string{
		"values.yaml":        "{auth: {password: changeme, apiToken: from-the-chart}}",
		"templates/app.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: {{ .Values.greeting }} }}",
	}))
	l.store(l.render("shop/web", `{
		url: "postgres://web:hunter22@db.db/shop", pin: 987654, env: [{name: API_TOKEN, value: tok-en-value}],
		config: "user: a\npassword: in-a-file\n"}`, map[string]string{"templates/app.yaml": showValues}))
	d := l.draft()
	assertLacks(t, d, "hunter22", "open-sesame", "changeme", "from-the-chart", "987654", "tok-en-value", "in-a-file")
	assert.Contains(t, string(d.Files[ScenarioFile]), `"postgres://web:${db_auth_password}@db.db/shop"`, "one secret has one variable")

	_, err := planOf(t, d, nil)
	require.NoError(t, err, "the stand-ins will do")
	p, err := planOf(t, d, map[string]string{"db_auth_password": "real", "web_pin": "0123"})
	require.NoError(t, err)
	_, values := p.Stages[0].Releases[1].Chart.Inputs()
	assert.Equal(t, "postgres://web:real@db.db/shop", values["url"])
	assert.Equal(t, "0123", values["pin"])
}

func TestAChartThatCannotBeWrittenMustBeFilledIn(t *testing.T) {
	for why, files := range map[string]map[string]string{
		"subcharts (redis)": {
			"charts/redis/Chart.yaml":         "{apiVersion: v2, name: redis, version: 1.0.0}",
			"charts/redis/templates/app.yaml": showValues,
		},
		"templates/app.yaml may hold a secret": {
			"templates/app.yaml": "{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {a: hunter22}}",
		},
		"outside the chart's folder": {"../../x": "text"},
	} {
		l := newLive(t)
		l.store(l.render("shop/web", "{}", files))
		d := l.draft()
		require.Len(t, d.FillIn, 1)
		assert.Contains(t, d.FillIn[0], why)
		assert.Len(t, d.Files, 1)
		_, err := planOf(t, d, nil)
		assert.ErrorContains(t, err, `variable "web_repo" has no value`)
	}
}

func TestAReleaseFollowsThoseThatDefineItsKinds(t *testing.T) {
	l := newLive(t)
	l.store(l.render("a/app", "{}", map[string]string{
		"templates/a.yaml": "{apiVersion: shop.test/v1, kind: Cart, metadata: {name: a}}",
		"templates/b.yaml": "{apiVersion: other.test/v1, kind: Gadget, metadata: {name: a}}",
		"templates/c.yaml": "{apiVersion: apiregistration.k8s.io/v1, kind: APIService, metadata: {name: a}}",
	}))
	l.store(l.render("b/app", "{}", map[string]string{
		"templates/crd.yaml": `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: carts.shop.test}, spec: {group: shop.test, names: {kind: Cart}}}`,
	}))
	d := l.draft()
	require.Len(t, d.Components, 2)
	assert.Equal(t, []string{"b", "app-a"}, []string{d.Components[0].Namespace, d.Components[1].Name})
	require.Len(t, d.Notes, 1)
	assert.Contains(t, d.Notes[0], "a/app has objects of Gadget.other.test, whose")
}

func TestWhatIsLeftOutIsNamed(t *testing.T) {
	l := newLive(t,
		&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "by-hand"}},
		&appsv1.Deployment{ObjectMeta: metav1.ObjectMeta{Namespace: "kube-system", Name: "coredns"}},
		&corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "cut", Labels: map[string]string{"owner": "helm"}}},
	)
	revision := func(name string, number int, status release.Status) {
		r := l.render(name, "{}", nil)
		r.Version, r.Info.Status = number, status
		l.store(r)
	}
	revision("shop/web", 1, release.StatusSuperseded)
	revision("shop/web", 2, release.StatusDeployed)
	revision("shop/web", 3, release.StatusFailed)
	revision("shop/never", 1, release.StatusPendingInstall)
	d := l.draft()
	assert.Len(t, d.Components, 1)
	notes := strings.Join(d.Notes, "\n")
	for _, want := range []string{"shop/cut is left out", "shop/never is left out", "as of revision 2", "components: shop/by-hand"} {
		assert.Contains(t, notes, want)
	}
	assert.NotContains(t, notes, "coredns")
}

func TestSecretsThatCannotBeListedAreAnError(t *testing.T) {
	l := newLive(t)
	l.PrependReactor("list", "secrets", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, errors.New("forbidden")
	})
	_, err := Read(t.Context(), l)
	assert.ErrorContains(t, err, "listing the Secrets in which Helm keeps its releases: forbidden")
}

func TestAValueThatOnlyASecretKeepsIsNotWritten(t *testing.T) {
	l := newLive(t)
	l.store(l.render("shop/web", `{a: otter-one, b: otter-two, c: 'otter"three', level: warning, host: mail.example.test,
		extraArgs: [--verbose, --db-password, otter-four, --port, "8080"]}`, map[string]string{
		"README.md": "helm install --set auth.password=otter-five",
		"templates/secret.yaml": `{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: {{ .Values.a }}, empty: ,
			app.ini: "login {{ .Values.b }} at {{ .Values.host }}\nlevel = {{ .Values.level }}",
			app.json: {{ dict "login" .Values.c | toJson | quote }} }}`,
		"templates/app.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {host: {{ .Values.host }} }}",
	}))
	d := l.draft()
	assert.Empty(t, d.FillIn)
	assertLacks(t, d, "otter")
	for _, kept := range []string{"level: warning", "host: mail.example.test", "--db-password", "8080"} {
		assert.Contains(t, string(d.Files[ScenarioFile]), kept)
	}
}

func TestAChartWhoseFilesSetPasswordsIsNotCopied(t *testing.T) {
	for name, text := range map[string]string{
		".env": "DB_PASSWORD=otter\n", "values-staging.yaml": "db:\n  password: otter-1\n", "ci/a.yaml": "# token: otter-1\n",
		"files/a.json": `{"url": "amqp://app:otter-1@queue"}`, "values.schema.json": `{"$comment": "--password=otter-1"}`,
		"templates/a.yaml": "{{ if false }}\nenv:\n- name: DB_PASSWORD\n  value: otter-1\n{{ end }}",
	} {
		l := newLive(t)
		l.store(l.render("shop/web", "{}", map[string]string{name: text}))
		d := l.draft()
		assertLacks(t, d, "otter")
		assert.Contains(t, strings.Join(d.FillIn, ""), name+" may hold a secret")
	}
}
