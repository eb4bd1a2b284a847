package object

import (
	"maps"
	"reflect"
)

// NotStartedMark is the annotation of a workload that rehearse applies with no pods.
const NotStartedMark = "rehearse/not-started"

// SameButForVersion reports whether two objects differ at most in the labels that each bump of a chart changes.
func SameButForVersion(a, b Object) bool {
	without := func(o Object) map[string]any {
		content, labels := maps.Clone(o.Object), o.Texts("metadata.labels")
		for _, label := range []string{"helm.sh/chart", "chart", "app.kubernetes.io/version"} {
			delete(labels, label)
		}
		content["metadata"] = []map[string]string{labels, o.Texts("metadata.annotations")}
		return content
	}
	return reflect.DeepEqual(without(a), without(b))
}
