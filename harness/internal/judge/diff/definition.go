package diff

import (
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/crdschema"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// definition is a CRD.
type definition struct {
	*plan.Object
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

// definition gives nil for any object but a CRD, and for nil.
func (c *change) definition(o *plan.Object) *definition {
	if o == nil || !o.Is(object.CRDKind) {
		return nil
	} else if c.decoded[o] == nil {
		c.decoded[o] = newDefinition(o)
	}
	return c.decoded[o]
}

func newDefinition(o *plan.Object) *definition {
	d := &definition{Object: o, defines: schema.GroupKind{Group: o.Text("spec.group"), Kind: o.Text("spec.names.kind")}}
	for _, written := range object.Maps(o.Content(), "spec", "versions") {
		v := crdVersion{served: written["served"] == true, stored: written["storage"] == true}
		v.name, _ = written["name"].(string)
		v.schema, _ = object.FieldAt(written, "schema.openAPIV3Schema").(map[string]any)
		v.hasStatus = object.FieldAt(written, "subresources.status") != nil
		d.versions = append(d.versions, v)
	}
	if name := o.Text("spec.version"); name != "" && d.versions == nil { // as v1beta1 allowed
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
		_ = runtime.DefaultUnstructuredConverter.FromUnstructured(d.Content(), &typed) // it may be of an older form
		d.decoded = crdschema.New(typed.Spec)
	}
	return d.decoded
}
