package observe

import (
	"context"
	"fmt"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
)

// Allowed asks the API server whether it would allow the call now.
func (o *Observer) Allowed(ctx context.Context, call rbac.Call, user authenticationv1.UserInfo) (bool, error) {
	spec := authorizationv1.SubjectAccessReviewSpec{User: call.Subject, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{}}
	for key, values := range user.Extra {
		spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if call.NonResourceURL != "" {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: call.Verb, Path: call.NonResourceURL}
	} else {
		spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Verb: call.Verb, Group: call.Group, Resource: call.Resource, Subresource: call.Subresource, Namespace: call.Namespace, Name: call.Name,
		}
	}
	review, err := o.patient.AuthorizationV1().SubjectAccessReviews().Create(ctx, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("reviewing whether %s may %s: %w", call.Subject, call.Action(), err)
	}
	return review.Status.Allowed, nil
}

// review tells healed denials from standing ones, and looks for a broken binding behind the latter.
func (o *Observer) review(ctx context.Context, denials []audit.Denial, policy *rbac.Policy) error {
	for i := range denials {
		d := &denials[i]
		// The other classes were allowed by the authorizer all along.
		if d.Class != rbac.Authorizer || d.AllowedLater {
			continue
		}
		var err error
		if d.AllowedNow, err = o.Allowed(ctx, d.Call, d.User); err != nil {
			return err
		} else if d.AllowedNow {
			continue
		}
		if broken, found := policy.Misbound(d.Call); found {
			d.Misbound = broken.Advice(d.Subject)
		}
	}
	return nil
}

// revoked keeps the watches that could not be opened now.
func (o *Observer) revoked(ctx context.Context, watches []audit.Watch) ([]evidence.Watch, error) {
	var revoked []evidence.Watch
	allowed := false
	for i, w := range watches {
		if i == 0 || w.Call != watches[i-1].Call { // they are sorted, and a workload's pods make the same calls
			var err error
			if allowed, err = o.Allowed(ctx, w.Call, w.User); err != nil {
				return nil, err
			}
		}
		if !allowed {
			revoked = append(revoked, w.Watch)
		}
	}
	return revoked, nil
}

// ReadPolicy reads a cluster's RBAC.
func ReadPolicy(ctx context.Context, client kubernetes.Interface) (objects []rbac.Object, err error) {
	r, api := &reader{client: client}, client.RbacV1()
	add := func(kind string, m metav1.ObjectMeta, o rbac.Object) {
		o.Name = rbac.Name{Kind: kind, Namespace: m.Namespace, Name: m.Name}
		objects = append(objects, o)
	}
	for _, o := range list(ctx, r, api.ClusterRoles().List, everything).Items {
		add(rbac.ClusterRole, o.ObjectMeta, rbac.Object{Labels: o.Labels, Rules: o.Rules, Aggregation: o.AggregationRule})
	}
	for _, o := range list(ctx, r, api.Roles("").List, everything).Items {
		add(rbac.Role, o.ObjectMeta, rbac.Object{Rules: o.Rules})
	}
	for _, o := range list(ctx, r, api.ClusterRoleBindings().List, everything).Items {
		add(rbac.ClusterRoleBinding, o.ObjectMeta, rbac.Object{RoleRef: o.RoleRef, Subjects: o.Subjects})
	}
	for _, o := range list(ctx, r, api.RoleBindings("").List, everything).Items {
		add(rbac.RoleBinding, o.ObjectMeta, rbac.Object{RoleRef: o.RoleRef, Subjects: o.Subjects})
	}
	for _, o := range list(ctx, r, client.CoreV1().ServiceAccounts("").List, everything).Items {
		add(rbacv1.ServiceAccountKind, o.ObjectMeta, rbac.Object{})
	}
	if r.err != nil {
		return nil, fmt.Errorf("reading the cluster's roles: %w", r.err)
	}
	return objects, nil
}
