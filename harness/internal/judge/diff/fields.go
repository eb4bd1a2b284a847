package diff

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/wI2L/jsondiff"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// ChangedObject is an object or a hook that both sides have, and how it differs.
type ChangedObject struct {
	Object    string  `json:"object"`
	Component string  `json:"component"`
	Hook      bool    `json:"hook,omitempty"`
	Fields    []Field `json:"fields"`
}

// Field is one value that differs. Old is nil for one that is added, and New for one that is removed.
// Each is otherwise a text, a number, a switch, or an empty map or list.
type Field struct {
	// Path gives a list's item by its name if it has one: spec.containers[main].image.
	Path string `json:"path"`
	Old  any    `json:"old,omitempty"`
	New  any    `json:"new,omitempty"`
	// Noise is set for a field that changes with every version of a chart, and says which kind it is.
	Noise string `json:"noise,omitempty"`
}

// changedFields compares each object that a stage changes. It keeps no secret.
func changedFields(stage plan.Stage) []ChangedObject {
	changed := []ChangedObject{}
	add := func(old, next *plan.Object) {
		changed = append(changed, ChangedObject{
			Object: next.Key.String(), Component: next.Component, Hook: next.Origin == plan.FromHook,
			Fields: compareFields(old.Object, next.Object),
		})
	}
	for _, o := range changedObjects(stage) {
		add(stage.Before.Objects[o.Key], o)
	}
	for _, c := range stage.Changes {
		if c.Hooks == nil || c.Old == nil || c.IsTransient() {
			continue
		}
		was, now := hooksOf(stage.After, c.Old), hooksOf(stage.After, c.New)
		for _, key := range c.Hooks {
			if was[key] != nil && now[key] != nil {
				add(was[key], now[key])
			}
		}
	}
	return changed
}

// changedObjects gives the new version of each object that a stage changes, less the hooks.
func changedObjects(stage plan.Stage) []*plan.Object {
	isSame := map[string]bool{}
	for _, c := range stage.Changes {
		isSame[c.Name] = !c.Differs
	}
	return stage.After.Where(func(o *plan.Object) bool {
		old := stage.Before.Objects[o.Key]
		return old != nil && old != o && o.Origin != plan.FromHook && !isSame[o.Component] &&
			!reflect.DeepEqual(old.Content(), o.Content())
	})
}

func hooksOf(s *plan.State, r *source.Release) map[object.Key]*plan.Object {
	hooks := map[object.Key]*plan.Object{}
	for _, hook := range r.Hooks() {
		placed := s.Place(r, hook, plan.FromHook)
		hooks[placed.Key] = placed
	}
	return hooks
}

// fieldPath holds a path's steps as they are written: .spec, ["example.com/name"], [main], [0].
type fieldPath []string

func (p fieldPath) String() string { return strings.TrimPrefix(strings.Join(p, ""), ".") }

// key gives the name in the nth step from the end.
func (p fieldPath) key(n int) string {
	if n >= len(p) {
		return ""
	}
	return strings.Trim(p[len(p)-1-n], `.[]"`)
}

// setting gives the path as package secret takes it. The value of a variable goes by the variable's name.
func (p fieldPath) setting() string {
	if p.key(0) == "value" && len(p) > 1 && strings.HasPrefix(p[len(p)-2], "[") {
		p = p[:len(p)-1]
	}
	return p.key(2) + "." + p.key(1) + "." + p.key(0)
}

// fieldComparison collects the fields that differ between two versions of one object.
type fieldComparison struct {
	isSecret, isCRD bool
	fields          []Field
}

func compareFields(old, next object.Object) []Field {
	c := fieldComparison{isSecret: next.GetKind() == "Secret", isCRD: next.Is(object.CRDKind), fields: []Field{}}
	// It fails only for a type that JSON lacks.
	patch, _ := jsondiff.CompareWithoutMarshal(bySteps(old.Content()), bySteps(next.Content()), jsondiff.LCS())
	unescape := strings.NewReplacer("~1", "/", "~0", "~")
	for _, operation := range patch {
		var path fieldPath
		for _, step := range strings.Split(operation.Path, "/")[1:] {
			if _, err := strconv.Atoi(step); err == nil {
				step = "[" + step + "]"
			}
			path = append(path, unescape.Replace(step))
		}
		c.add(path, operation.OldValue, operation.Value)
	}
	return c.fields
}

const (
	// orderStep holds the names of a list's items, since a map of them has no order.
	orderStep = " (order)"
	// A longer list is compared by position, since to align two takes the square of their length.
	longestAligned = 500
)

var plainKey = regexp.MustCompile(`^[\w-]+$`)

// bySteps copies data with the steps of a fieldPath as its keys. A list of named items becomes a map, so that each
// item is compared with its namesake. A null is left out, as the API server leaves it out.
func bySteps(data any) any {
	switch data := data.(type) {
	case int64:
		return float64(data)
	case map[string]any:
		fields := make(map[string]any, len(data))
		for key, value := range data {
			switch {
			case value == nil:
			case plainKey.MatchString(key):
				fields["."+key] = bySteps(value)
			default:
				fields[fmt.Sprintf("[%q]", key)] = bySteps(value)
			}
		}
		return fields
	case []any:
		return listBySteps(data)
	}
	return data
}

func listBySteps(list []any) any {
	items, named := make([]any, len(list)), map[string]any{}
	var names []string
	for i, item := range list {
		items[i] = bySteps(item)
		fields, _ := items[i].(map[string]any)
		if name, _ := fields[".name"].(string); name != "" {
			names, named["["+name+"]"] = append(names, name), fields
		}
	}
	switch {
	case len(list) > 0 && len(named) == len(list):
		named[orderStep] = strings.Join(names, ", ")
		return named
	case len(list) > longestAligned:
		return innerFields(items)
	}
	return items
}

// innerFields gives the values in a map or a list by their steps, and nil for any other value.
func innerFields(value any) map[string]any {
	fields, _ := value.(map[string]any)
	if items, isList := value.([]any); isList {
		fields = map[string]any{}
		for i, item := range items {
			fields[fmt.Sprintf("[%d]", i)] = item
		}
	}
	return fields
}

// add records a change. For a map or a list that comes or goes, it records each value in it.
func (c *fieldComparison) add(path fieldPath, old, next any) {
	was, now := innerFields(old), innerFields(next)
	switch {
	case path[len(path)-1] == orderStep:
		old, next = commonNames(old, next), commonNames(next, old)
	case len(was)+len(now) > 0:
		if was == nil && old != nil {
			c.add(path, old, nil)
		}
		// The path has an item's name already.
		isNamed := len(was)+len(now) > 1 && (was[".name"] == path.key(0) || now[".name"] == path.key(0))
		for _, step := range keysOf(was, now) {
			if step != ".name" || !isNamed {
				c.add(append(slices.Clip(path), step), was[step], now[step])
			}
		}
		if now == nil && next != nil {
			c.add(path, nil, next)
		}
		return
	}
	if reflect.DeepEqual(old, next) {
		return
	}
	c.fields = append(c.fields, Field{
		Path: secret.HideQuoted(path.String()), Old: c.shown(path, old), New: c.shown(path, next),
		Noise: c.noise(path, old != nil && next != nil),
	})
}

// commonNames takes the names that another list lacks out of the value of an orderStep.
func commonNames(names, others any) string {
	isShared := map[string]bool{}
	text, _ := others.(string)
	for name := range strings.SplitSeq(text, ", ") {
		isShared[name] = true
	}
	text, _ = names.(string)
	return strings.Join(slices.DeleteFunc(strings.Split(text, ", "), func(name string) bool { return !isShared[name] }), ", ")
}

// openInSecret are the fields of a Secret that hold none of its data.
var openInSecret = []string{".apiVersion", ".metadata", ".type", ".immutable"}

// shown hides a value that may be secret.
func (c *fieldComparison) shown(path fieldPath, value any) any {
	text, isText := value.(string)
	number, isNumber := value.(float64)
	if isNumber {
		text = strconv.FormatFloat(number, 'f', -1, 64)
	}
	switch {
	case value != nil && c.isSecret && !slices.Contains(openInSecret, path[0]):
		return secret.Redacted
	case !isText && !isNumber, c.isCRD && slices.Contains(path, ".openAPIV3Schema"): // a schema only names passwords
		return value
	}
	if hidden := secret.HideField(path.setting(), text); hidden != text {
		return hidden
	}
	return value
}

var (
	versionKey  = regexp.MustCompile(`^(helm\.sh/chart|chart|app\.kubernetes\.io/version)$`)
	checksumKey = regexp.MustCompile(`(?i)checksum|(^|[./-])(hash|sha256(sum)?)$`)
)

// noise leaves alone the labels in a selector or in a claim's template, since those cannot be changed.
func (c *fieldComparison) noise(path fieldPath, isReplaced bool) string {
	key, parent := path.key(0), path.key(1)
	isMetadata := path.key(2) == "metadata" && !slices.Contains(path, ".volumeClaimTemplates")
	switch {
	case c.isCRD && key == "description" && slices.Contains(path, ".openAPIV3Schema"):
		return "descriptions in CRDs"
	case !isReplaced || !isMetadata:
	case versionKey.MatchString(key), c.isCRD && strings.HasSuffix(key, "/version"):
		return "version labels"
	case parent == "annotations" && checksumKey.MatchString(key):
		return "checksums"
	}
	return ""
}

// Kind is the object's.
func (o ChangedObject) Kind() string {
	kind, _, _ := strings.Cut(o.Object, " ")
	return kind
}

// IsNoise reports whether only noise changes, and nothing in a pod's template, which would replace the pods.
func (o ChangedObject) IsNoise() bool {
	isSignal := func(f Field) bool { return f.Noise == "" }
	return len(o.Fields) > 0 && !slices.ContainsFunc(o.Fields, isSignal) && !o.replacesPods()
}

// replacesPods reports whether the template of a workload's pods changes.
func (o ChangedObject) replacesPods() bool {
	return object.Ref{Kind: o.Kind()}.IsLongRunning() &&
		slices.ContainsFunc(o.Fields, func(f Field) bool { return strings.HasPrefix(f.Path, "spec.template.") })
}

// Noise gives the kinds of noise among the objects, and the number of objects that have any.
func Noise(objects []ChangedObject) (kinds []string, count int) {
	all := map[string]bool{}
	for _, o := range objects {
		noisy := slices.DeleteFunc(slices.Clone(o.Fields), func(f Field) bool { return f.Noise == "" })
		for _, f := range noisy {
			all[f.Noise] = true
		}
		count += min(1, len(noisy))
	}
	return slices.Sorted(maps.Keys(all)), count
}
