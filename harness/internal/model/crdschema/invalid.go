package crdschema

import (
	"cmp"
	"errors"
	"maps"
	"reflect"
	"slices"
	"strings"

	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	openapierrors "k8s.io/kube-openapi/pkg/validation/errors"
	"k8s.io/kube-openapi/pkg/validation/strfmt"
	"k8s.io/kube-openapi/pkg/validation/validate"
)

// Violation is a value that a schema refuses.
type Violation struct {
	// Message names the field and the rule. It never holds the value, which may be a secret.
	Message string
	value   any
}

// Same reports whether two are of one value under one rule.
func (v Violation) Same(other Violation) bool {
	return v.Message == other.Message && reflect.DeepEqual(v.value, other.value)
}

// Violations validates an object against its version's OpenAPI schema. CEL rules are not evaluated.
func (s *Schemas) Violations(object *unstructured.Unstructured) (found []Violation) {
	schema := s.Of(object.GroupVersionKind().Version)
	if schema == nil {
		return nil
	}
	content := runtime.DeepCopyJSON(object.Object)
	delete(content, "status")
	fillDefaults(content, schema)
	for _, err := range validate.NewSchemaValidator(schema.ToKubeOpenAPI(), nil, "", strfmt.Default).Validate(content).Errors {
		v := Violation{Message: err.Error()} // of anyOf, oneOf and the like, which quote no value
		if fault, ok := errors.AsType[*openapierrors.Validation](err); ok {
			v.Message, v.value = strings.Replace(v.Message, " in body", "", 1), fault.Value
			if fault.Code() == openapierrors.InvalidTypeCode {
				v.Message, _, _ = strings.Cut(v.Message, ": ")
			}
		}
		v.Message = strings.TrimPrefix(v.Message, ".")
		if v.Message != "status is required" {
			found = append(found, v)
		}
	}
	slices.SortFunc(found, func(a, b Violation) int { return cmp.Compare(a.Message, b.Message) })
	return found
}

// fillDefaults drops nulls and sets defaults, as the API server does before it validates.
// Its own package for that would bring in all of CEL.
func fillDefaults(content any, schema *structural.Structural) {
	if schema == nil {
		return
	}
	switch content := content.(type) {
	case []any:
		for _, item := range content {
			fillDefaults(item, schema.Items)
		}
	case map[string]any:
		maps.DeleteFunc(content, func(name string, value any) bool { return value == nil && !schema.Properties[name].Nullable })
		for name, property := range schema.Properties {
			if _, set := content[name]; !set && property.Default.Object != nil {
				content[name] = runtime.DeepCopyJSONValue(property.Default.Object)
			}
		}
		for name, value := range content {
			fillDefaults(value, fieldOf(schema, name))
		}
	}
}

// fieldOf is nil for a field that the schema does not describe.
func fieldOf(schema *structural.Structural, name string) *structural.Structural {
	if property, known := schema.Properties[name]; known {
		return &property
	}
	if schema.AdditionalProperties != nil {
		return schema.AdditionalProperties.Structural
	}
	return nil
}

// ImmutableChanges gives the paths at which two versions of an object differ under the rule self == oldSelf.
func (s *Schemas) ImmutableChanges(before, after *unstructured.Unstructured) []string {
	schema := s.Of(after.GroupVersionKind().Version)
	if schema == nil || before.GetAPIVersion() != after.GetAPIVersion() {
		return nil
	}
	old, now := runtime.DeepCopyJSON(before.Object), runtime.DeepCopyJSON(after.Object)
	fillDefaults(old, schema)
	fillDefaults(now, schema)
	return immutableChanges(old["spec"], now["spec"], fieldOf(schema, "spec"), "spec")
}

func immutableChanges(old, now any, schema *structural.Structural, path string) (paths []string) {
	// Such a rule holds only where both versions have the field.
	if schema == nil || old == nil || now == nil || reflect.DeepEqual(old, now) {
		return nil
	}
	for _, rule := range schema.XValidations {
		if text := strings.Join(strings.Fields(rule.Rule), ""); text == "self==oldSelf" || text == "oldSelf==self" {
			return []string{path}
		}
	}
	oldFields, _ := old.(map[string]any)
	newFields, _ := now.(map[string]any)
	for _, name := range slices.Sorted(maps.Keys(newFields)) {
		paths = append(paths, immutableChanges(oldFields[name], newFields[name], fieldOf(schema, name), path+"."+name)...)
	}
	return paths
}
