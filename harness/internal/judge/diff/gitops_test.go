package diff

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	fluxSource = `{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: flux-system, namespace: flux-system},
  spec: {url: "https://git.test/fleet", ref: {branch: main}}}`
	kustomization = fluxSource + `
---
{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: app, namespace: flux-system},
  spec: {path: ./app, prune: true, targetNamespace: default, sourceRef: {kind: GitRepository, name: flux-system}}}`
	fluxRelease = fluxSource + `
---
{apiVersion: helm.toolkit.fluxcd.io/v2, kind: HelmRelease, metadata: {name: app, namespace: default},
  spec: {chart: {spec: {chart: ./app, reconcileStrategy: Revision, sourceRef: {kind: GitRepository, name: flux-system, namespace: flux-system}}}}}`
	application = `{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: app, namespace: argocd},
  spec: {source: {repoURL: "https://git.test/fleet", path: app, targetRevision: HEAD},
  destination: {server: "https://kubernetes.default.svc", namespace: default}, syncPolicy: {automated: {prune: true}}}}`
	chartFile = "{apiVersion: v2, name: app, version: 1.0.0}"
)

// trees compares two repositories, whose cluster folder declares the folder app.
func trees(t *testing.T, declaration string, old, now files) Step {
	t.Helper()
	t.Setenv("REHEARSE_CACHE", t.TempDir())
	among := files{}
	for root, app := range map[string]files{"old": old, "new": now} {
		among[root+"/cluster/app.yaml"] = declaration
		for name, text := range app {
			among[filepath.Join(root, "app", name)] = text
		}
	}
	return stepsOf(t, byTrees, among)[0]
}

const byTrees = `stack: {kubernetes: 1.31, fleet: {gitops: old/cluster, only: [changed]}}
steps: [{upgrade: {fleet: {gitops: new/cluster}}}]
`

func TestEachToolPrunesAndForcesInItsOwnWay(t *testing.T) {
	const lostClaim, immutable = "failing lost/deleted PersistentVolumeClaim default/data", "failing upgrade-failed/immutable "
	forced := edit(kustomization, "prune: true", "prune: true, force: true")
	newJob, hook := edit(job, "migrate:1", "migrate:2"), "argocd.argoproj.io/hook: PreSync"
	const once = "kustomize.toolkit.fluxcd.io/ssa: IfNotPresent"
	for name, c := range map[string]struct{ declaration, old, now, want string }{
		"Flux prunes a claim":       {kustomization, claim, "", lostClaim},
		"Flux prunes a CRD":         {kustomization, definitionOf(anySchema), "", "warning lost/deleted " + itemsCRD},
		"Flux is told not to":       {edit(kustomization, "prune: true", "prune: false"), claim, "", ""},
		"the claim tells it not to": {kustomization, annotated(claim, "kustomize.toolkit.fluxcd.io/prune: disabled"), "", ""},
		"Flux updates a Job":        {kustomization, job, newJob, immutable + "Job default/migrate"},
		"Flux forces a Job":         {forced, job, newJob, ""},
		"Flux forces a claim":       {forced, claim, edit(claim, "ReadWriteOnce", "ReadWriteMany"), lostClaim},
		"Flux applies a Job once":   {kustomization, annotated(job, once), annotated(newJob, once), ""},
		"Argo CD prunes a claim":    {application, claim, "", lostClaim},
		"Argo CD is told not to":    {application, annotated(claim, "argocd.argoproj.io/sync-options: Prune=false"), "", ""},
		"Argo CD updates a Job":     {application, job, newJob, immutable + "Job default/migrate"},
		"Argo CD runs a hook again": {application, annotated(job, hook), annotated(newJob, hook), ""},
	} {
		step := trees(t, c.declaration, files{"all.yaml": docs(anchor, c.old)}, files{"all.yaml": docs(anchor, c.now)})
		assert.Equal(t, c.want, brief(step), name)
		if c.want == "" && c.now == "" {
			assert.Equal(t, []string{"PersistentVolumeClaim default/data"}, step.Objects.Orphaned, name)
		}
		if c.now == annotated(newJob, hook) {
			assert.Equal(t, []Move{{"app", "migrate:1", "migrate:2"}}, step.Images, name)
		}
	}
}

func TestFluxLeavesCRDsStaleAndArgoCDDoesNot(t *testing.T) {
	chart := func(schema string) files {
		return files{"Chart.yaml": chartFile, "crds/crd.yaml": definitionOf(schema), "templates/all.yaml": anchor}
	}
	wider := edit(sized, "size:", "depth: {type: integer}, size:")
	stale := trees(t, fluxRelease, chart(sized), chart(wider))
	require.Equal(t, "warning api-error/stale-crd app", brief(stale))
	assert.Contains(t, stale.Risks[0].Advice, "CreateReplace")

	for _, declaration := range []string{edit(fluxRelease, "spec: {chart: {", "spec: {upgrade: {crds: CreateReplace}, chart: {"), application} {
		step := trees(t, declaration, chart(sized), chart(wider))
		assert.Empty(t, step.Risks)
		assert.Equal(t, []string{itemsCRD}, step.Objects.Changed)
	}
}

func TestFluxTakesOverACRDThatMovesIntoTheTemplates(t *testing.T) {
	in := func(folder string) files {
		return files{"Chart.yaml": chartFile, folder + "/crd.yaml": definitionOf(anySchema), "templates/all.yaml": anchor}
	}
	assert.Equal(t, "", brief(trees(t, fluxRelease, in("crds"), in("templates"))))
	refusing := edit(fluxRelease, "spec: {chart: {", "spec: {upgrade: {disableTakeOwnership: true}, chart: {")
	assert.Equal(t, "failing upgrade-failed/not-owned "+itemsCRD, brief(trees(t, refusing, in("crds"), in("templates"))))
}
