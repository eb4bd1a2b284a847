//go:build e2e

package oracle

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/install"
	"github.com/kube-rehearse/rehearse/harness/internal/command/run"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

var record = flag.Bool("record", false, "keep what the real tools did in testdata")

const stepTimeout = 5 * time.Minute

// lab is one cluster, in which each change has two namespaces for the real tool and two for rehearse.
type lab struct {
	run.Cluster
	dynamic.Interface
	// dir holds the repositories, which gitURL serves.
	dir, gitURL, registry string
}

func startLab(t *testing.T) *lab {
	machine, err := suite.Open(suite.LoadOptions{})
	require.NoError(t, err)
	image, err := kindspec.ResolveImage("1.31", "", machine.NodeImages)
	require.NoError(t, err)
	spec, err := kindspec.NewSpec(scenario.Kubernetes{Workers: new(0)}, image, machine.Config)
	require.NoError(t, err)
	l := &lab{dir: t.TempDir(), registry: pushCharts(t)}
	l.Cluster, err = machine.NewCluster(t.Context(), spec)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, l.Delete(context.Background())) })
	_, err = l.EnsureImage(t.Context(), image)
	require.NoError(t, err)
	require.NoError(t, l.Create(t.Context(), nil))
	l.Interface, err = dynamic.NewForConfig(l.RESTConfig())
	require.NoError(t, err)
	return l
}

// command runs a program against the cluster. It has a home of its own, so that it reads none of the user's state.
func (l *lab) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + l.dir, "TMPDIR=" + l.dir, "KUBECONFIG=" + l.Kubeconfig()}
	return cmd
}

func (l *lab) run(ctx context.Context, args ...string) error {
	if out, err := l.command(ctx, args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, strings.TrimSpace(string(out)))
	}
	return nil
}

func resource(text string) schema.GroupVersionResource {
	parsed, _ := schema.ParseResourceArg(text)
	return *parsed
}

func (l *lab) newRepository(t *testing.T, namespace string) *repository {
	for _, name := range []string{namespace, namespace + "-other"} {
		o := &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "Namespace"}}
		o.SetName(name)
		_, err := l.Resource(resource("namespaces.v1.")).Create(t.Context(), o, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	return newRepository(t, filepath.Join(l.dir, namespace), namespace, l.registry)
}

func TestRehearseDoesWhatTheRealToolsDo(t *testing.T) {
	l := startLab(t)
	for i, of := range tools {
		var mu sync.Mutex
		outcomes := map[string]outcome{}
		t.Run(of.name, func(t *testing.T) {
			if of.name == "flux" {
				l.startFlux(t)
			}
			for j, c := range of.changes {
				t.Run(c.name, func(t *testing.T) {
					t.Parallel()
					byTool := l.newRepository(t, fmt.Sprintf("real-%d-%02d", i, j))
					want := l.observe(byTool, c, func(ctx context.Context, step int) error {
						byTool.commit([]files{c.old, c.new}[step])
						return l.deploy(ctx, of, byTool, step)
					})
					mu.Lock()
					outcomes[c.name] = want
					mu.Unlock()

					got := l.rehearse(l.newRepository(t, fmt.Sprintf("ours-%d-%02d", i, j)), of, c)
					assert.Equal(t, want.Failed, got.Failed, "%s: %s\nrehearse: %s", of.name, want.Message, got.Message)
					if want.Failed == got.Failed {
						assert.Equal(t, want.Objects, got.Objects)
					}
				})
			}
		})
		if *record && len(outcomes) == len(of.changes) {
			data, err := yaml.Marshal(outcomes)
			require.NoError(t, err)
			require.NoError(t, os.WriteFile(recordingOf(of), data, 0o644))
		}
	}
}

// deploy lets the real tool deploy what is checked out.
func (l *lab) deploy(ctx context.Context, of tool, r *repository, step int) error {
	program := of.name
	switch of.name {
	case "flux":
		return l.reconcile(ctx, r, step)
	case "client-side":
		return l.run(ctx, "kubectl", "apply", "--namespace", r.namespace, "--filename", filepath.Join(r.dir, "app"))
	case "server-side":
		return l.run(ctx, "kubectl", "apply", "--server-side", "--force-conflicts", "--namespace", r.namespace,
			"--filename", filepath.Join(r.dir, "app"))
	case "helm3-then-4":
		program = []string{"helm3", "helm4"}[step]
	}
	return l.run(ctx, program, []string{"install", "upgrade"}[step], "app", filepath.Join(r.dir, "chart"), "--namespace", r.namespace)
}

// rehearse carries out the plan's two stages. A change that is refused before there is a cluster has failed too.
func (l *lab) rehearse(r *repository, of tool, c change) outcome {
	s, err := r.load(of, c)
	if err != nil {
		return outcome{Failed: true, Message: err.Error()}
	}
	for _, risk := range slices.DeleteFunc(refusals(s.Plan), func(risk evidence.Risk) bool { return !risk.OnlyByReading }) {
		return outcome{Failed: true, Message: string(risk.Message)}
	}
	installer, err := install.New(l.RESTConfig())
	require.NoError(r, err)
	return l.observe(r, c, func(ctx context.Context, step int) (err error) {
		for _, planned := range s.Plan.Stages[step].Changes {
			if planned.Action == plan.Remove {
				_, err = installer.Remove(ctx, planned)
			} else {
				_, err = installer.Install(ctx, planned, installer.Rendered(ctx, planned.New))
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// observe deploys the old revision as step 0, and the new as step 1.
func (l *lab) observe(r *repository, c change, deploy func(ctx context.Context, step int) error) outcome {
	ctx, cancel := context.WithTimeout(r.Context(), stepTimeout)
	defer cancel()
	require.NoError(r, deploy(ctx, 0), "the old revision, in %s", r.namespace)
	before := l.objects(ctx, r)
	if c.scales {
		_, err := l.Resource(resource("deployments.v1.apps")).Namespace(r.namespace).Patch(ctx, "app", types.MergePatchType,
			[]byte(`{"spec": {"replicas": 2}}`), metav1.PatchOptions{FieldManager: "autoscaler"}, "scale")
		require.NoError(r, err)
	}
	if err := deploy(ctx, 1); err != nil {
		require.NoError(r, ctx.Err(), "%v", err)
		return portable(outcome{Failed: true, Message: strings.ReplaceAll(err.Error(), l.dir, "")}, r.namespace)
	}
	result := outcome{Objects: map[string]resulting{}}
	for name, o := range l.objects(ctx, r) {
		uid := "kept"
		if old, existed := before[name]; !existed {
			uid = "new"
		} else if old.GetUID() != o.GetUID() {
			uid = madeAnew
		}
		result.Objects[name] = resulting{uid, contentOf(o)}
	}
	return portable(result, r.namespace)
}

// objects gives those of a change, once none is being deleted.
func (l *lab) objects(ctx context.Context, r *repository) (found map[string]object.Object) {
	pending := ""
	err := wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		found, pending = map[string]object.Object{}, ""
		for _, kind := range []string{
			"configmaps.v1.", "persistentvolumeclaims.v1.", "deployments.v1.apps", "rolebindings.v1.rbac.authorization.k8s.io",
		} {
			for _, namespace := range []string{r.namespace, r.namespace + "-other"} {
				if err := l.collect(ctx, kind, namespace, "metadata.name!=kube-root-ca.crt", found); err != nil {
					return false, err
				}
			}
		}
		err := l.collect(ctx, "customresourcedefinitions.v1.apiextensions.k8s.io", "", r.fill.Replace("metadata.name=widgets.NS.example.test"), found)
		for name, o := range found {
			if o.GetDeletionTimestamp() != nil {
				pending = name
			}
		}
		return pending == "", err
	})
	require.NoError(r, err, "waiting for %s to go", pending)
	return found
}

func (l *lab) collect(ctx context.Context, kind, namespace, selector string, into map[string]object.Object) error {
	list, err := l.Resource(resource(kind)).Namespace(namespace).List(ctx, metav1.ListOptions{FieldSelector: selector})
	if err != nil {
		return err
	}
	for _, item := range list.Items {
		o := object.Object{Unstructured: &item}
		into[o.Key().String()] = o
	}
	return nil
}

// contentOf leaves out the status, and all of the metadata but the labels that no tool has added for itself.
func contentOf(o object.Object) map[string]any {
	content, labels := maps.Clone(o.Object), o.GetLabels()
	for _, field := range []string{"apiVersion", "kind", "metadata", "status"} {
		delete(content, field)
	}
	maps.DeleteFunc(labels, func(key, _ string) bool {
		return strings.Contains(key, ".toolkit.fluxcd.io/") || key == "app.kubernetes.io/managed-by"
	})
	if len(labels) > 0 {
		content["labels"] = labels
	}
	return content
}
