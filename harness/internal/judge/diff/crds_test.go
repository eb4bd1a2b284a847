package diff

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	itemsCRD  = "CustomResourceDefinition items.shop.test"
	anySchema = "{type: object, x-kubernetes-preserve-unknown-fields: true}"
	sized     = "{type: object, properties: {size: {type: integer}, color: {type: string}}}"
	item      = "{apiVersion: shop.test/v1, kind: Item, metadata: {name: first}, spec: {size: 10}}"
)

func definitionOf(spec string) string {
	return `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: items.shop.test},
  spec: {group: shop.test, scope: Namespaced, names: {kind: Item, plural: items}, versions: [
    {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {spec: ` + spec + `}}}}]}}`
}

func TestACRDsVersions(t *testing.T) {
	one := definitionOf(anySchema)
	two := edit(edit(one, "storage: true", "storage: false"), "versions: [", "versions: [{name: v2, served: true, storage: true}, ")
	unserved := edit(two, "name: v1, served: true", "name: v1, served: false")
	onlyV2 := edit(one, "name: v1", "name: v2")
	const gone = "warning removed-api/ " + itemsCRD
	assert.Equal(t, "", brief(manifests(t, one, two)))
	assert.Equal(t, "failing upgrade-failed/stored-version "+itemsCRD, brief(manifests(t, one, onlyV2)))
	assert.Equal(t, gone, brief(manifests(t, two, onlyV2)))
	assert.Equal(t, gone, brief(manifests(t, two, unserved)))
	assert.Equal(t, "failing removed-api/ Item default/first; "+gone, brief(manifests(t, docs(two, item), docs(unserved, item))))

	steps := stepsOf(t, edit(byManifests, "}}}]", "}}}, {rollback: all}]"), files{"old.yaml": one, "new.yaml": two})
	assert.Equal(t, "failing upgrade-failed/stored-version "+itemsCRD, brief(steps[1]))
}

func TestObjectsUnderAChangedSchema(t *testing.T) {
	const dropped, tightened = "warning lost/field-dropped " + itemsCRD, "warning api-error/tightened app"
	limited := edit(sized, "integer", "integer, maximum: 9")
	fixed := edit(sized, "integer", "integer, x-kubernetes-validations: [{rule: self == oldSelf}]")
	for _, c := range []struct{ oldSchema, newSchema, newSpec, want string }{
		{sized, edit(sized, "color", "shade"), "size: 10", dropped},
		{sized, edit(sized, "size", "count"), "size: 10", "failing lost/field-dropped Item default/first; " + dropped},
		{sized, edit(sized, "size", "count"), "count: 10", dropped},
		{sized, sized, "size: 10, colour: red", "failing lost/field-dropped Item default/first"},
		{sized, sized, "size: 10, colour: null", ""},
		{edit(sized, "size", "count"), edit(sized, "size", "count"), "size: 11", ""},
		{sized, limited, "size: 9", tightened},
		{sized, limited, "size: 10", tightened + "; warning api-error/unwritable Item default/first"},
		{sized, limited, "size: 11", "failing upgrade-failed/invalid Item default/first; " + tightened},
		{fixed, fixed, "size: 11", "failing upgrade-failed/immutable Item default/first"},
		{fixed, fixed, "size: 10, color: red", ""},
	} {
		step := manifests(t, docs(definitionOf(c.oldSchema), item), docs(definitionOf(c.newSchema), edit(item, "size: 10", c.newSpec)))
		assert.Equal(t, c.want, brief(step), "%s under %s", c.newSpec, c.newSchema)
	}
}

func TestCRDsThatHelmLeavesStale(t *testing.T) {
	const stale = "warning api-error/stale-crd app"
	deeper := definitionOf(edit(sized, "properties: {", "properties: {depth: {type: integer}, "))
	among := files{"v1/crds/crd.yaml": definitionOf(sized), "v2/crds/crd.yaml": definitionOf(edit(sized, "integer", "integer, description: How big"))}
	assert.Equal(t, "", brief(stepsOf(t, byHelm, among)[0]))

	among["v2/crds/crd.yaml"] = deeper
	assert.Equal(t, stale, brief(stepsOf(t, byHelm, among)[0]))

	among["v2/templates/item.yaml"] = edit(item, "size", "depth")
	assert.Equal(t, "failing lost/field-dropped Item default/first; "+stale, brief(stepsOf(t, byHelm, among)[0]))
	assert.Equal(t, "", brief(stepsOf(t, edit(byHelm, "true", "false"), among)[0]))

	delete(among, "v1/crds/crd.yaml")
	step := stepsOf(t, byHelm, among)[0]
	require.Equal(t, "failing upgrade-failed/stale-crd Item default/first; "+stale, brief(step))
	assert.Equal(t, []string{"items.shop.test is not installed"}, step.Risks[1].Details)
}

func TestCRDsThatAreAlwaysSkippedComeFromElsewhere(t *testing.T) {
	among := files{"v1/crds/crd.yaml": definitionOf(sized), "v2/crds/crd.yaml": definitionOf(sized), "v2/templates/item.yaml": item}
	assert.Equal(t, "", brief(stepsOf(t, edit(byHelm, "helm: v1", "helm: {chart: v1, skipCRDs: true}"), among)[0]))
}

func TestACRDThatMovesToTheCRDsFolder(t *testing.T) {
	among := files{"v1/templates/crd.yaml": definitionOf(sized), "v2/crds/crd.yaml": definitionOf(sized)}
	for _, body := range []string{byHelm, edit(byHelm, "true", "false")} {
		assert.Equal(t, "failing lost/deleted "+itemsCRD, brief(stepsOf(t, body, among)[0]))
	}
	among["v1/templates/crd.yaml"] = annotated(definitionOf(sized), "helm.sh/resource-policy: keep")
	assert.Equal(t, "", brief(stepsOf(t, byHelm, among)[0]))
}
