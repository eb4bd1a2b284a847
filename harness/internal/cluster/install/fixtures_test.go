package install

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

const stepTimeout = 2 * time.Minute

var errStepTimeout = errors.New("the step timed out")

// bench is an installer on a fake cluster and a fake clock.
type bench struct {
	*Installer
	t       *testing.T
	cluster *fakecluster.Cluster

	// state is what the plan knows of the cluster.
	state *plan.State

	mu     sync.Mutex
	writes []string
}

func onBench(t *testing.T, test func(*testing.T, *bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t, state: &plan.State{}, cluster: fakecluster.Start(t)}
		var err error
		b.Installer, err = New(b.cluster.RESTConfig())
		require.NoError(t, err)
		b.cluster.Intercept(func(r fakecluster.Request) error {
			if r.Verb == "patch" || r.Verb == "delete" {
				b.mu.Lock()
				defer b.mu.Unlock()
				b.writes = append(b.writes, r.Verb+" "+r.Resource+"/"+r.Name)
			}
			return nil
		})
		test(t, b)
	})
}

// takeWrites gives the patches and deletions since the last call.
func (b *bench) takeWrites() (writes []string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	writes, b.writes = b.writes, nil
	return writes
}

// step gives a context with a step's deadline.
func (b *bench) step() context.Context {
	ctx, cancel := context.WithTimeoutCause(b.t.Context(), stepTimeout, errStepTimeout)
	b.t.Cleanup(cancel)
	return ctx
}

func (b *bench) objects(documents ...string) []object.Object {
	objects, err := source.Parse("app.yaml", []byte("---\n"+strings.Join(documents, "\n---\n")))
	require.NoError(b.t, err)
	return objects
}

func (b *bench) manifests(name string, documents ...string) *source.Release {
	return &source.Release{Name: name, Namespace: "default", Objects: b.objects(documents...)}
}

// change gives what the plan decides for a stage with one release.
func (b *bench) change(stage plan.Stage) *plan.Change {
	b.state = b.state.Take(&stage)
	return stage.Changes[0]
}

func (b *bench) install(ctx context.Context, release *source.Release) (int, error) {
	return b.Install(ctx, b.change(plan.Stage{Releases: []*source.Release{release}}), release)
}

func (b *bench) uninstallApp() (int, error) {
	return b.Remove(b.step(), b.change(plan.Stage{Removed: []string{"app"}}))
}

func (b *bench) mustInstall(release *source.Release) (changed int) {
	b.t.Helper()
	changed, err := b.install(b.step(), release)
	require.NoError(b.t, err)
	return changed
}

// names lists the objects of a kind, in the namespace default.
func (b *bench) names(kind string) (names []string) {
	b.t.Helper()
	found, err := b.find(b.t.Context(), scenario.Target{Kind: kind})
	require.NoError(b.t, err)
	for _, o := range found {
		names = append(names, o.GetName())
	}
	return names
}

func (b *bench) data(namespace, configMap string) map[string]string {
	b.t.Helper()
	found, err := b.cluster.Client().CoreV1().ConfigMaps(namespace).Get(b.t.Context(), configMap, metav1.GetOptions{})
	require.NoError(b.t, err)
	return found.Data
}

// podUIDs lets the controllers finish, and lists the pods in default.
func (b *bench) podUIDs() (uids []string) {
	time.Sleep(10 * time.Second)
	pods, err := b.cluster.Client().CoreV1().Pods("default").List(b.t.Context(), metav1.ListOptions{})
	require.NoError(b.t, err)
	for _, pod := range pods.Items {
		uids = append(uids, string(pod.UID))
	}
	slices.Sort(uids)
	return uids
}

func manifest(apiVersion, kind, name, rest string) string {
	return fmt.Sprintf("apiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s", apiVersion, kind, name, rest)
}

func configMap(name, data string) string {
	return manifest("v1", "ConfigMap", name, "data: {"+data+"}")
}

func widget(rest string) string { return manifest("example.test/v1", "Widget", "one", rest) }

func widgetCRD(version string) string {
	return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.test", `spec:
  group: example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: `+version+`, served: true, storage: true}]`)
}

func workload(kind, name, image string) string {
	return manifest("apps/v1", kind, name, fmt.Sprintf(`spec:
  selector: {matchLabels: {app: %s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {containers: [{name: main, image: %q, imagePullPolicy: Always}]}`, name, image))
}
