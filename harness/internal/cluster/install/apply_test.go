package install

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

func TestApplyOrdersByWaveThenByWhatDependsOnWhat(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		objects := b.objects(
			manifest("v1", "Namespace", "second-wave", ""),
			manifest("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "hook", ""),
			workload("Deployment", "app", "app"), manifest("v1", "ServiceAccount", "app", ""),
			widgetCRD("v1"), manifest("v1", "Namespace", "first-wave", ""))
		objects[0].Wave = 1
		require.NoError(t, b.Apply(b.step(), objects))
		assert.Equal(t, []string{
			"patch namespaces/first-wave", "patch customresourcedefinitions/widgets.example.test",
			"patch serviceaccounts/app", "patch deployments/app", "patch validatingwebhookconfigurations/hook",
			"patch namespaces/second-wave",
		}, b.takeWrites())
	})
}

func TestApplyWaitsForAnOperatorsCRD(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		time.AfterFunc(5*time.Second, func() { b.cluster.Apply(widgetCRD("v1")) })
		require.NoError(t, b.Apply(b.step(), b.objects(widget(""))))
		assert.Equal(t, []string{"one"}, b.names("widgets"))
	})
}

func TestApplyRefusesARemovedAPIAtOnce(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		started := time.Now()
		err := b.Apply(b.step(), b.objects(manifest("policy/v1beta1", "PodDisruptionBudget", "old", "")))
		require.True(t, meta.IsNoMatchError(err), err)
		assert.ErrorContains(t, err, "applying PodDisruptionBudget old (app.yaml:")
		assert.Zero(t, time.Since(started))
	})
}

func TestApplyRetriesOnlyRefusalsThatEndByThemselves(t *testing.T) {
	forbidden := func(why string) error {
		return apierrors.NewForbidden(corev1.Resource("pods"), "", errors.New(why))
	}
	for name, test := range map[string]struct {
		refusal error
		retried bool
	}{
		"unavailable":      {apierrors.NewServiceUnavailable("starting"), true},
		"webhook down":     {apierrors.NewInternalError(errors.New("failed calling webhook")), true},
		"no account yet":   {forbidden("error looking up service account default/default"), true},
		"webhook refuses":  {apierrors.NewBadRequest("admission webhook denied the request"), false},
		"over quota":       {forbidden("exceeded quota"), false},
		"some other fault": {apierrors.NewInternalError(errors.New("etcd is full")), false},
	} {
		t.Run(name, func(t *testing.T) {
			onBench(t, func(t *testing.T, b *bench) {
				b.cluster.Intercept(func(r fakecluster.Request) error {
					if r.Verb == "patch" {
						time.Sleep(10 * time.Second) // so that the limit takes few attempts
						return test.refusal
					}
					return nil
				})
				started := time.Now()
				err := b.Apply(b.step(), b.objects(manifest("v1", "Pod", "app", "")))
				require.ErrorContains(t, err, test.refusal.Error())
				require.NotErrorIs(t, err, errStepTimeout)
				assert.Equal(t, test.retried, time.Since(started) >= notServedYetLimit)
			})
		})
	}
}

func TestApplyTakesWhatKubectlGetWrote(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.cluster.Apply(configMap("app", "key: old"))
		exported := configMap(`app, resourceVersion: "999", uid: other`, "key: new")
		require.NoError(t, b.Apply(b.step(), b.objects(exported)))
		assert.Equal(t, map[string]string{"key": "new"}, b.data("default", "app"))
	})
}

func TestApplyKeepsAnAggregatedRolesRules(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		role := manifest("rbac.authorization.k8s.io/v1", "ClusterRole", "all", "aggregationRule: {}\nrules: ")
		b.cluster.Apply(role + "[{verbs: [get], nonResourceURLs: [/metrics]}]")
		b.mustInstall(b.manifests("app", role+"[]"))
		found, err := b.cluster.Client().RbacV1().ClusterRoles().Get(t.Context(), "all", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Len(t, found.Rules, 1)
	})
}

func TestAnApplyStepSetsSomeFieldsAndIsNeverPruned(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.mustInstall(b.manifests("app", configMap("app", "own: a, dropped: a")))
		require.NoError(t, b.Apply(b.step(), b.objects(configMap("app", "step: a"), configMap("extra", ""))))
		b.mustInstall(b.manifests("app", configMap("app", "own: b")))
		assert.Equal(t, map[string]string{"own": "b", "step": "a"}, b.data("default", "app"))
		assert.Equal(t, []string{"app", "extra"}, b.names("configmaps"))
	})
}

func TestMakingANamespaceKeepsItsLabels(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.mustInstall(b.manifests("base", manifest("v1", "Namespace", "team, labels: {owner: us}", "")))
		release := b.manifests("app", configMap("here", "key: a"), configMap("there, namespace: other", "key: b"))
		release.Namespace, release.MakesNamespaces = "team", true
		b.mustInstall(release)
		team, err := b.cluster.Client().CoreV1().Namespaces().Get(t.Context(), "team", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, map[string]string{"owner": "us"}, team.Labels)
		assert.Equal(t, "a", b.data("team", "here")["key"])
		assert.Equal(t, "b", b.data("other", "there")["key"])
	})
}

func TestALoadedImageIsNotPulled(t *testing.T) {
	onBench(t, func(t *testing.T, b *bench) {
		b.Loaded = []string{"local"}
		b.mustInstall(b.manifests("app", workload("Deployment", "a", "local"), workload("Deployment", "b", "remote")))
		for name, want := range map[string]string{"a": "IfNotPresent", "b": "Always"} {
			deployments := b.cluster.Client().AppsV1().Deployments("default")
			found, err := deployments.Get(t.Context(), name, metav1.GetOptions{})
			require.NoError(t, err)
			assert.EqualValues(t, want, found.Spec.Template.Spec.Containers[0].ImagePullPolicy)
		}
	})
}
