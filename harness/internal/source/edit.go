package source

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

// Edits are the changes that a component makes to its rendered objects.
type Edits struct {
	Patches []scenario.Patch
	Images  map[string]string
}

// Apply returns edited copies.
func (e Edits) Apply(objects []Object) ([]Object, error) {
	var edited []Object
	var problems scenario.Problems
	for _, o := range objects {
		o, removed := o.Copy(), false
		for _, p := range e.Patches {
			if !targets(p, o) {
				continue
			}
			if removed = p.Remove; removed {
				break
			}
			if err := patch(o, p); err != nil {
				problems.Add(p.Pos, "patching %s: %v", o, err)
			}
		}
		if !removed {
			rewriteImages(o, e.Images)
			edited = append(edited, o)
		}
	}
	return edited, problems.Err()
}

func targets(p scenario.Patch, o Object) bool {
	return strings.EqualFold(p.Kind, o.GetKind()) && (p.Name == "" || p.Name == o.GetName()) &&
		(p.Namespace == "" || o.GetNamespace() == "" || p.Namespace == o.GetNamespace())
}

func missedTarget(p scenario.Patch, objects []Object) error {
	var names []string
	for _, o := range objects {
		names = append(names, o.GetKind(), o.GetKind()+" "+o.GetName())
	}
	want := strings.TrimSpace(p.Kind + " " + p.Name)
	return fmt.Errorf("the patch matches nothing: there is no %s%s", want, scenario.Suggest(want, slices.DeleteFunc(names, func(n string) bool { return n == want })))
}

func patch(o Object, p scenario.Patch) error {
	data, err := o.MarshalJSON()
	if err != nil {
		return err
	}
	// Both came from JSON, so they go back to it.
	merge, _ := json.Marshal(p.Merge)
	operations, _ := json.Marshal(p.JSON)
	switch typed, unknownKind := scheme.Scheme.New(o.GroupVersionKind()); {
	case p.JSON != nil:
		var decoded jsonpatch.Patch
		if decoded, err = jsonpatch.DecodePatch(operations); err == nil {
			data, err = decoded.Apply(data)
		}
	case p.Merge == nil:
	case unknownKind != nil:
		data, err = jsonpatch.MergePatch(data, merge)
	default:
		data, err = strategicpatch.StrategicMergePatch(data, merge, typed)
	}
	if err != nil {
		return err
	}
	return o.UnmarshalJSON(data)
}
