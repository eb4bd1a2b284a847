package diff

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

const settings = "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {mode: fast}}"

func withContainer(fields string) string {
	return edit(deployment, "name: web, image", "name: web, "+fields+", image")
}

func TestReferences(t *testing.T) {
	const (
		removed  = " dangling/removed Deployment default/web"
		missing  = "warning dangling/missing Deployment default/web"
		database = "{apiVersion: db.test/v1, kind: Database, metadata: {name: orders}}"
		ingress  = `{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web},
  spec: {ingressClassName: nginx}}`
	)
	reads := withContainer("envFrom: [{configMapRef: {name: settings}}]")
	optional := edit(reads, "name: settings", "name: settings, optional: true")
	login := withContainer("envFrom: [{secretRef: {name: orders-app}}]")
	maker := edit(edit(job, "migrate:1", "maker:1"), "image:", "args: [--secret-name=orders-app], image:")
	for name, c := range map[string]struct{ old, now, want string }{
		"renamed on one side":       {docs(reads, settings), docs(reads, edit(settings, "settings", "x")), "failing" + removed},
		"renamed on both":           {docs(reads, settings), edit(docs(reads, settings), "settings", "x"), ""},
		"an optional one goes":      {docs(optional, settings), optional, "warning" + removed},
		"never rendered":            {reads, edit(reads, "web:1", "web:2"), ""},
		"newly named":               {deployment, login, missing},
		"an operator makes it":      {deployment, docs(login, database), ""},
		"a Job makes it":            {deployment, docs(login, maker), ""},
		"no such class is rendered": {deployment, docs(deployment, ingress), ""},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, c.want, brief(manifests(t, c.old, c.now))) })
	}
}

func TestWhatFluxIsTold(t *testing.T) {
	const other = `{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization,
  metadata: {name: other, namespace: flux-system},
  spec: {path: ./other, dependsOn: [{name: app}], sourceRef: {kind: GitRepository, name: flux-system}}}`
	side := func(declaration, app string) files {
		return files{"../cluster/app.yaml": docs(declaration, other), "all.yaml": app, "../other/all.yaml": anchor}
	}
	old := side(kustomization, settings)

	step := trees(t, "", old, side(edit(kustomization, "name: app", "name: renamed"), settings))
	assert.Equal(t, "failing dangling/removed Kustomization flux-system/other", brief(step))
	assert.True(t, step.Risks[0].onlyByReading)

	moved := edit(kustomization, "targetNamespace: default", "targetNamespace: shop")
	step = trees(t, "", old, side(moved, docs(settings, deployment)))
	assert.Equal(t, "warning dangling/missing ConfigMap shop/settings", brief(step), "one for the namespace")
	step = trees(t, "", old, side(moved, docs(settings, "{apiVersion: v1, kind: Namespace, metadata: {name: shop}}")))
	assert.Empty(t, brief(step))
}
