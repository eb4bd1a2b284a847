package collect

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

func parseOne(t *testing.T, text string) *unstructured.Unstructured {
	objects, err := source.Parse("test", []byte(text))
	require.NoError(t, err)
	return objects[0].Unstructured
}

func itemsWith(t *testing.T, generation int, fields string) *definition {
	return parseDefinition(parseOne(t, fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
metadata: {name: items.shop.test, generation: %d}, spec: {group: shop.test, names: {kind: Item, plural: items},
versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {
spec: {type: object, properties: {%s}}}}}}]}}`, generation, fields)))
}

func TestFieldsThatASchemaLacks(t *testing.T) {
	item := parseOne(t, `{apiVersion: shop.test/v1, kind: Item, metadata: {name: a, labels: {a: b}}, status: {old: 1},
spec: {size: 1, mode: fast, empty: {}, unset: null, parts: [{name: a, colour: red}, {colour: blue}]}}`)
	old := itemsWith(t, 1, `size: {type: integer}, mode: {type: string, default: fast}`)
	now := itemsWith(t, 2, `parts: {type: array, items: {type: object, properties: {name: {type: string}}}}`)
	assert.Equal(t, []string{"spec.mode", "spec.parts[].colour", "spec.size"}, now.unknownIn(item))

	stored := contents{map[string]unstructured.Unstructured{"uid": *item}, definitions{schema.GroupKind{Group: "shop.test", Kind: "Item"}: old}}
	assert.Equal(t, []string{"spec.parts[].colour", "spec.size"}, stored.unknownTo(now, "uid"), "a default is nobody's data")
	assert.Empty(t, stored.unknownTo(old, "uid"), "the CRD has not changed")
}
