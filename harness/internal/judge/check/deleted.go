package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// deletedObjects finds the claims, volumes, CRDs with objects, and declared objects that a step deleted or replaced.
func deletedObjects(m *moment) {
	if !m.now.taken {
		return
	}
	m.covered(len(m.now.Objects), "objects")
	for _, kind := range m.now.Unread {
		m.unseen("the objects of kind %s, which could not be listed", kind)
	}
	d := newDeletions(m)
	for _, old := range m.before.Objects {
		if old.Custom && old.Exists() {
			d.held[crdName(old.Resource, old.Group)]++
		}
	}
	for _, old := range m.before.Objects {
		if d.isGone(old) && !d.wasNamed(old) && d.matters(old) {
			d.report(old)
		}
	}
}

type deletions struct {
	*moment
	named map[evidence.Key]bool
	// by holds who deleted what, by a call with no subject or verb.
	by map[rbac.Call]evidence.Deletion
	// held counts each CRD's objects before the step.
	held map[string]int
}

func newDeletions(m *moment) deletions {
	d := deletions{m, map[evidence.Key]bool{}, map[rbac.Call]evidence.Deletion{}, map[string]int{}}
	for _, key := range m.step.Named {
		d.named[key] = true
		d.named[key.In("*")] = true // an owner reference is kept without its group
	}
	for _, o := range m.step.Observations() {
		for _, deletion := range m.inventoryOf(o).calls().Deletions {
			call := deletion.Call
			call.Subject, call.Verb = "", ""
			if _, known := d.by[call]; !known {
				d.by[call] = deletion
			}
		}
	}
	return d
}

func (d deletions) deleter(o evidence.Object) (evidence.Deletion, bool) {
	deletion, found := d.by[rbac.Call{Group: o.Group, Resource: o.Resource, Namespace: o.Namespace, Name: o.Name}]
	if !found && o.Kind == "Namespace" { // the audit log has one in itself
		deletion, found = d.by[rbac.Call{Resource: o.Resource, Namespace: o.Name, Name: o.Name}]
	}
	return deletion, found
}

func (d deletions) isGone(old evidence.Object) bool {
	now, listed := d.now.objects[old.Key()]
	switch {
	case !old.Exists() || !old.Deleting.IsZero() || !d.now.hasRead(old.Kind, old.Group):
		return false
	case listed && !now.Exists() && now.Declared != nil && now.Declared.Update.Code >= 500:
		return false // its API is down
	}
	return now.UID != old.UID || !now.Deleting.IsZero()
}

// containers gives what takes an object along when it is deleted.
func (d deletions) containers(o evidence.Object) (all []evidence.Object) {
	keys := []evidence.Key{evidence.Ref{Kind: "Namespace", Name: o.Namespace}.In("")}
	if o.Custom {
		keys = append(keys, crdRef(crdName(o.Resource, o.Group)).In("apiextensions.k8s.io"))
	}
	if o.Kind == "PersistentVolume" {
		keys = append(keys, o.Owner.In(""))
	}
	for _, key := range keys {
		if container, existed := d.before.objects[key]; existed && d.isGone(container) {
			all = append(all, container)
		}
	}
	return all
}

// wasNamed reports whether the step asked for the deletion, of the object or of what took it along.
func (d deletions) wasNamed(o evidence.Object) bool {
	deletion, _ := d.deleter(o)
	byCommand := d.step.Action == evidence.Command && strings.HasPrefix(deletion.Agent, "kubectl")
	if d.named[o.Key()] || d.named[o.Owner.In("*")] || byCommand {
		return true
	}
	for _, container := range d.containers(o) {
		if d.wasNamed(container) {
			return true
		}
	}
	return false
}

func (d deletions) matters(old evidence.Object) bool {
	now := d.now.objects[old.Key()]
	switch {
	case old.Group == "" && old.Kind == "PersistentVolumeClaim":
		return old.Owner.Kind != "Pod" // an ephemeral volume goes with its pod
	case old.Group == "" && old.Kind == "PersistentVolume":
		return d.before.objects[old.Owner.In("")].Owner.Kind != "Pod"
	case old.Kind == "CustomResourceDefinition" && d.held[old.Name] > 0:
		return true
	case now.Declared == nil:
		return false
	}
	// An install may replace its own objects, as clusterctl does, and as a move to another release must.
	return !now.Exists() || !now.Deleting.IsZero() || !slices.Contains(d.step.Installed, now.Declared.Component)
}

func (d deletions) report(old evidence.Object) *finding.Finding {
	f := d.aboutObject(finding.Lost, finding.Deleted, old)
	if d.current[f.ID] != nil {
		return d.current[f.ID]
	}
	f.Message = old.String() + " was deleted"
	if now := d.now.objects[old.Key()]; now.Exists() && now.UID != old.UID {
		f.Message = old.String() + " was deleted and made anew"
	}
	var causes []*finding.Finding
	for _, container := range d.containers(old) {
		causes = append(causes, d.report(container))
	}
	switch {
	case old.Kind == "CustomResourceDefinition" && d.held[old.Name] > 0:
		f.Count = d.held[old.Name]
		f.Message += fmt.Sprintf(", and with it %s", words.Plural(f.Count, "object"))
	case causes != nil:
		f.Message += ", along with " + causes[0].Object
	case strings.HasPrefix(old.Kind, "PersistentVolume"):
		f.Message += ", so its pods lose its data"
	case d.now.objects[old.Key()].Declared != nil:
		f.Message += ", though the scenario still has it"
	}
	if deletion, known := d.deleter(old); known {
		f.Quote = d.local(fmt.Sprintf("audit log: %s, by %s", deletion.Action(), deleterName(deletion)))
	}
	d.reportEffect(f, causes)
	return f
}

func deleterName(deletion evidence.Deletion) string {
	if deletion.Subject == "rehearse" {
		return "the step's own install"
	}
	return rbac.Short(deletion.Subject)
}
