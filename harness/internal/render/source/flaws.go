package source

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	strictjson "sigs.k8s.io/json"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// OldFlaws holds what the API server would refuse in the old side of a comparison. That side is deployed somewhere,
// so the same flaw does not stop the new side either: it is left out of both.
type OldFlaws struct {
	// Learning is true while the old side is rendered.
	Learning bool
	// Quiet leaves out the note about each flaw.
	Quiet bool
	known map[flaw]bool
}

type flaw struct {
	of object.Key
	// content is the flawed field, or the whole object, so that an edit of it is a new flaw.
	content string
}

// has may be called on nil.
func (f *OldFlaws) has(o object.Object, content string) bool {
	if f == nil {
		return false
	}
	if f.Learning && f.known == nil {
		f.known = map[flaw]bool{}
	}
	if f.Learning {
		f.known[flaw{o.Key(), content}] = true
	}
	return f.known[flaw{o.Key(), content}]
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// Check finds what server-side apply would refuse, and gives the objects without their OldFlaws.
func (r *Renderer) Check(objects []object.Object) []object.Object {
	return slices.DeleteFunc(slices.Clone(objects), func(o object.Object) bool {
		unknown, faults := findFlaws(o)
		for _, path := range unknown {
			parent, name := findField(o.Object, path)
			if !r.OldFlaws.has(o, fmt.Sprint(listIndex.ReplaceAllString(path, ""), parent[name])) {
				r.Problems.Add(o.From, "%s: unknown field %q", o, path)
				continue
			}
			delete(parent, name)
			r.noteOldFlaw(o, fmt.Sprintf("%s: the unknown field %q is left out", o, path))
		}
		if len(faults) > 0 && r.OldFlaws.has(o, fmt.Sprint(o.Object)) {
			r.noteOldFlaw(o, fmt.Sprintf("%s is left out: %s", o, faults[0]))
			return true
		}
		for _, fault := range faults {
			r.Problems.Add(o.From, "%s", fault)
		}
		return false
	})
}

func (r *Renderer) noteOldFlaw(o object.Object, text string) {
	if r.OldFlaws.Learning && !r.OldFlaws.Quiet {
		r.warnOnce(o.From, errors.New(text+"; the old side has this flaw already"))
	}
}

// findFlaws gives the paths of an object's unknown fields, and its other faults.
func findFlaws(o object.Object) (unknown, faults []string) {
	if o.GetName() == "" {
		faults = append(faults, fmt.Sprintf("this %s needs metadata.name: generateName cannot be applied", o.GetKind()))
	}
	gvk := o.GroupVersionKind()
	if gvk.Group == "kustomize.config.k8s.io" {
		faults = append(faults, fmt.Sprintf("a %s is built only from a file named kustomization.yaml", gvk.Kind))
	}
	typed, err := scheme.Scheme.New(gvk)
	if runtime.IsNotRegisteredError(err) {
		if message := misspelling(o); message != "" {
			faults = append(faults, message)
		}
		return nil, faults
	}
	data, _ := o.MarshalJSON() // it came from JSON
	strict, err := strictjson.UnmarshalStrict(data, typed, strictjson.DisallowUnknownFields)
	if err != nil {
		faults = append(faults, fmt.Sprintf("%s: %v", o, err))
	}
	for _, err := range strict {
		if field, ok := errors.AsType[strictjson.FieldError](err); ok {
			unknown = append(unknown, field.FieldPath())
		}
	}
	return unknown, faults
}

// findField gives the map that holds the field at a path such as "spec.containers[0].x", and the field's name.
// The last name may hold dots.
func findField(content map[string]any, path string) (map[string]any, string) {
	if _, isHere := content[path]; isHere {
		return content, path
	}
	first, rest, _ := strings.Cut(path, ".")
	name, index, isList := strings.Cut(strings.TrimSuffix(first, "]"), "[")
	inner := content[name]
	if list, _ := inner.([]any); isList {
		i, _ := strconv.Atoi(index) // the decoder wrote it
		inner = list[i]
	}
	if fields, ok := inner.(map[string]any); ok {
		return findField(fields, rest)
	}
	return nil, ""
}
