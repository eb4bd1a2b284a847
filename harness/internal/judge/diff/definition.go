package diff

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/crdschema"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// definition is a CRD.
type definition struct {
	*placed
	defines  schema.GroupKind
	versions []crdVersion
	decoded  *crdschema.Schemas
}

type crdVersion struct {
	name           string
	served, stored bool
	hasStatus      bool
	schema         map[string]any
}

func newDefinition(o *placed) *definition {
	d := &definition{placed: o, defines: schema.GroupKind{Group: o.text("spec.group"), Kind: o.text("spec.names.kind")}}
	for _, written := range object.Maps(o.Object.Object, "spec", "versions") {
		v := crdVersion{served: written["served"] == true, stored: written["storage"] == true}
		v.name, _ = written["name"].(string)
		v.schema, _ = fieldAt(written, "schema.openAPIV3Schema").(map[string]any)
		v.hasStatus = fieldAt(written, "subresources.status") != nil
		d.versions = append(d.versions, v)
	}
	if name := o.text("spec.version"); name != "" && d.versions == nil { // as v1beta1 allowed
		d.versions = []crdVersion{{name: name, served: true, stored: true}}
	}
	return d
}

// version has no name if the CRD lacks it.
func (d *definition) version(name string) crdVersion {
	for _, v := range d.versions {
		if v.name == name {
			return v
		}
	}
	return crdVersion{}
}

// schemas decodes the CRD, which is slow for a large one, so only those with objects are.
func (d *definition) schemas() *crdschema.Schemas {
	if d.decoded == nil {
		var typed apiextensionsv1.CustomResourceDefinition
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(d.Object.Object, &typed) // it may be of an older form
		d.decoded = crdschema.New(typed.Spec)
	}
	return d.decoded
}
