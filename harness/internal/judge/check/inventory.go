package check

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/reference"
)

// inventory is an observation's, indexed.
type inventory struct {
	evidence.Inventory
	// taken is false if the observation has none, or if there is no observation.
	taken      bool
	objects    map[evidence.Key]evidence.Object
	services   map[evidence.Ref]evidence.Service
	served     map[schema.GroupVersionResource]bool
	identities map[evidence.Ref]evidence.Identity
	references *reference.Index
	// crds is by name, which is RESOURCE.GROUP.
	crds map[string]evidence.CRD
	// readers holds the reads of each custom resource by long-running pods, by the name of its CRD.
	readers map[string][]evidence.Read
}

func (l *ledger) inventoryOf(o *evidence.Observation) *inventory {
	if l.inventories[o] != nil {
		return l.inventories[o]
	}
	x := &inventory{
		objects: map[evidence.Key]evidence.Object{}, services: map[evidence.Ref]evidence.Service{},
		served: map[schema.GroupVersionResource]bool{}, crds: map[string]evidence.CRD{},
		readers: map[string][]evidence.Read{}, identities: map[evidence.Ref]evidence.Identity{},
		references: reference.NewIndex(nil),
	}
	l.inventories[o] = x
	if o == nil || o.Inventory == nil {
		return x
	}
	x.Inventory, x.taken = *o.Inventory, true
	for _, object := range x.Objects {
		x.objects[object.Key()] = object
	}
	for _, service := range x.Services {
		x.services[service.Ref] = service
	}
	for _, identity := range x.Identities {
		x.identities[identity.Ref] = identity
	}
	if x.References != nil {
		x.references, x.Routes = reference.NewIndex(x.References), routesIn(x.References)
	}
	for _, list := range x.Lists {
		x.served[schema.GroupVersionResource{Group: list.Group, Version: list.Version, Resource: list.Resource}] = true
	}
	for _, crd := range x.CRDs {
		x.crds[crd.Name] = crd
	}
	for _, read := range x.calls().Reads {
		if kind := read.Caller.Workload.Kind; l.indexOf(o).IsLive(read.Caller.UID) && kind != "Job" {
			name := crdName(read.Resource, read.Group)
			x.readers[name] = append(x.readers[name], read)
		}
	}
	return x
}

func (x *inventory) calls() *evidence.Calls { return cmp.Or(x.Calls, &evidence.Calls{}) }

// hasRead reports whether an object would be in the inventory if it existed.
func (x *inventory) hasRead(kind, group string) bool {
	return x.taken && !slices.Contains(x.Unread, schema.GroupKind{Group: group, Kind: kind}.String())
}

func crdName(resource, group string) string {
	return schema.GroupResource{Group: group, Resource: resource}.String()
}

func crdRef(name string) evidence.Ref {
	return evidence.Ref{Kind: "CustomResourceDefinition", Name: name}
}

// aboutObject begins a finding about an object. One whose name would differ in the next run has its owner's in the id.
func (m *moment) aboutObject(kind finding.Kind, cause string, o evidence.Object, identity ...string) *finding.Finding {
	f := m.about(kind, o.Ref)
	named := o.Ref
	if o.Generated || o.Kind == "PersistentVolume" && o.Owner.Name != "" {
		named.Name = o.Owner.String()
	}
	f.ID = m.id(kind, append(identity, cause, o.Group, named.String())...)
	f.Cause, f.Group, f.Resource = cause, o.Group, o.Resource
	return f
}

// controllersOf gives the workloads that read a custom resource, now or before the step.
func (m *moment) controllersOf(crd string) (workloads []evidence.Ref) {
	for _, read := range slices.Concat(m.now.readers[crd], m.before.readers[crd]) {
		workloads = appendNew(workloads, read.Caller.Workload)
	}
	return workloads
}
