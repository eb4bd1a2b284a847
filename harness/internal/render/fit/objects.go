package fit

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

// standInMark is the annotation of every object that stands in for another.
const standInMark = "rehearse/stand-in"

// standIn makes an object with these fields beside its metadata.
func standIn(apiVersion string, ref object.Ref, fields map[string]any) object.Object {
	o := object.New(fields, input.Pos{})
	o.SetAPIVersion(apiVersion)
	o.SetKind(ref.Kind)
	o.SetNamespace(ref.Namespace)
	o.SetName(ref.Name)
	o.SetAnnotations(map[string]string{standInMark: "true"})
	return o
}

// Value stands in for one that cannot be read. It differs for each, so that a switch from one to another shows.
func Value(names ...string) string { return secret.StandInPrefix + "-" + digest(names)[:6] }

func digest[T any](value T) string {
	text, _ := json.Marshal(value) // it came from JSON
	return fmt.Sprintf("%x", sha256.Sum256(text))
}

// Secret stands in for one whose values cannot be read.
func Secret(namespace, name, secretType string, keys []string) object.Object {
	o := standIn("v1", object.Ref{Kind: "Secret", Namespace: namespace, Name: name}, map[string]any{})
	addKeys(o, keys)
	if strings.HasPrefix(secretType, "kubernetes.io/") && len(keys) > 0 {
		o.Object["type"] = secretType
	}
	return o
}

// addKeys gives a Secret or a ConfigMap those of the keys that it lacks.
func addKeys(o object.Object, keys []string) {
	field := "data"
	if o.Is("Secret") {
		field = "stringData"
	}
	for _, key := range keys {
		has := func(field string) bool { return object.MapAt(o.Object, field)[key] != nil }
		if slices.ContainsFunc([]string{"data", "stringData", "binaryData"}, has) {
			continue
		}
		value := Value(o.GetName(), key)
		if key == corev1.DockerConfigJsonKey { // The API server parses it.
			value = `{"auths": {}}`
		}
		set(o.Object, value, field, key)
	}
}

// set also replaces a null on its way, which charts often render for an empty map.
func set(content map[string]any, value any, path ...string) {
	for _, field := range path[:len(path)-1] {
		if object.MapAt(content, field) == nil {
			content[field] = map[string]any{}
		}
		content = object.MapAt(content, field)
	}
	content[path[len(path)-1]] = value
}

// decode gives as much as can be read. Whether an object is valid is for the API server to say.
func decode[T any](content map[string]any) (typed T) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(content, &typed)
	return typed
}

// podTemplate gives a workload's template, in place. A custom object with no template stands for one, since operators
// take a pod's fields under their own names. It is nil for any other object.
func podTemplate(o object.Object) map[string]any {
	switch {
	case object.IsCustom(o) && object.MapAt(o.Object, "spec", "template", "spec") != nil:
	case object.IsCustom(o):
		return o.Object
	case !object.IsWorkload(o):
		return nil
	case o.GetKind() == "Pod":
		return o.Object
	case o.GetKind() == "CronJob":
		return object.MapAt(o.Object, "spec", "jobTemplate", "spec", "template")
	}
	return object.MapAt(o.Object, "spec", "template")
}

// podSpec is in place, and may be nil.
func podSpec(o object.Object) map[string]any { return object.MapAt(podTemplate(o), "spec") }

func readPod(o object.Object) corev1.PodSpec { return decode[corev1.PodSpec](podSpec(o)) }

// containers gives a workload's containers and init containers, in place.
func containers(o object.Object) []map[string]any {
	spec := podSpec(o)
	all := slices.Concat(object.Maps(spec, "initContainers"), object.Maps(spec, "containers"))
	if object.IsCustom(o) && object.MapAt(spec, "resources") != nil { // These are for the operator's own container.
		all = append(all, spec)
	}
	return all
}

func replicas(o object.Object) int { return max(o.Number("spec.replicas", 1), 0) }
