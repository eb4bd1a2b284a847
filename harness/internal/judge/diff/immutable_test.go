package diff

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

const (
	job = `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate}, spec: {backoffLimit: 1,
  template: {spec: {restartPolicy: Never, containers: [{name: c, image: "migrate:1", env: [{name: TOKEN, value: hunter2}]}]}}}}`
	pod     = `{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: c, image: "p:1", args: [a]}]}}`
	service = "{apiVersion: v1, kind: Service, metadata: {name: s}, spec: {type: ClusterIP, ports: [{port: 80}]}}"
	binding = `{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: b},
  roleRef: {kind: ClusterRole, name: view}, subjects: [{kind: ServiceAccount, name: anchor}]}`
	class  = "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: fast}, provisioner: disk.test}"
	frozen = "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, immutable: true, data: {a: b}}"
)

func TestImmutableFields(t *testing.T) {
	const fails, warns, fine = finding.Failing, finding.Warning, finding.Status("")
	headless := edit(service, "type: ClusterIP", "clusterIP: None")
	for _, c := range []struct {
		object, old, now string
		want             finding.Status
		detail           string
	}{
		{deployment, "app: web", "app: shop", fails, `spec.selector.matchLabels.app: "web" → "shop"`},
		{deployment, "replicas: 2", "replicas: 3", fine, ""},
		{statefulSet, "1Gi", "2Gi", fails, `spec.volumeClaimTemplates[0].spec.resources.requests.storage: "1Gi" → "2Gi"`},
		{statefulSet, "1Gi", "1024Mi", fine, ""},
		{statefulSet, "[{metadata: {name: data}, spec: {", "[{kind: PersistentVolumeClaim, metadata: {name: data, labels: {}}, spec: {volumeMode: Filesystem, ", fine, ""},
		{statefulSet, "serviceName: db", "serviceName: db, podManagementPolicy: OrderedReady", fine, ""},
		{statefulSet, "serviceName: db", "serviceName: db, podManagementPolicy: Parallel", fails, `spec.podManagementPolicy: not set → "Parallel"`},
		{job, "hunter2", "hunter3", fails, "spec.template.spec.containers[0].env[0].value"},
		{job, "backoffLimit: 1", "backoffLimit: 2", fine, ""},
		{edit(job, "backoffLimit", "ttlSecondsAfterFinished"), "migrate:1", "migrate:2", warns, "spec.template.spec.containers[0].image"},
		{job, "backoffLimit: 1", "completions: 2", fails, "spec.completions: not set → 2"},
		{job, "backoffLimit: 1", "completions: 1", fine, ""},
		{pod, "p:1", "p:2", fine, ""},
		{pod, "[a]", "[b]", fails, "spec.containers[0].args[0]"},
		{service, "type: ClusterIP", "clusterIP: None", fails, `spec.clusterIP: not set → "None"`},
		{service, "type: ClusterIP", "type: NodePort", fine, ""},
		{headless, "clusterIP: None", "type: ClusterIP", fine, ""},
		{headless, "clusterIP: None", "type: NodePort", fails, `spec.clusterIP: "None" → not set`},
		{binding, "view", "edit", fails, `roleRef.name: "view" → "edit"`},
		{binding, "{kind: ClusterRole", "{apiGroup: rbac.authorization.k8s.io, kind: ClusterRole", fine, ""},
		{claim, "1Gi", "2Gi", warns, `spec.resources.requests.storage: "1Gi" → "2Gi"`},
		{claim, "1Gi", "1Mi", fails, `spec.resources.requests.storage: "1Gi" → "1Mi"`},
		{claim, "ReadWriteOnce", "ReadWriteMany", fails, `spec.accessModes[0]: "ReadWriteOnce" → "ReadWriteMany"`},
		{claim, "accessModes", "storageClassName: standard, accessModes", warns, `spec.storageClassName: not set → "standard"`},
		{class, "provisioner", "reclaimPolicy: Delete, provisioner", fine, ""},
		{class, "provisioner", "reclaimPolicy: Retain, provisioner", fails, `reclaimPolicy: not set → "Retain"`},
		{frozen, "a: b", "a: c", fails, "data.a"},
		{edit(frozen, "true", "false"), "a: b", "a: c", fine, ""},
		{password, "stringData", "type: Opaque, stringData", fine, ""},
		{password, "stringData", "type: kubernetes.io/basic-auth, stringData", fails, `type: not set → "kubernetes.io/basic-auth"`},
		{edit(password, "stringData", "immutable: true, stringData"), "hunter2", "hunter3", fails, "data.password"},
		{definitionOf(anySchema), "Namespaced", "Cluster", fails, `spec.scope: "Namespaced" → "Cluster"`},
	} {
		step := manifests(t, c.object, edit(c.object, c.old, c.now))
		if c.want == fine {
			assert.Empty(t, step.Risks, c.now)
			continue
		}
		require.Len(t, step.Risks, 1, c.now)
		assert.Equal(t, finding.Immutable, step.Risks[0].Cause, c.now)
		assert.Equal(t, c.want, step.Risks[0].Status, c.now)
		assert.Equal(t, []string{c.detail}, step.Risks[0].Details)
		whole, err := json.Marshal(step)
		require.NoError(t, err)
		assert.NotContains(t, string(whole), "hunter")
	}
}

func TestAnImmutableFieldOfWhatIsMadeAnew(t *testing.T) {
	hook := annotated(job, "helm.sh/hook: 'post-install,post-upgrade'")
	assert.Equal(t, "", brief(charts(t, hook, edit(hook, "migrate:1", "migrate:2"))))

	moved := edit(deployment, "app: web", "app: shop")
	const deleter = `{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: r, annotations: {helm.sh/hook: pre-upgrade}},
  rules: [{apiGroups: [apps], resources: [deployments], verbs: [delete]}]}`
	assert.Equal(t, "warning upgrade-failed/immutable Deployment default/web", brief(charts(t, deployment, docs(moved, deleter))))

	steps := stepsOf(t, edit(byManifests, "steps: [", "steps: [{delete: [{kind: deploy, name: web}]}, "), files{"old.yaml": deployment, "new.yaml": moved})
	assert.Equal(t, "", brief(steps[1]))
}

func TestAnApplyStepMaySetJustSomeFields(t *testing.T) {
	steps := stepsOf(t, "stack: {kubernetes: 1.31, app: {manifests: old.yaml}}\nsteps: [{apply: new.yaml}]",
		files{"old.yaml": deployment, "new.yaml": "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {replicas: 3}}"})
	assert.Equal(t, "", brief(steps[0]))
	assert.Empty(t, steps[0].Images)
	assert.Equal(t, []string{"Deployment default/web"}, steps[0].Objects.Changed)
}
