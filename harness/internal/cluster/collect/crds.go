package collect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/crdschema"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// definition is a CRD.
type definition struct {
	evidence.CRD
	revision string
	spec     apiextensionsv1.CustomResourceDefinitionSpec
	// readAs is the served version that its objects are read in: the stored one if it can be.
	readAs  string
	schemas *crdschema.Schemas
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
		revision: revision(crd.ObjectMeta), spec: crd.Spec, schemas: crdschema.New(crd.Spec),
	}
	for _, v := range crd.Spec.Versions {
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

// unknownIn gives the paths that the API server's own pruning takes from an object. d may be nil.
func (d *definition) unknownIn(object *unstructured.Unstructured) []string {
	if d == nil {
		return nil
	}
	return d.schemas.Unknown(object)
}

// hasDefault reports whether the schema fills in a path by itself.
func (d *definition) hasDefault(version, path string) bool {
	s := d.schemas.Of(version)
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
