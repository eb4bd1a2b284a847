// Package crdschema says what the API server does to a custom object under a CRD's schema, with no cluster.
package crdschema

import (
	"maps"
	"regexp"
	"slices"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structural "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/pruning"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
)

// Schemas holds those of a CRD's versions. It is not for several goroutines at once.
type Schemas struct {
	spec      apiextensionsv1.CustomResourceDefinitionSpec
	byVersion map[string]*structural.Structural
}

// New reads each schema when it is first needed.
func New(spec apiextensionsv1.CustomResourceDefinitionSpec) *Schemas {
	return &Schemas{spec, map[string]*structural.Structural{}}
}

// Of is nil for a version that the CRD lacks, or if nothing is pruned.
func (s *Schemas) Of(version string) *structural.Structural {
	if known, parsed := s.byVersion[version]; parsed {
		return known
	}
	s.byVersion[version] = nil
	for _, v := range s.spec.Versions {
		if v.Name != version || v.Schema == nil || v.Schema.OpenAPIV3Schema == nil || s.spec.PreserveUnknownFields {
			continue
		}
		var internal apiextensions.JSONSchemaProps
		err := apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(v.Schema.OpenAPIV3Schema, &internal, nil)
		if err == nil {
			s.byVersion[version], _ = structural.NewStructural(&internal) // a bad one is the API server's to refuse
		}
	}
	return s.byVersion[version]
}

var listIndex = regexp.MustCompile(`\[\d+\]`)

// Unknown gives the paths that the API server's own pruning takes from an object.
func (s *Schemas) Unknown(object *unstructured.Unstructured) (paths []string) {
	versions := []string{object.GroupVersionKind().Version}
	// With no webhook to move its fields, an object is stored as it is, and pruned again.
	if conversion := s.spec.Conversion; conversion == nil || conversion.Strategy == apiextensionsv1.NoneConverter {
		for _, v := range s.spec.Versions {
			if v.Storage {
				versions = append(versions, v.Name)
			}
		}
	}
	content := withoutEmpty(runtime.DeepCopyJSON(object.Object))
	delete(content, "status") // that is its controller's to drop
	for _, version := range slices.Compact(versions) {
		if schema := s.Of(version); schema != nil {
			options := structural.UnknownFieldPathOptions{TrackUnknownFieldPaths: true}
			for _, path := range pruning.PruneWithOptions(content, schema, true, options) {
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
