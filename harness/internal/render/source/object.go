package source

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	kubejson "k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"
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

// String gives "Kind namespace/name".
func (o Object) String() string {
	return o.GetKind() + " " + path.Join(o.GetNamespace(), o.GetName())
}

// Key is the same for an object under any version of its API.
func (o Object) Key() string { return o.GroupVersionKind().Group + "/" + o.String() }

// Copy shares nothing with the original.
func (o Object) Copy() Object { return Object{o.DeepCopy(), o.From, o.Wave} }

// Parse reads YAML documents or JSON values, and unpacks lists. Its error is input.Problems.
func Parse(file string, data []byte) ([]Object, error) {
	objects, err := ParseAsHelm(file, data)
	problems := overlooked(file, data)
	problems.Gather(err)
	return objects, problems.Err()
}

// ParseAsHelm is Parse for a chart's output. Where a --- is missing, it drops an object, as a real install does.
func ParseAsHelm(file string, data []byte) ([]Object, error) {
	var objects []Object
	var problems input.Problems
	eachDocument(file, data, &problems, func(start input.Pos, value json.RawMessage) {
		var content any
		if err := kubejson.Unmarshal(value, &content); err != nil {
			problems.Add(start, "%v", err)
		}
		objects = append(objects, unpack(content, start, &problems)...)
	})
	return objects, problems.Err()
}

func unpack(content any, from input.Pos, problems *input.Problems) []Object {
	switch content := content.(type) {
	case nil:
	case []any:
		var objects []Object
		for _, item := range content {
			objects = append(objects, unpack(item, from, problems)...)
		}
		return objects
	case map[string]any:
		o := Object{Unstructured: &unstructured.Unstructured{Object: content}, From: from}
		switch items, isList := content["items"]; {
		case isList && (o.GetName() == "" || o.GetKind() == "List" || IsBuiltIn(o) && strings.HasSuffix(o.GetKind(), "List")):
			return unpack(items, from, problems)
		case o.GetKind() == "" || o.GetAPIVersion() == "":
			problems.Add(from, "not a Kubernetes object: it needs apiVersion and kind")
		case o.GetName() == "" && o.GetGenerateName() == "":
			problems.Add(from, "this %s needs metadata.name, as a string", o.GetKind())
		default:
			return []Object{o}
		}
	default:
		problems.Add(from, "not a Kubernetes object: it is not a map")
	}
	return nil
}

// checkFields finds what server-side apply would refuse in an object of a built-in kind.
func checkFields(o Object, problems *input.Problems) {
	if o.GetName() == "" {
		problems.Add(o.From, "this %s needs metadata.name: generateName cannot be applied", o.GetKind())
	}
	gvk := o.GroupVersionKind()
	if gvk.Group == "kustomize.config.k8s.io" {
		problems.Add(o.From, "a %s is built only from a file named kustomization.yaml", gvk.Kind)
	}
	typed, err := scheme.Scheme.New(gvk)
	if runtime.IsNotRegisteredError(err) {
		if message := misspelling(o); message != "" {
			problems.Add(o.From, "%s", message)
		}
		return
	}
	data, err := o.MarshalJSON()
	var faults []error
	if err == nil {
		faults, err = strictjson.UnmarshalStrict(data, typed)
	}
	for _, fault := range slices.DeleteFunc(append(faults, err), func(e error) bool { return e == nil }) {
		problems.Add(o.From, "%s: %v", o, fault)
	}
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

// IsBuiltIn tells an object of one of Kubernetes' own API groups.
func IsBuiltIn(o Object) bool { return scheme.Scheme.IsGroupRegistered(o.GroupVersionKind().Group) }

// IsCustom tells an object whose kind a CRD or an APIService must define.
func IsCustom(o Object) bool {
	// client-go's scheme lacks these two groups.
	group := o.GroupVersionKind().Group
	return !IsBuiltIn(o) && group != "apiextensions.k8s.io" && group != "apiregistration.k8s.io"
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
	encoded, _, _ := unstructured.NestedStringMap(o.Object, "data")
	for key, text := range encoded {
		if value, err := base64.StdEncoding.DecodeString(text); err == nil {
			values[key] = value
		}
	}
	plain, _, _ := unstructured.NestedStringMap(o.Object, "stringData")
	for key, value := range plain {
		values[key] = []byte(value)
	}
	return values
}
