//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
)

// permission is an entry of rbac diff's JSON, and a question for the authorizer.
type permission struct{ Subject, Verb, Group, Resource, Subresource, Namespace, Name, NonResourceURL string }

var (
	someNamespaces = []string{"default", "kube-node-lease"}
	someSubjects   = []rbacv1.Subject{
		{Kind: "ServiceAccount", Namespace: "default", Name: "ann"}, {Kind: "ServiceAccount", Namespace: "kube-node-lease", Name: "ann"},
		{Kind: "User", Name: "bo"}, {Kind: "Group", Name: "system:serviceaccounts:default"},
	}
	// groupsOf holds each subject as the diff names it. The group's member has nothing of its own.
	groupsOf = map[string][]string{
		"system:serviceaccount:default:ann": {"system:serviceaccounts:default"}, "system:serviceaccount:kube-node-lease:ann": nil,
		"bo": nil, "group system:serviceaccounts:default": {"system:serviceaccounts:default"},
	}
)

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func randomRules(r *rand.Rand, withURLs bool) (rules []rbacv1.PolicyRule) {
	for range 1 + r.IntN(3) {
		rules = append(rules, rbacv1.PolicyRule{
			Verbs: pick(r, []string{"get"}, []string{"get", "list"}, []string{"patch"}, []string{"*"}), APIGroups: []string{pick(r, "", "", "apps", "*")},
			Resources:     []string{pick(r, "pods", "pods/status", "things", "*", "*/status"), pick(r, "pods", "things")},
			ResourceNames: pick(r, nil, nil, []string{"one"}),
		})
	}
	if withURLs && r.IntN(2) == 0 {
		rules = append(rules, rbacv1.PolicyRule{Verbs: []string{"get"}, NonResourceURLs: []string{pick(r, "/a", "/a/*", "/a/b")}})
	}
	return rules
}

// installRandomRoles gives the manifest of what it has made, and a way to remove it. Its last binding is a sentinel.
func installRandomRoles(u user, client kubernetes.Interface, r *rand.Rand) (manifest string, remove func()) {
	api, create := client.RbacV1(), metav1.CreateOptions{}
	head := func(kind, namespace, name string, labels ...string) (metav1.TypeMeta, metav1.ObjectMeta) {
		meta := metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"generated": "true"}}
		for _, label := range labels {
			meta.Labels[label] = "true"
		}
		return metav1.TypeMeta{APIVersion: rbacv1.SchemeGroupVersion.String(), Kind: kind}, meta
	}
	made := func(object metav1.Object) func(metav1.Object, error) {
		data, err := json.Marshal(object)
		require.NoError(u, err)
		manifest += "---\n" + string(data) + "\n"
		return func(_ metav1.Object, err error) { require.NoError(u, err) }
	}
	clusterRoles := []string{"part-1", "part-2", "plain", "whole"}
	for _, name := range clusterRoles {
		role := &rbacv1.ClusterRole{Rules: randomRules(r, true)}
		if role.TypeMeta, role.ObjectMeta = head("ClusterRole", "", name, strings.Split(name, "-")[0]); name == "whole" {
			role.Rules, role.AggregationRule = nil, &rbacv1.AggregationRule{ClusterRoleSelectors: []metav1.LabelSelector{{MatchLabels: map[string]string{"part": "true"}}}}
		}
		made(role)(api.ClusterRoles().Create(interrupted, role, create))
	}
	for _, namespace := range someNamespaces {
		role := &rbacv1.Role{Rules: randomRules(r, false)}
		role.TypeMeta, role.ObjectMeta = head("Role", namespace, "plain")
		made(role)(api.Roles(namespace).Create(interrupted, role, create))
		for i, ref := range []rbacv1.RoleRef{{Kind: "Role", Name: "plain"}, {Kind: "ClusterRole", Name: pick(r, append(clusterRoles, "absent")...)}} {
			binding := &rbacv1.RoleBinding{RoleRef: ref, Subjects: []rbacv1.Subject{pick(r, append(someSubjects, rbacv1.Subject{Kind: "ServiceAccount", Name: "ann"})...)}}
			binding.TypeMeta, binding.ObjectMeta = head("RoleBinding", namespace, fmt.Sprint("binding-", i))
			made(binding)(api.RoleBindings(namespace).Create(interrupted, binding, create))
		}
	}
	require.NoError(u, wait.PollUntilContextTimeout(interrupted, 100*time.Millisecond, time.Minute, true, func(ctx context.Context) (bool, error) {
		whole, err := api.ClusterRoles().Get(ctx, "whole", metav1.GetOptions{})
		return err == nil && len(whole.Rules) > 0, err
	}), "waiting for the aggregation")
	for i, subject := range []rbacv1.Subject{pick(r, someSubjects...), pick(r, someSubjects...), {Kind: "User", Name: "sentinel"}} {
		binding := &rbacv1.ClusterRoleBinding{RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: []string{"whole", pick(r, clusterRoles...), "cluster-admin"}[i]}, Subjects: []rbacv1.Subject{subject}}
		binding.TypeMeta, binding.ObjectMeta = head("ClusterRoleBinding", "", fmt.Sprint("binding-", i))
		made(binding)(api.ClusterRoleBindings().Create(interrupted, binding, create))
	}
	sentinel := func(want bool) {
		require.NoError(u, wait.PollUntilContextTimeout(interrupted, 100*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
			return allowed(u, client, permission{Subject: "sentinel", Verb: "get", Resource: "pods"}) == want, nil
		}), "waiting for the authorizer to see the bindings")
	}
	sentinel(true)
	return manifest, func() {
		all, ours := metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: "generated"}
		for _, namespace := range someNamespaces {
			require.NoError(u, api.Roles(namespace).DeleteCollection(interrupted, all, ours))
			require.NoError(u, api.RoleBindings(namespace).DeleteCollection(interrupted, all, ours))
		}
		require.NoError(u, api.ClusterRoles().Delete(interrupted, "whole", all)) // first, or its controller could bring it back
		require.NoError(u, api.ClusterRoles().DeleteCollection(interrupted, all, ours))
		require.NoError(u, api.ClusterRoleBindings().DeleteCollection(interrupted, all, ours))
		sentinel(false)
	}
}

func allowed(u user, client kubernetes.Interface, p permission) bool {
	spec := authorizationv1.SubjectAccessReviewSpec{User: p.Subject, Groups: groupsOf[p.Subject]}
	if p.NonResourceURL != "" {
		spec.NonResourceAttributes = &authorizationv1.NonResourceAttributes{Verb: p.Verb, Path: p.NonResourceURL}
	} else {
		spec.ResourceAttributes = &authorizationv1.ResourceAttributes{Verb: p.Verb, Group: p.Group, Resource: p.Resource, Subresource: p.Subresource, Namespace: p.Namespace, Name: p.Name}
	}
	review, err := client.AuthorizationV1().SubjectAccessReviews().Create(interrupted, &authorizationv1.SubjectAccessReview{Spec: spec}, metav1.CreateOptions{})
	require.NoError(u, err)
	return review.Status.Allowed
}

// covers reads a listed permission as a person would.
func (p permission) covers(call permission) bool {
	is := func(pattern, value string) bool { return pattern == "*" || pattern == value }
	if p.Subject != call.Subject && !slices.Contains(groupsOf[call.Subject], strings.TrimPrefix(p.Subject, "group ")) || !is(p.Verb, call.Verb) {
		return false
	} else if prefix, open := strings.CutSuffix(p.NonResourceURL, "*"); prefix != "" || call.NonResourceURL != "" {
		return prefix == call.NonResourceURL || open && strings.HasPrefix(call.NonResourceURL, prefix)
	}
	return is(p.Group, call.Group) && is(p.Resource, call.Resource) && (p.Subresource == call.Subresource || p.Resource == "*" && p.Subresource == "") &&
		(p.Namespace == "" || p.Namespace == call.Namespace) && (p.Name == "" || p.Name == call.Name)
}

// diffAgreesWith wants every change in the authorizer's answers to be listed, and everything listed to be such a change.
func diffAgreesWith(u user, client kubernetes.Interface) {
	r, changes := rand.New(rand.NewPCG(1, 2)), 0
	var calls []permission
	for _, subject := range []string{"system:serviceaccount:default:ann", "system:serviceaccount:kube-node-lease:ann", "bo"} {
		for _, url := range []string{"/a", "/a/b", "/a/c"} {
			calls = append(calls, permission{Subject: subject, Verb: "get", NonResourceURL: url})
		}
		for range 60 {
			calls = append(calls, permission{subject, pick(r, "get", "list", "patch", "delete"), pick(r, "", "apps", "batch"), pick(r, "pods", "things", "others"),
				pick(r, "", "", "status", "scale"), pick(r, "", "default", "kube-node-lease"), pick(r, "", "one", "two"), ""})
		}
	}
	for round := range uint64(6) {
		install := func(side uint64) (string, func()) {
			return installRandomRoles(u, client, rand.New(rand.NewPCG(round, side)))
		}
		old, remove := install(0)
		remove()
		next, remove := install(1)
		u.write("old.yaml", old)
		u.write("new.yaml", next)
		output, _ := u.rehearse("rbac", "diff", "old.yaml", "new.yaml", "--format", "json").Output() // a loss is exit 1
		var diff struct{ Gained, Lost []permission }
		require.NoError(u, json.Unmarshal(output, &diff))

		questions := slices.DeleteFunc(slices.Concat(calls, diff.Gained, diff.Lost), func(p permission) bool { return strings.HasPrefix(p.Subject, "holders of ") })
		now := map[permission]bool{}
		for _, q := range questions {
			now[q] = allowed(u, client, q)
		}
		remove()
		_, remove = install(0)
		for i, q := range questions {
			if changed := allowed(u, client, q) != now[q]; changed {
				changes++
				list := map[bool][]permission{true: diff.Gained, false: diff.Lost}[now[q]]
				assert.True(u, slices.ContainsFunc(list, func(p permission) bool { return p.covers(q) }), "round %d: %+v changed, and is not listed", round, q)
			} else {
				assert.Less(u, i, len(calls), "round %d: %+v is listed, and did not change", round, q)
			}
		}
		remove()
	}
	u.Logf("%d changed answers", changes)
	assert.Greater(u, changes, 100)
}
