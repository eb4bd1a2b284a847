package audit

import (
	"encoding/json"
	"slices"
	"strings"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// addReview reads the answer of an access review about a service account, and reports whether it was no.
func (d *Denials) addReview(e *Event, at time.Time) bool {
	asked, allowed, isReview := e.review()
	switch {
	case !isReview:
		return false
	case allowed && asked.Via == evidence.Delegated:
		d.granted[unnamed(asked.Call)] = latest(d.granted[unnamed(asked.Call)], at)
		return false
	case allowed:
		return false
	}
	key := denialKey{Refusal: rbac.Refusal{Call: asked.Call, Class: asked.Class}, pod: asked.Caller.UID, via: asked.Via}
	if d.open[key] == nil {
		d.open[key] = &asked
	}
	if asked.Via == evidence.Delegated {
		d.reviewed[unnamed(asked.Call)] = true
	}
	d.count(d.open[key], at)
	return true
}

func (e *Event) review() (asked Denial, allowed, isReview bool) {
	if e.ObjectRef == nil || e.ObjectRef.APIGroup != authorizationv1.GroupName || e.ResponseObject == nil ||
		!strings.HasSuffix(e.ObjectRef.Resource, "subjectaccessreviews") {
		return asked, false, false
	}
	var review authorizationv1.SubjectAccessReview
	if err := json.Unmarshal(e.ResponseObject.Raw, &review); err != nil || e.Code() >= 300 {
		return asked, false, false
	}
	spec := review.Spec
	asked.Via, asked.User = evidence.SelfReview, e.Actor()
	if e.ObjectRef.Resource != "selfsubjectaccessreviews" {
		asked.Via, asked.Asker = evidence.Delegated, e.Actor().Username
		asked.User = authenticationv1.UserInfo{
			Username: spec.User, UID: spec.UID, Groups: spec.Groups, Extra: map[string]authenticationv1.ExtraValue{},
		}
		for key, values := range spec.Extra {
			asked.User.Extra[key] = authenticationv1.ExtraValue(values)
		}
	}
	asked.Class, asked.Caller, asked.Reason = rbac.Authorizer, podOf(asked.User), review.Status.Reason
	if r := spec.ResourceAttributes; r != nil {
		asked.Call = rbac.Call{
			Verb: r.Verb, Group: r.Group, Resource: r.Resource, Subresource: r.Subresource, Namespace: r.Namespace, Name: r.Name,
		}
	} else if r := spec.NonResourceAttributes; r != nil {
		asked.Call = rbac.Call{Verb: r.Verb, NonResourceURL: r.Path}
	}
	asked.Subject = asked.User.Username
	_, _, isAccount := rbac.SplitServiceAccount(asked.Subject)
	return asked, review.Status.Allowed, isAccount
}

func unnamed(call rbac.Call) rbac.Call {
	call.Name = ""
	return call
}

// grantedInstead reports whether the server was told yes afterwards, or to another form of its question at the time.
func (d *Denials) grantedInstead(denial evidence.Denial) bool {
	forms := []rbac.Call{unnamed(denial.Call)}
	if fallback, exists := KubeletFallback(denial.Call); exists {
		forms = append(forms, unnamed(fallback))
	}
	return slices.ContainsFunc(forms, func(call rbac.Call) bool { return d.granted[call].After(denial.Last.Add(-time.Second)) })
}

// KubeletFallback gives the question that a kubelet asks next, when it is told no to one of its fine-grained ones.
func KubeletFallback(call rbac.Call) (rbac.Call, bool) {
	isFineGrained := call.Resource == "nodes" && slices.Contains([]string{"pods", "healthz", "configz"}, call.Subresource)
	call.Subresource = "proxy"
	return call, isFineGrained
}
