package crdschema

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
)

func parse(t *testing.T, text string) (content map[string]any) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &content))
	return content
}

func withSpec(schema string) string { return "{type: object, properties: {spec: " + schema + "}}" }

func TestNarrowed(t *testing.T) {
	const fields, open = "{type: object, properties: {a: {type: string}}}", "{type: object, x-kubernetes-preserve-unknown-fields: true}"
	for _, c := range []struct{ old, now, want string }{
		{fields, "{type: object}", "spec.a"},
		{fields, open, ""},
		{fields, "{type: object, additionalProperties: {type: string}}", ""},
		{open, fields, "spec.* (any field that it does not list)"},
		{"{type: array, items: " + fields + "}", "{type: array, items: {type: object}}", "spec[].a"},
		{fields, "{type: object, required: [a], properties: {a: {type: string}}}", "spec.a is now required"},
		{fields, "{type: object, required: [a], properties: {a: {type: string, default: x}}}", ""},
		{"{type: object}", "{type: object, properties: {b: {type: object, required: [c]}}}", ""},
		{fields, "{type: string}", "spec must now be of type string"},
		{"{type: integer}", "{type: number, format: double}", ""},
		{"{type: integer}", "{x-kubernetes-int-or-string: true}", ""},
		{"{enum: [a, b]}", "{enum: [a, c]}", "spec may no longer be [b]"},
		{"{enum: [a]}", "{}", ""},
		{"{}", "{enum: [a]}", "spec must now be one of [a]"},
		{"{maximum: 9}", "{maximum: 8.5}", "spec now has maximum 8.5"},
		{"{maximum: 9, minimum: 2}", "{maximum: 10, minimum: 1, minLength: 0}", ""},
		{"{}", "{minLength: 1}", "spec now has minLength 1"},
		{"{pattern: a}", "{pattern: b}", "spec now has pattern b"},
		{"{nullable: true}", "{}", "spec may no longer be null"},
		{"{}", "{x-kubernetes-list-type: set}", "spec may no longer hold duplicates"},
		{"{}", "{x-kubernetes-validations: [{rule: self > 1}]}", "spec now has the rule self > 1"},
		{"{x-kubernetes-validations: [{rule: self > 1}]}", "{x-kubernetes-validations: [{rule: 'self  > 1', message: m}]}", ""},
	} {
		n := Narrowed(parse(t, withSpec(c.old)), parse(t, withSpec(c.now)))
		assert.ElementsMatch(t, slices.DeleteFunc([]string{c.want}, func(s string) bool { return s == "" }), append(n.Dropped, n.Tightened...), c.now)
	}
}

func TestViolationsFillDefaultsAndQuoteNoValue(t *testing.T) {
	var spec apiextensionsv1.CustomResourceDefinitionSpec
	require.NoError(t, yaml.Unmarshal([]byte("versions: [{name: v1, schema: {openAPIV3Schema: "+withSpec(`{type: object, required: [mode, name], properties: {
  mode: {type: string, default: a}, name: {type: string}, since: {type: string, format: date}, key: {type: string, pattern: '^k'},
  port: {x-kubernetes-int-or-string: true, anyOf: [{type: integer}, {type: string}]}, size: {type: integer}}}`)+"}}]"), &spec))
	messages := func(content string) (all []string) {
		for _, v := range New(spec).Violations(&unstructured.Unstructured{Object: parse(t, "{apiVersion: a.test/v1, spec: "+content+"}")}) {
			all = append(all, v.Message)
		}
		return all
	}
	assert.Empty(t, messages("{name: a, size: null, port: http}"))
	assert.Equal(t, []string{
		"spec.key should match '^k'", "spec.name is required", "spec.since must be of type date", "spec.size must be of type integer",
	}, messages("{since: hunter2, key: hunter2, size: hunter2}"))
}
