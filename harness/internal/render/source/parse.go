package source

import (
	"encoding/json"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// Parse reads YAML documents or JSON values, and unpacks lists. Its error is input.Problems.
func Parse(file string, data []byte) ([]object.Object, error) {
	objects, err := ParseAsHelm(file, data)
	problems := overlooked(file, data)
	problems.Gather(err)
	return objects, problems.Err()
}

// ParseAsHelm is Parse for a chart's output. Where a --- is missing, it drops an object, as a real install does.
func ParseAsHelm(file string, data []byte) ([]object.Object, error) {
	var objects []object.Object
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

func unpack(content any, from input.Pos, problems *input.Problems) []object.Object {
	switch content := content.(type) {
	case nil:
	case []any:
		var objects []object.Object
		for _, item := range content {
			objects = append(objects, unpack(item, from, problems)...)
		}
		return objects
	case map[string]any:
		o := object.Object{Unstructured: &unstructured.Unstructured{Object: content}, From: from}
		switch items, isList := content["items"]; {
		case isList && (o.GetName() == "" || o.GetKind() == "List" || object.IsBuiltIn(o) && strings.HasSuffix(o.GetKind(), "List")):
			return unpack(items, from, problems)
		case o.GetKind() == "" || o.GetAPIVersion() == "":
			problems.Add(from, "not a Kubernetes object: it needs apiVersion and kind")
		case o.GetName() == "" && o.GetGenerateName() == "":
			problems.Add(from, "this %s needs metadata.name, as a string", o.GetKind())
		default:
			return []object.Object{o}
		}
	default:
		problems.Add(from, "not a Kubernetes object: it is not a map")
	}
	return nil
}
