package fakecluster_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/kubectl/pkg/drain"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

type methods interface {
	Name() string
	Engine() kind.Engine
	Kubeconfig() string
	RESTConfig() *rest.Config
	Nodes() []string
	ControlPlanes() []string
	EnsureImage(context.Context, kindspec.NodeImage) (string, error)
	Create(context.Context, []string) error
	Delete(context.Context) error
	Keep() error
	FollowAudit(context.Context, string, io.Writer) error
	CheckNodes(context.Context) error
	AcceptNodes(context.Context) ([]string, error)
	LocalImages(context.Context, []string) (map[string]string, error)
	LoadImage(context.Context, string, string) error
	Stage(context.Context, kindspec.NodeImage) (kind.Staged, error)
	Kubeadm(context.Context, string, kind.Staged, io.Writer) error
	Kubelet(context.Context, string, kind.Staged) error
	APIServerVersion(context.Context, string) (string, error)
}

var _, _ methods = (*kind.Cluster)(nil), (*fakecluster.Cluster)(nil)

// inBubble runs a test on a fake clock, so its sleeps take no time.
func inBubble(t *testing.T, test func(*testing.T, *fakecluster.Cluster)) {
	synctest.Test(t, func(t *testing.T) { test(t, fakecluster.Start(t)) })
}

func workload(kind, image, spec string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: %s, metadata: {name: app},
 spec: {selector: {matchLabels: {app: app}},
  template: {metadata: {labels: {app: app}}, spec: {containers: [{name: main, image: %q}]}}, %s}}`,
		kind, image, spec)
}

func pods(t *testing.T, c *fakecluster.Cluster) []corev1.Pod {
	list, err := c.Client().CoreV1().Pods("default").List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	return list.Items
}

func TestWorkloadsRollAndKeepOldPodsWhileNewOnesAreNotReady(t *testing.T) {
	specs := map[string]string{"Deployment": "replicas: 2", "StatefulSet": "replicas: 2", "DaemonSet": ""}
	for kind, spec := range specs {
		inBubble(t, func(t *testing.T, c *fakecluster.Cluster) {
			c.SetProgram("bad", fakecluster.Program{NeverReady: true})
			readyAfter := func(image string) (images []string) {
				c.Apply(workload(kind, image, spec))
				time.Sleep(10 * time.Second)
				for _, pod := range pods(t, c) {
					if pod.Status.ContainerStatuses[0].Ready {
						images = append(images, pod.Spec.Containers[0].Image)
					}
				}
				return images
			}
			assert.Equal(t, []string{"one", "one"}, readyAfter("one"), kind)
			assert.Equal(t, []string{"two", "two"}, readyAfter("two"), kind)
			assert.Contains(t, readyAfter("bad"), "two", kind)
			assert.Equal(t, []string{"three", "three"}, readyAfter("three"), kind)
		})
	}
}

func TestAJobRetriesUpToItsLimit(t *testing.T) {
	for crashes, want := range map[int]string{1: "Complete", 2: "Failed"} {
		inBubble(t, func(t *testing.T, c *fakecluster.Cluster) {
			c.SetProgram("job", fakecluster.Program{Crashes: crashes})
			c.Apply(`{apiVersion: batch/v1, kind: Job, metadata: {name: job},
  spec: {backoffLimit: 1, template: {spec: {restartPolicy: Never, containers: [{name: main, image: job}]}}}}`)
			time.Sleep(20 * time.Second)
			job, err := c.Client().BatchV1().Jobs("default").Get(t.Context(), "job", metav1.GetOptions{})
			require.NoError(t, err)
			require.Len(t, job.Status.Conditions, 1)
			assert.EqualValues(t, want, job.Status.Conditions[0].Type)
			assert.Len(t, pods(t, c), 2)
		})
	}
}

func TestADrainHonoursBudgetsAndCordons(t *testing.T) {
	inBubble(t, func(t *testing.T, c *fakecluster.Cluster) {
		c.Apply(workload("Deployment", "app", "replicas: 2") + `
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: app},
 spec: {maxUnavailable: 1, selector: {matchLabels: {app: app}}}}`)
		time.Sleep(3 * time.Second)
		drainer := &drain.Helper{Ctx: t.Context(), Client: c.Client(), GracePeriodSeconds: -1}
		node, err := c.Client().CoreV1().Nodes().Get(t.Context(), "worker", metav1.GetOptions{})
		require.NoError(t, err)
		require.NoError(t, drain.RunCordonOrUncordon(drainer, node, true))
		onWorker, errs := drainer.GetPodsForDeletion("worker")
		require.Empty(t, errs)
		assert.Len(t, onWorker.Pods(), 2, "one is CoreDNS")

		old := pods(t, c)
		dryRun := &policyv1.Eviction{ObjectMeta: old[1].ObjectMeta}
		dryRun.DeleteOptions = &metav1.DeleteOptions{DryRun: []string{"All"}}
		require.NoError(t, c.Client().PolicyV1().Evictions("default").Evict(t.Context(), dryRun))
		require.NoError(t, drainer.EvictPod(old[0], policyv1.SchemeGroupVersion))
		err = drainer.EvictPod(old[1], policyv1.SchemeGroupVersion)
		require.True(t, apierrors.HasStatusCause(err, policyv1.DisruptionBudgetCause), err)
		time.Sleep(3 * time.Second)
		require.NoError(t, drainer.EvictPod(old[1], policyv1.SchemeGroupVersion))
		time.Sleep(3 * time.Second)
		now := pods(t, c)
		require.Len(t, now, 2)
		for _, pod := range now {
			assert.Equal(t, "control-plane", pod.Spec.NodeName)
		}
	})
}

func TestObjectsArePagedWatchedAndFinalized(t *testing.T) {
	inBubble(t, func(t *testing.T, c *fakecluster.Cluster) {
		ctx, maps := t.Context(), c.Client().CoreV1().ConfigMaps("default")
		c.Apply(`{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}`)
		held := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "a", Finalizers: []string{"test/hold"}}}
		_, err := maps.Create(ctx, held, metav1.CreateOptions{DryRun: []string{"All"}})
		require.NoError(t, err)
		held, err = maps.Create(ctx, held, metav1.CreateOptions{})
		require.NoError(t, err)
		first, err := maps.List(ctx, metav1.ListOptions{Limit: 1})
		require.NoError(t, err)
		second, err := maps.List(ctx, metav1.ListOptions{Limit: 1, Continue: first.Continue})
		require.NoError(t, err)
		assert.Equal(t, []string{"a", "b", ""}, []string{first.Items[0].Name, second.Items[0].Name, second.Continue})

		w, err := maps.Watch(ctx, metav1.ListOptions{ResourceVersion: first.ResourceVersion})
		require.NoError(t, err)
		defer w.Stop()
		require.NoError(t, maps.Delete(ctx, "a", metav1.DeleteOptions{}))
		assert.Equal(t, watch.Modified, (<-w.ResultChan()).Type)
		held.Finalizers = nil
		_, err = maps.Update(ctx, held, metav1.UpdateOptions{})
		require.True(t, apierrors.IsConflict(err), err)
		held.ResourceVersion = ""
		_, err = maps.Update(ctx, held, metav1.UpdateOptions{})
		require.NoError(t, err)
		assert.Equal(t, watch.Deleted, (<-w.ResultChan()).Type)

		c.RestartAPIServer("control-plane", time.Second)
		_, open := <-w.ResultChan()
		assert.False(t, open)
	})
}

func TestAnUpgradeMovesVersionsAndRemovesAPIs(t *testing.T) {
	inBubble(t, func(t *testing.T, c *fakecluster.Cluster) {
		ctx, old := t.Context(), c.Client().FlowcontrolV1beta3().FlowSchemas()
		_, err := old.List(ctx, metav1.ListOptions{})
		require.NoError(t, err)
		to, err := c.Stage(ctx, kindspec.NodeImage{Version: kindspec.Version{Minor: 32, Patch: 3}})
		require.NoError(t, err)
		require.NoError(t, c.Kubelet(ctx, "worker", to))
		require.NoError(t, c.Kubeadm(ctx, "control-plane", to, io.Discard))
		version, err := c.APIServerVersion(ctx, "control-plane")
		require.NoError(t, err)
		node, err := c.Client().CoreV1().Nodes().Get(ctx, "worker", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, []string{"v1.32.3", "v1.32.3"}, []string{version, node.Status.NodeInfo.KubeletVersion})
		_, err = old.List(ctx, metav1.ListOptions{})
		assert.True(t, apierrors.IsNotFound(err), err)
	})
}

func TestNodesDieAndRestart(t *testing.T) {
	inBubble(t, func(t *testing.T, c *fakecluster.Cluster) {
		c.Apply(workload("Deployment", "app", ""))
		time.Sleep(3 * time.Second)
		c.KillNode("worker")
		require.ErrorContains(t, c.CheckNodes(t.Context()), "worker is not running")
		c.RestartNode("worker")
		require.ErrorContains(t, c.CheckNodes(t.Context()), "worker has restarted")
		restarted, err := c.AcceptNodes(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"worker"}, restarted)
		require.NoError(t, c.CheckNodes(t.Context()))
		time.Sleep(3 * time.Second)
		assert.EqualValues(t, 1, pods(t, c)[0].Status.ContainerStatuses[0].RestartCount)
	})
}

func TestHooksScriptFailures(t *testing.T) {
	inBubble(t, func(t *testing.T, c *fakecluster.Cluster) {
		broken := errors.New("broken")
		c.Intercept(func(fakecluster.Request) error { return apierrors.NewServiceUnavailable("busy") })
		_, err := c.Client().Discovery().ServerVersion()
		assert.True(t, apierrors.IsServiceUnavailable(err), err)

		var log bytes.Buffer
		time.AfterFunc(time.Second, func() {
			c.AddAudit("control-plane", auditv1.Event{Verb: "planted"})
			c.EndAudit("control-plane", broken)
		})
		require.ErrorIs(t, c.FollowAudit(t.Context(), "control-plane", &log), broken)
		assert.Contains(t, log.String(), `"verb":"planted"`)

		c.OnCall(func(context.Context, string, string) error { return broken })
		require.ErrorIs(t, c.Kubelet(t.Context(), "worker", kind.Staged{}), broken)
		assert.Equal(t, []string{"Create", "FollowAudit control-plane", "Kubelet worker"}, c.Calls())
	})
}

func TestAnExecFailsBeforeItDials(t *testing.T) {
	inBubble(t, func(t *testing.T, c *fakecluster.Cluster) {
		target := c.Client().CoreV1().RESTClient().Post().URL()
		executor, err := remotecommand.NewSPDYExecutor(c.RESTConfig(), http.MethodPost, target)
		require.NoError(t, err)
		err = executor.StreamWithContext(t.Context(), remotecommand.StreamOptions{Stdout: io.Discard})
		assert.ErrorContains(t, err, "fakecluster does not serve exec")
	})
}
