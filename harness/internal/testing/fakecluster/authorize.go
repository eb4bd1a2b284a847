package fakecluster

import (
	"encoding/json"
	"errors"
	"fmt"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func (c *Cluster) allows(call rbac.Call, groups []string) bool {
	if c.policy == nil {
		var objects []rbac.Object
		for _, kind := range []string{rbac.Role, rbac.ClusterRole, rbac.RoleBinding, rbac.ClusterRoleBinding} {
			for _, o := range c.stored(schema.GroupKind{Group: rbacv1.GroupName, Kind: kind}) {
				var read rbac.Object
				_ = json.Unmarshal(mustJSON(o), &read) // its fields have the API's names and types
				read.Name = rbac.Name{Kind: kind, Namespace: o.GetNamespace(), Name: o.GetName()}
				read.Labels = o.GetLabels()
				objects = append(objects, read)
			}
		}
		c.policy = rbac.NewPolicy(objects)
	}
	return c.policy.Allows(call, groups)
}

// authorize refuses in the API server's own words, which the product parses.
func (c *Cluster) authorize(r Request) error {
	if c.allows(r.Call, r.user.Groups) {
		return nil
	}
	what := fmt.Sprintf("resource %q in API group %q at the cluster scope", r.FullResource(), r.Group)
	if r.NonResourceURL != "" {
		what = fmt.Sprintf("path %q", r.NonResourceURL)
	} else if r.Namespace != "" {
		what = fmt.Sprintf("resource %q in API group %q in the namespace %q", r.FullResource(), r.Group, r.Namespace)
	}
	message := fmt.Sprintf("User %q cannot %s %s", r.Subject, r.Verb, what)
	return apierrors.NewForbidden(r.groupResource(), r.Name, errors.New(message))
}

func (r Request) groupResource() schema.GroupResource {
	return schema.GroupResource{Group: r.Group, Resource: r.Resource}
}

func (c *Cluster) review(r Request) (any, error) {
	review := &authorizationv1.SubjectAccessReview{}
	err := decodeInto(r.Body, review)
	call := rbac.Call{Subject: review.Spec.User}
	if a := review.Spec.ResourceAttributes; a != nil {
		call.Verb, call.Group, call.Resource, call.Subresource = a.Verb, a.Group, a.Resource, a.Subresource
		call.Namespace, call.Name = a.Namespace, a.Name
	} else if a := review.Spec.NonResourceAttributes; a != nil {
		call.Verb, call.NonResourceURL = a.Verb, a.Path
	}
	review.Status.Allowed = c.allows(call, review.Spec.Groups)
	return review, err
}
