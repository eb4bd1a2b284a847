package gitops

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// fieldRules sorts the fields of one of Flux's or Argo CD's kinds. A field that it does not know is never harmless.
// Each path in its lists is from the spec, has no indexes, and stands for all that is below it. "" is the whole spec.
type fieldRules struct {
	versions []string
	// read is the struct that the spec is decoded into. Its fields go into the plan.
	read reflect.Type
	// harmless fields cannot reach the cluster.
	harmless []string
	// notSimulated fields are valid, but the plan does not show what a change of them does.
	notSimulated []string
	// simulatedValues are read, though they are in a list that is not simulated.
	simulatedValues []string
}

var (
	// Notifications go out of the cluster, and image automation writes to Git.
	allHarmless = fieldRules{harmless: []string{""}}
	// Nothing of these is read, and they decide what the tool may do.
	noneSimulated = fieldRules{notSimulated: []string{""}}
)

var gitOpsKinds = map[string]fieldRules{
	"Kustomization.kustomize.toolkit.fluxcd.io":     kustomizationFields,
	"HelmRelease.helm.toolkit.fluxcd.io":            helmReleaseFields,
	"GitRepository.source.toolkit.fluxcd.io":        sourceFields[gitRepository](),
	"HelmRepository.source.toolkit.fluxcd.io":       sourceFields[helmRepository](),
	"OCIRepository.source.toolkit.fluxcd.io":        sourceFields[ociRepository](),
	"HelmChart.source.toolkit.fluxcd.io":            sourceFields[helmChartSpec](),
	"Bucket.source.toolkit.fluxcd.io":               {harmless: timingFields, notSimulated: []string{""}},
	"ExternalArtifact.source.toolkit.fluxcd.io":     noneSimulated,
	"ArtifactGenerator.source.extensions.fluxcd.io": artifactGeneratorFields,
	"Alert.notification.toolkit.fluxcd.io":          allHarmless,
	"Provider.notification.toolkit.fluxcd.io":       allHarmless,
	"Receiver.notification.toolkit.fluxcd.io":       allHarmless,
	"ImageRepository.image.toolkit.fluxcd.io":       allHarmless,
	"ImagePolicy.image.toolkit.fluxcd.io":           allHarmless,
	"ImageUpdateAutomation.image.toolkit.fluxcd.io": allHarmless,

	"FluxInstance.fluxcd.controlplane.io":             noneSimulated,
	"ResourceSet.fluxcd.controlplane.io":              resourceSetFields,
	"ResourceSetInputProvider.fluxcd.controlplane.io": inputProviderFields,

	"Application.argoproj.io":    applicationFields,
	"ApplicationSet.argoproj.io": applicationSetFields,
	"AppProject.argoproj.io":     {harmless: []string{"description"}, notSimulated: []string{""}},
}

// timingFields say only when the tool acts, or for how long it tries.
var timingFields = []string{"interval", "retryInterval", "timeout"}

// harmlessMetadata are those of the tools' own labels and annotations that are read, or that cannot reach the cluster.
var harmlessMetadata = []string{
	"kustomize.toolkit.fluxcd.io/prune", "kustomize.toolkit.fluxcd.io/substitute", "reconcile.fluxcd.io/requestedAt",
	"argocd.argoproj.io/sync-wave", "argocd.argoproj.io/sync-options", "argocd.argoproj.io/instance",
	generatePaths, "notifications.argoproj.io/", "link.argocd.argoproj.io/", "event.toolkit.fluxcd.io/",
}

type fieldClass int

const (
	readField fieldClass = iota
	notSimulatedField
	unknownField
)

// fieldValues holds the values at one path. There are several if a list is on the way.
type fieldValues struct {
	class  fieldClass
	values []any
}

// fieldsOf gives an object's fields by path, less the harmless ones.
func fieldsOf(o object.Object) map[string]fieldValues {
	rules := gitOpsKinds[o.GroupVersionKind().GroupKind().String()]
	found := map[string]fieldValues{}
	add := func(path string, class fieldClass, value any) {
		found[path] = fieldValues{class, append(found[path].values, value)}
	}
	for name, value := range o.Object {
		if name == "spec" {
			rules.walk("spec", value, rules.read, add)
		} else if !slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, name) {
			add(name, unknownField, value)
		}
	}
	metadata, _ := o.Object["metadata"].(map[string]any)
	for name, value := range metadata {
		if typeOfField(reflect.TypeFor[metav1.ObjectMeta](), name) == nil {
			add("metadata."+name, unknownField, value)
		}
	}
	if rules.versions != nil && !slices.Contains(rules.versions, o.GroupVersionKind().Version) {
		add("apiVersion", unknownField, o.GetAPIVersion())
	}
	for _, path := range []string{"metadata.labels", "metadata.annotations"} {
		for key, value := range o.Texts(path) {
			isForTool := strings.Contains(key, "fluxcd.io/") || strings.Contains(key, "argoproj.io/")
			if isForTool && !slices.ContainsFunc(harmlessMetadata, func(start string) bool { return strings.HasPrefix(key, start) }) {
				add(path+"."+key, notSimulatedField, value)
			}
		}
	}
	return found
}

// walk goes through a value beside the type that it is read into. That is nil for a value that is not read.
func (k fieldRules) walk(path string, value any, into reflect.Type, add func(string, fieldClass, any)) {
	isListed := func(listed string) bool {
		return strings.HasPrefix(path+".", strings.TrimSuffix("spec."+listed, ".")+".")
	}
	for into != nil && (into.Kind() == reflect.Pointer || into.Kind() == reflect.Slice) {
		into = into.Elem()
	}
	fields, isMap := value.(map[string]any)
	items, isList := value.([]any)
	text, _ := value.(string)
	switch {
	case slices.ContainsFunc(k.harmless, isListed), value == nil:
	case slices.Contains(k.simulatedValues, text):
		add(path+"."+text, readField, value)
	case into != nil && into.Kind() != reflect.Struct && !slices.ContainsFunc(k.notSimulated, isListed):
		add(path, readField, value)
	case len(fields) > 0:
		for name, inner := range fields {
			k.walk(path+"."+name, inner, typeOfField(into, name), add)
		}
	case isList && (len(items) > 0 || into != nil || slices.ContainsFunc(k.notSimulated, isListed)):
		for _, item := range items {
			k.walk(path, item, into, add)
		}
	case slices.ContainsFunc(k.notSimulated, isListed):
		add(path, notSimulatedField, value)
	case into != nil, isMap && k.listsAnyBelow(path):
		add(path, readField, value)
	default:
		add(path, unknownField, value)
	}
}

func (k fieldRules) listsAnyBelow(path string) bool {
	return slices.ContainsFunc(slices.Concat(k.harmless, k.notSimulated), func(listed string) bool {
		return strings.HasPrefix("spec."+listed, path+".")
	})
}

// typeOfField is strict about case, as the API server is. A field with no tag has Go's name with a small first letter.
func typeOfField(of reflect.Type, name string) reflect.Type {
	if of == nil || of.Kind() != reflect.Struct {
		return nil
	}
	for _, field := range reflect.VisibleFields(of) {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if !field.Anonymous && name == cmp.Or(tag, strings.ToLower(field.Name[:1])+field.Name[1:]) {
			return field.Type
		}
	}
	return nil
}

// significantFields is a digest of all in an object that may reach the cluster. The object may have no content.
func significantFields(o object.Object) string {
	if o.Unstructured == nil {
		return ""
	}
	values := map[string][]any{}
	for path, field := range fieldsOf(o) {
		values[path] = field.values
	}
	return digest(values)
}

// uncoveredFields gives the paths of the changed fields that the plan does not show. Either object may have no content.
func uncoveredFields(old, next object.Object) (unknown, notSimulated []string) {
	var was, now map[string]fieldValues
	if old.Unstructured != nil {
		was = fieldsOf(old)
	}
	switch {
	case next.Unstructured != nil:
		now = fieldsOf(next)
	case gitOpsKinds[old.GroupVersionKind().GroupKind().String()].read != nil:
		return nil, nil // the plan shows what its deletion does
	}
	paths := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(now))
	slices.Sort(paths)
	for _, path := range slices.Compact(paths) {
		a, b := was[path], now[path]
		switch class := max(a.class, b.class); {
		case class == readField, reflect.DeepEqual(a.values, b.values):
		case class == unknownField:
			unknown = append(unknown, path)
		case old.Unstructured == nil: // a new object has no earlier effect to compare with
		case path == "spec.suspend" && !slices.Contains(a.values, any(true)): // only resuming applies anything
		default:
			notSimulated = append(notSimulated, path)
		}
	}
	return unknown, notSimulated
}

// changedSettings gives the changes to Flux's and Argo CD's own objects that no plan shows.
func (s *revisions) changedSettings(old, next *tree) (changes []unread) {
	refs := slices.AppendSeq(slices.Collect(maps.Keys(old.settings)), maps.Keys(next.settings))
	slices.SortFunc(refs, func(a, b object.Ref) int { return a.In("").Compare(b.In("")) })
	for _, ref := range slices.Compact(refs) {
		was, now := old.settings[ref], next.settings[ref]
		if was.Unstructured != nil && now.Unstructured != nil && reflect.DeepEqual(was.Object, now.Object) {
			continue
		}
		id, at := ref.String(), cmp.Or(now.From, was.From)
		add := func(field, what, advice string) {
			changes = append(changes, unread{
				Unread: Unread{Pos: at, Name: ref.Name, What: what, Advice: advice, isChangeOnly: true},
				id:     id, field: field, owner: next.byID[id], files: []string{s.fileOf(at)},
			})
		}
		unknown, notSimulated := uncoveredFields(was, now)
		if unknown != nil {
			add("unknown", fmt.Sprintf("%s changes %s, which rehearse does not know", id, strings.Join(unknown, ", ")),
				"check the spelling and the indentation")
		}
		if notSimulated != nil {
			add("not simulated", fmt.Sprintf("%s changes %s, which a rehearsal does not simulate", id, strings.Join(notSimulated, ", ")),
				"review that by hand")
		}
	}
	return changes
}

// checkKind finds a kind that is nearly one of Flux's or Argo CD's.
func (r *reader) checkKind(o object.Object) {
	kind := o.GroupVersionKind().GroupKind().String()
	if _, isKnown := gitOpsKinds[kind]; isKnown {
		return
	}
	var names []string
	for known := range gitOpsKinds {
		name, _, _ := strings.Cut(known, ".")
		if name == o.GetKind() {
			name = known // its group is wrong
		}
		names = append(names, name)
	}
	if hint := cmp.Or(input.Suggest(o.GetKind(), names), input.Suggest(kind, names)); hint != "" {
		r.addFlaw(o.String(), o.From, fmt.Sprintf("%s has no kind %q%s", o.GetAPIVersion(), o.GetKind(), hint))
	}
}
