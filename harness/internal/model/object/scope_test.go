package object

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

func parse(t *testing.T, text string) Object {
	var content map[string]any
	require.NoError(t, yaml.Unmarshal([]byte(text), &content))
	return New(content, input.Pos{})
}

func TestAnObjectIsPlacedByKubernetesThenByItsCRDThenAsWritten(t *testing.T) {
	scopes := Scopes{}
	for kind, scope := range map[string]string{"NodePool": "Cluster", "ClusterSet": "Namespaced"} {
		scopes.Learn(parse(t, "{kind: CustomResourceDefinition, spec: {group: a.test, scope: "+scope+", names: {kind: "+kind+"}}}"))
	}
	for text, want := range map[string]string{
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: x}}":                         "ConfigMap shop/x",
		"{apiVersion: v1, kind: ConfigMap, metadata: {name: x, namespace: own}}":         "ConfigMap own/x",
		"{apiVersion: v1, kind: Namespace, metadata: {name: x, namespace: own}}":         "Namespace x",
		"{apiVersion: a.test/v1, kind: NodePool, metadata: {name: x, namespace: own}}":   "NodePool x",
		"{apiVersion: a.test/v1, kind: ClusterSet, metadata: {name: x}}":                 "ClusterSet shop/x",
		"{apiVersion: b.test/v1, kind: ClusterClass, metadata: {name: x, namespace: a}}": "ClusterClass a/x",
		"{apiVersion: b.test/v1, kind: ClusterIssuer, metadata: {name: x}}":              "ClusterIssuer x",
		"{apiVersion: b.test/v1, kind: Node, metadata: {name: x}}":                       "Node shop/x",
	} {
		o := parse(t, text)
		assert.Equal(t, want, scopes.Place(o, "shop").String())
		assert.Equal(t, parse(t, text), o, "the original is not changed")
	}
}

func TestOneEmptyValueHidesNoOtherOfASecret(t *testing.T) {
	secret := parse(t, "{kind: Secret, data: {a: b25l, b: null}, stringData: {c: two, d: null}}")
	assert.Equal(t, map[string][]byte{"a": []byte("one"), "b": {}, "c": []byte("two"), "d": {}}, SecretData(secret))
}
