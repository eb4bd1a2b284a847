package diff

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const (
	claim = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
	statefulSet = `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: db}, spec: {replicas: 3, serviceName: db,
  selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}},
  volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}`
	namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: tenant}}"
	password  = "{apiVersion: v1, kind: Secret, metadata: {name: login}, stringData: {password: hunter2hunter2}}"
)

func annotated(object, annotations string) string {
	return edit(object, "metadata: {name:", "metadata: {annotations: {"+annotations+"}, name:")
}

func TestWhatAChartsUpgradeDeletes(t *testing.T) {
	const lostClaim = "failing lost/deleted PersistentVolumeClaim default/data"
	retaining := func(policy string) string {
		return edit(statefulSet, "serviceName: db", "serviceName: db, persistentVolumeClaimRetentionPolicy: {"+policy+": Delete}")
	}
	hook := annotated(claim, "helm.sh/hook: 'pre-install, pre-upgrade'")
	installHook := annotated(claim, "helm.sh/hook: pre-install")
	for name, c := range map[string]struct{ old, now, want string }{
		"a claim stays":             {claim, claim, ""},
		"its namespace is written":  {claim, edit(claim, "name: data", "name: data, namespace: default"), ""},
		"a claim is renamed":        {claim, edit(claim, "name: data", "name: data2"), lostClaim},
		"a claim is kept":           {annotated(claim, "helm.sh/resource-policy: keep"), "", ""},
		"a claim is a hook":         {hook, hook, lostClaim},
		"a hook of the install":     {installHook, installHook, ""},
		"a Deployment goes":         {deployment, "", ""},
		"a Secret goes":             {password, "", "warning lost/deleted Secret default/login"},
		"an empty namespace":        {namespace, "", "warning lost/deleted Namespace tenant"},
		"a CRD with no object":      {definitionOf(anySchema), "", "warning lost/deleted " + itemsCRD},
		"a StatefulSet is renamed":  {statefulSet, edit(statefulSet, "{name: db}", "{name: db2}"), "warning lost/deleted StatefulSet default/db"},
		"its claims go with it":     {retaining("whenDeleted"), "", "failing lost/deleted StatefulSet default/db"},
		"it shrinks":                {statefulSet, edit(statefulSet, "replicas: 3", "replicas: 1"), ""},
		"its claims shrink with it": {retaining("whenScaled"), edit(retaining("whenScaled"), "replicas: 3", "replicas: 1"), "failing lost/deleted StatefulSet default/db"},
		"a database goes": {
			"{apiVersion: db.test/v1, kind: Cluster, metadata: {name: db}, spec: {storage: {size: 1Gi}}}", "",
			"warning lost/deleted Cluster default/db",
		},
		"a namespace that is in use": {
			docs(namespace, edit(password, "name: login", "name: login, namespace: tenant")),
			edit(password, "name: login", "name: login, namespace: tenant"), "failing lost/deleted Namespace tenant",
		},
	} {
		assert.Equal(t, c.want, brief(charts(t, c.old, c.now)), name)
	}
}

func TestManifestsLeaveCRDsAndNamespaces(t *testing.T) {
	step := manifests(t, docs(namespace, definitionOf(anySchema)), "")
	assert.Equal(t, "warning lost/deleted Namespace tenant; warning lost/deleted "+itemsCRD, brief(step))
	assert.Empty(t, step.Objects.Removed)
}

func TestWhatAStepNamesIsNotLost(t *testing.T) {
	among := files{"old.yaml": claim}
	const stack = "stack: {kubernetes: 1.31, app: {manifests: old.yaml}}\n"
	assert.Equal(t, "warning lost/deleted PersistentVolumeClaim default/data", brief(stepsOf(t, stack+"steps: [{upgrade: {app: null}}]", among)[0]))
	for _, target := range []string{"old.yaml", "[{kind: pvc, name: data}]", "[{kind: persistentvolumeclaims, name: data}]"} {
		step := stepsOf(t, stack+"steps: [{delete: "+target+"}]", among)[0]
		assert.Empty(t, step.Risks)
		assert.Equal(t, []string{"PersistentVolumeClaim default/data"}, step.Objects.Removed, target)
	}
}

func TestAnObjectThatMovesBetweenComponents(t *testing.T) {
	among := files{"v1/templates/all.yaml": docs(anchor, deployment), "v2/templates/all.yaml": anchor, "web.yaml": deployment}
	const stack = "stack: {kubernetes: 1.31, app: {helm: v1}}\n"
	assert.Equal(t, "", brief(stepsOf(t, stack+"steps: [{upgrade: {app: {helm: v2}, website: {manifests: web.yaml}}}]", among)[0]))
	assert.Equal(t, "failing lost/deleted Deployment default/web",
		brief(stepsOf(t, stack+"steps: [{upgrade: {website: {manifests: web.yaml}, app: {helm: v2}}}]", among)[0]))

	among = files{"v1/templates/all.yaml": claim}
	assert.Equal(t, "failing lost/deleted PersistentVolumeClaim default/data",
		brief(stepsOf(t, stack+"steps: [{upgrade: {app: {helm: {release: other}}}}]", among)[0]))
}

func TestHelmAdoptsOnlyWhatIsMarkedAsItsOwn(t *testing.T) {
	crd := definitionOf(anySchema)
	among := files{"v1/crds/crd.yaml": crd, "v2/templates/crd.yaml": crd}
	assert.Equal(t, "failing upgrade-failed/not-owned "+itemsCRD, brief(stepsOf(t, byHelm, among)[0]))

	among["v1/crds/crd.yaml"] = annotated(crd, "meta.helm.sh/release-name: app, meta.helm.sh/release-namespace: default")
	assert.Equal(t, "", brief(stepsOf(t, byHelm, among)[0]))
}
