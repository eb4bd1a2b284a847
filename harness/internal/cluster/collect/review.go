package collect

import (
	"context"
	"fmt"
	"slices"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Allowed asks the API server whether it would allow the call now.
func Allowed(
	ctx context.Context, client kubernetes.Interface, call rbac.Call, user authenticationv1.UserInfo,
) (bool, error) {
	spec := authorizationv1.SubjectAccessReviewSpec{
		User: call.Subject, UID: user.UID, Groups: user.Groups, Extra: map[string]authorizationv1.ExtraValue{},
	}
	for key, values := range user.Extra {
		spec.Extra[key] = authorizationv1.ExtraValue(values)
	}
	if call.NonResourceURL != "" {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: call.Verb, Path: call.NonResourceURL}
	} else {
		spec.ResourceAttributes = &authorizationv1.ResourceAttributes{
			Verb: call.Verb, Group: call.Group, Resource: call.Resource, Subresource: call.Subresource,
			Namespace: call.Namespace, Name: call.Name,
		}
	}
	review := &authorizationv1.SubjectAccessReview{Spec: spec}
	review, err := client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, metav1.CreateOptions{})
	if err != nil {
		return false, fmt.Errorf("reviewing whether %s may %s: %w", call.Subject, call.Action(), err)
	}
	return review.Status.Allowed, nil
}

// reviewDenials asks again about each denial that the log does not show allowed since.
func reviewDenials(ctx context.Context, client kubernetes.Interface, denials []audit.Denial) error {
	for i, d := range denials {
		// The other classes were allowed by the authorizer all along.
		if d.Class != rbac.Authorizer || d.AllowedLater {
			continue
		}
		allowed, err := Allowed(ctx, client, d.Call, d.User)
		if fallback, exists := audit.KubeletFallback(d.Call); exists && err == nil && !allowed && d.Via == evidence.Delegated {
			allowed, err = Allowed(ctx, client, fallback, d.User)
		}
		if err != nil {
			return err
		}
		denials[i].AllowedNow = allowed
	}
	return nil
}

// reviewWatches keeps the watches that could not be opened now.
func reviewWatches(ctx context.Context, client kubernetes.Interface, watches []audit.Watch) ([]evidence.Watch, error) {
	var refused []evidence.Watch
	answers := map[rbac.Call]bool{}
	for _, w := range watches {
		if _, asked := answers[w.Call]; !asked {
			allowed, err := Allowed(ctx, client, w.Call, w.User)
			if err != nil {
				return nil, err
			}
			answers[w.Call] = allowed
		}
		if !answers[w.Call] {
			refused = append(refused, w.Watch)
		}
	}
	return refused, nil
}

// policyAbout gives the part of a policy that can show a broken binding behind a standing denial.
func policyAbout(denials []evidence.Denial, policy []rbac.Object) []rbac.Object {
	accounts, roles := map[string]bool{}, map[rbac.Name]bool{}
	for _, d := range denials {
		if _, name, isAccount := rbac.SplitServiceAccount(d.Subject); isAccount && !d.Healed() {
			accounts[name] = true
		}
	}
	isDenied := func(s rbacv1.Subject) bool { return s.Kind == rbacv1.ServiceAccountKind && accounts[s.Name] }
	var kept []rbac.Object
	for _, o := range policy {
		if slices.ContainsFunc(o.Subjects, isDenied) {
			roles[o.Role()] = true
			kept = append(kept, o)
		}
	}
	for _, o := range policy {
		if roles[o.Name] || o.Kind == rbacv1.ServiceAccountKind && accounts[o.Name.Name] {
			o.Aggregation = nil // the cluster has gathered its rules already
			kept = append(kept, o)
		}
	}
	return kept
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
