// Package object holds a Kubernetes object as it was rendered, and decides what it is called and whether it has a
// namespace.
package object

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// Object is a Kubernetes object, and the place where it was written.
type Object struct {
	*unstructured.Unstructured
	From input.Pos
	// Wave orders a component's parts: each is applied whole before the next.
	Wave int
}

// New wraps an object's content, and does not copy it.
func New(content map[string]any, from input.Pos) Object {
	return Object{Unstructured: &unstructured.Unstructured{Object: content}, From: from}
}

// Copy shares nothing with the original.
func (o Object) Copy() Object { return Object{o.DeepCopy(), o.From, o.Wave} }

// Content is the object as free-form data.
func (o Object) Content() map[string]any { return o.Object }

// Field gives the value at a path such as "spec.replicas". It is nil if the object lacks it.
func (o Object) Field(path string) any { return FieldAt(o.Object, path) }

// FieldAt is Field for any free-form data.
func FieldAt(content map[string]any, path string) any {
	value, _, _ := unstructured.NestedFieldNoCopy(content, strings.Split(path, ".")...)
	return value
}

// MapAt gives the map at a path, in place. It is nil if there is none.
func MapAt(content map[string]any, path ...string) map[string]any {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	found, _ := value.(map[string]any)
	return found
}

// Text is Field for a string.
func (o Object) Text(path string) string {
	text, _ := o.Field(path).(string)
	return text
}

// Number is Field for a whole number.
func (o Object) Number(path string, byDefault int) int {
	if n, isSet := o.Field(path).(int64); isSet {
		return int(n)
	}
	return byDefault
}

// Annotation is empty if the object lacks it.
func (o Object) Annotation(name string) string {
	annotations, _ := o.Field("metadata.annotations").(map[string]any)
	value, _ := annotations[name].(string)
	return value
}

// AnnotationList splits an annotation at its commas.
func (o Object) AnnotationList(name string) []string {
	return strings.FieldsFunc(o.Annotation(name), func(r rune) bool { return r == ',' || r == ' ' })
}

// Maps gives the maps in the list at a path, in place.
func Maps(content map[string]any, path ...string) []map[string]any {
	field, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	list, _ := field.([]any)
	var found []map[string]any
	for _, item := range list {
		if m, ok := item.(map[string]any); ok {
			found = append(found, m)
		}
	}
	return found
}

// Overlay puts each of top in the place of the object of the same name, or else at the end.
func Overlay(base, top []Object) []Object {
	base = slices.Clone(base)
	at := make(map[Key]int, len(base))
	for i, o := range base {
		at[o.Key()] = i
	}
	for _, o := range top {
		key := o.Key()
		if i, ok := at[key]; ok {
			base[i] = o
		} else {
			at[key] = len(base)
			base = append(base, o)
		}
	}
	return base
}

// Marshal writes objects as YAML documents.
func Marshal(objects []Object) (*bytes.Buffer, error) {
	var out bytes.Buffer
	for _, o := range objects {
		text, err := yaml.Marshal(o.Object)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", o, err)
		}
		out.WriteString("---\n")
		out.Write(text)
	}
	return &out, nil
}

// SecretValues lists the data of the Secrets among the objects.
func SecretValues(objects []Object) (values [][]byte) {
	for _, o := range objects {
		values = slices.AppendSeq(values, maps.Values(SecretData(o)))
	}
	return values
}

// SecretData gives a Secret's values by their keys, and nothing of any other object.
func SecretData(o Object) map[string][]byte {
	if o.GetKind() != "Secret" {
		return nil
	}
	values := map[string][]byte{}
	for key, text := range o.Texts("data") {
		if value, err := base64.StdEncoding.DecodeString(text); err == nil {
			values[key] = value
		}
	}
	for key, value := range o.Texts("stringData") {
		values[key] = []byte(value)
	}
	return values
}

// Texts gives the map at a path. A null is an empty text, as for the API server, and one odd value hides no other.
func (o Object) Texts(path string) map[string]string {
	written, _ := o.Field(path).(map[string]any)
	texts := make(map[string]string, len(written))
	for key, value := range written {
		texts[key] = ""
		if value != nil {
			texts[key] = fmt.Sprint(value)
		}
	}
	return texts
}
