package source

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// RBAC picks out the roles, bindings and service accounts. Those that need a namespace and name none get the given one.
func RBAC(objects []object.Object, namespace string) []rbac.Object {
	var found []rbac.Object
	for _, o := range objects {
		group := o.GroupVersionKind().Group
		isAccount := group == "" && o.GetKind() == rbacv1.ServiceAccountKind
		if group != rbacv1.GroupName && !isAccount {
			continue
		}
		var read rbac.Object
		data, _ := o.MarshalJSON()      // it came from JSON
		_ = json.Unmarshal(data, &read) // a field of the wrong type is Check's to report
		read.Name, read.Labels, read.From = rbac.Name{Kind: o.GetKind(), Name: o.GetName()}, o.GetLabels(), o.From.Where()
		if !strings.HasPrefix(read.Kind, "Cluster") {
			read.Namespace = cmp.Or(o.GetNamespace(), namespace, metav1.NamespaceDefault)
		}
		found = append(found, read)
	}
	return found
}

// RBAC gives the release's, with its hooks'. Those come first, so that an object that stays wins over a hook of its name.
func (rel *Release) RBAC() []rbac.Object {
	if rel.Chart == nil {
		return RBAC(rel.Objects, rel.Namespace)
	}
	return RBAC(slices.Concat(rel.Chart.Hooks, rel.Chart.CRDs, rel.Objects), rel.Namespace)
}
