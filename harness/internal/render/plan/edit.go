package plan

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// edit makes the change of an apply or a delete step.
func (d *decider) edit() *Change {
	c := &Change{Action: Edit, Requested: true, Differs: true}
	for _, rendered := range d.stage.Objects {
		o := d.Place(&source.Release{}, rendered, FromApplyStep)
		switch old := d.Objects[o.Key]; {
		case d.stage.Apply == nil && old != nil:
			d.delete(c, old)
		case d.stage.Apply == nil:
		case old == nil || old.Origin == FromApplyStep:
			d.write(c, o)
		default: // it may set just some fields of a component's object, which stays that component's
			merged := *old
			merged.Object = object.New(source.MergeValues(old.Content(), o.Content()), old.From)
			d.write(c, &merged)
		}
	}
	for _, deletion := range d.stage.Delete {
		for _, o := range d.Where(func(o *Object) bool { return isTarget(deletion.Target, o) }) {
			d.delete(c, o)
		}
	}
	return c
}

// shortNames are those of the kinds that a step may delete to get round an immutable field.
var shortNames = map[string]string{
	"cm": "configmap", "crd": "customresourcedefinition", "deploy": "deployment", "ds": "daemonset", "ns": "namespace",
	"pc": "priorityclass", "pdb": "poddisruptionbudget", "po": "pod", "pv": "persistentvolume",
	"pvc": "persistentvolumeclaim", "sc": "storageclass", "sts": "statefulset", "svc": "service",
}

func isTarget(t scenario.Target, o *Object) bool {
	kind, _, _ := strings.Cut(strings.ToLower(t.Kind), ".")
	plural, singular := meta.UnsafeGuessKindToResource(o.GroupVersionKind())
	selector, err := labels.Parse(t.Selector)
	return (kind == plural.Resource || cmp.Or(shortNames[kind], kind) == singular.Resource) &&
		(o.Key.Namespace == "" || o.Key.Namespace == cmp.Or(t.Namespace, metav1.NamespaceDefault)) &&
		(t.Name == "" || t.Name == o.Key.Name) &&
		err == nil && selector.Matches(labels.Set(o.GetLabels()))
}
