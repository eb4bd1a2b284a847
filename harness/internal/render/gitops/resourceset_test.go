package gitops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func resourceSet(fields string) string {
	return manifest("fluxcd.controlplane.io/v1", "ResourceSet", "flux-system", "set", "spec:\n"+fields)
}

func inputProvider(name, spec string) string {
	return manifest("fluxcd.controlplane.io/v1", inputProviderKind, "flux-system", name, "spec: "+spec)
}

const inputProviderKind = "ResourceSetInputProvider"

const tenantSet = `  inputs: [{team: red, tag: 1}]
  inputsFrom: [{name: more}]
  commonMetadata: {labels: {by: set}}
  resources:
    - {apiVersion: v1, kind: Namespace, metadata: {name: shared}}
    - apiVersion: v1
      kind: ServiceAccount
      metadata:
        name: << inputs.team >>
        namespace: shared
        annotations:
          fluxcd.controlplane.io/reconcile: << if eq inputs.team "red" >>enabled<< else >>disabled<< end >>
  resourcesTemplate: |
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata: {name: << inputs.team | slugify >>, namespace: shared}
    spec:
      chart: {spec: {chart: chart, ` + ownSource + `}}
      values: {tag: << inputs.tag >>}
`

func TestAResourceSetMakesItsObjectsForEachInput(t *testing.T) {
	repository(t, chart("chart"), files{
		"cluster/set.yaml":    resourceSet(tenantSet),
		"cluster/inputs.yaml": inputProvider("more", "{type: Static, defaultValues: {team: Dark Blue, tag: 1}}"),
	})
	stage := loaded(t, "cluster", asItIs).Plan.Stages[0]
	assert.Equal(t, []string{"set", "red", "dark-blue"}, names(stage))
	assert.Equal(t, []string{"Namespace shared", "ServiceAccount red"}, objects(stage.Releases[0]))
	assert.Contains(t, rendered(t, stage.Releases[0]), "by: set")

	replace(t, "cluster/inputs.yaml", "tag: 1", "tag: 2")
	s := loaded(t, "cluster", sinceHead)
	assert.Contains(t, rendered(t, release(t, s.Plan.Stages[1], "dark-blue")), "app:2")
	assert.EqualValues(t, "rehearsed", statesIn(s)["cluster/inputs.yaml"])

	replace(t, "cluster/set.yaml", "  inputsFrom: [{name: more}]\n", "")
	assert.Equal(t, []string{"dark-blue"}, loaded(t, "cluster", sinceHead).Plan.Stages[1].Removed)
}

func TestAResourceSetMayCombineItsInputsAndHaveSteps(t *testing.T) {
	repository(t, files{"cluster/all.yaml": documents(
		inputProvider("our-zone", "{type: Static, defaultValues: {name: north}}"),
		resourceSet(`  inputStrategy: {name: Permute}
  inputs: [{team: red}, {team: blue}]
  inputsFrom: [{selector: {}}]
  steps:
    - {name: a, resources: [{apiVersion: v1, kind: Namespace, metadata: {name: "<< inputs.set.team >>-<< inputs.our_zone.name >>"}}]}
    - {name: b, resources: [{apiVersion: v1, kind: Namespace, metadata: {name: last}}]}`),
	)})
	set := loaded(t, "cluster", asItIs).Plan.Stages[0].Releases[0]
	assert.Equal(t, []string{"Namespace red-north", "Namespace blue-north", "Namespace last"}, objects(set))
	assert.Less(t, set.Objects[1].Wave, set.Objects[2].Wave)
}

func TestAResourceSetWithInputsFromOutsideLetsNoChangePass(t *testing.T) {
	repository(t, chart("chart"), files{
		"cluster/set.yaml": resourceSet(tenantSet), "cluster/inputs.yaml": inputProvider("more", "{type: GitHubPullRequest}"),
	})
	replace(t, "chart/values.yaml", "1", "2")
	_, err := load(t, "cluster", sinceHead)
	assert.ErrorContains(t, err, "it takes inputs that are not in the repository")
}
