package collect

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/source"
)

// definition is a CRD.
type definition struct {
	evidence.CRD
	revision string
	spec     apiextensionsv1.CustomResourceDefinitionSpec
	// readAs is the served version that its objects are read in: the stored one if it can be.
	readAs, storedAs string
	schemas          map[string]*structural.Structural
}

type definitions map[schema.GroupKind]*definition

func parseDefinitions(items []unstructured.Unstructured) definitions {
	all := definitions{}
	for i := range items {
		d := parseDefinition(&items[i])
		all[schema.GroupKind{Group: d.Group, Kind: d.Kind}] = d
	}
	return all
}

func parseDefinition(item *unstructured.Unstructured) *definition {
	var crd apiextensionsv1.CustomResourceDefinition
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(item.Object, &crd) // a chart's may be of an older form
	d := &definition{
		CRD:      evidence.CRD{Name: item.GetName(), Group: crd.Spec.Group, Kind: crd.Spec.Names.Kind, Resource: crd.Spec.Names.Plural},
		revision: revision(crd.ObjectMeta), spec: crd.Spec, schemas: map[string]*structural.Structural{},
	}
	for _, v := range crd.Spec.Versions {
		if v.Storage {
			d.storedAs = v.Name
		}
		if v.Served {
			d.Served = append(d.Served, v.Name)
		}
		if v.Served && (v.Storage || d.readAs == "") {
			d.readAs = v.Name
		}
	}
	return d
}

func (all definitions) kinds() []schema.GroupKind {
	return slices.SortedFunc(maps.Keys(all), func(a, b schema.GroupKind) int { return cmp.Compare(a.String(), b.String()) })
}

// compare sets a CRD that a release skips beside the cluster's.
func (all definitions) compare(skipped source.Declared) evidence.SkippedCRD {
	inChart := parseDefinition(skipped.Unstructured)
	out := evidence.SkippedCRD{Name: inChart.Name, Component: skipped.Component, InChart: digest(inChart.spec.Versions)}
	if live := all[schema.GroupKind{Group: inChart.Group, Kind: inChart.Kind}]; live != nil {
		out.InCluster = digest(live.spec.Versions)
	}
	return out
}

// schema is nil for a version that the CRD lacks, or if nothing is pruned.
func (d *definition) schema(version string) *structural.Structural {
	if known, parsed := d.schemas[version]; parsed {
		return known
	}
	d.schemas[version] = nil
	for _, v := range d.spec.Versions {
		if v.Name != version || v.Schema == nil || d.spec.PreserveUnknownFields {
			continue
		}
		var internal apiextensions.JSONSchemaProps
		err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(v.Schema.OpenAPIV3Schema, &internal, nil)
		if err == nil {
			d.schemas[version], _ = structural.NewStructural(&internal) // the API server has accepted it
		}
	}
	return d.schemas[version]
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// unknownIn gives the paths that the API server's own pruning takes from an object. d may be nil.
func (d *definition) unknownIn(object *unstructured.Unstructured) (paths []string) {
	if d == nil {
		return nil
	}
	versions := []string{object.GroupVersionKind().Version}
	// With no webhook to move its fields, an object is stored as it is, and pruned again.
	if conversion := d.spec.Conversion; conversion == nil || conversion.Strategy == apiextensionsv1.NoneConverter {
		versions = append(versions, d.storedAs)
	}
	content := withoutEmpty(runtime.DeepCopyJSON(object.Object))
	delete(content, "status") // that is its controller's to drop
	for _, version := range slices.Compact(versions) {
		if s := d.schema(version); s != nil {
			options := structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
			for _, path := range pruning.PruneWithOptions(content, s, true, options) {
				paths = append(paths, listIndex.ReplaceAllString(path, "[]"))
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// withoutEmpty removes the nulls and empty maps that templates leave. Nothing is lost with them.
func withoutEmpty(object map[string]any) map[string]any {
	maps.DeleteFunc(object, func(_ string, value any) bool {
		inner, isMap := value.(map[string]any)
		return value == nil || isMap && len(withoutEmpty(inner)) == 0
	})
	return object
}

// hasDefault reports whether the schema fills in a path by itself.
func (d *definition) hasDefault(version, path string) bool {
	s := d.schema(version)
	for field := range strings.SplitSeq(path, ".") {
		if s == nil {
			return false
		}
		name, isList := strings.CutSuffix(field, "[]")
		s = new(s.Properties[name])
		if isList {
			s = s.Items
		}
	}
	return s != nil && s.Default.Object != nil
}

// contents are the custom objects of one inventory, by UID. They stay in memory, and out of the evidence.
type contents struct {
	objects map[string]unstructured.Unstructured
	crds    definitions
}

// unknownTo gives the paths of a stored object that its changed CRD lacks, other than the old CRD's defaults.
func (c contents) unknownTo(crd *definition, uid string) []string {
	object, wasStored := c.objects[uid]
	old := c.crds[schema.GroupKind{Group: crd.Group, Kind: crd.Kind}]
	if !wasStored || old == nil || old.revision == crd.revision {
		return nil
	}
	version := object.GroupVersionKind().Version
	return slices.DeleteFunc(crd.unknownIn(&object), func(path string) bool { return old.hasDefault(version, path) })
}
