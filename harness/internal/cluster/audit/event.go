// Package audit reads the API server's audit log into denials, starts and the calls of pods.
package audit

import (
	"net/http"
	"regexp"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// CanaryGroup is the API group, served by nothing, in which the harness plants denials.
const CanaryGroup = "canary.rehearse.test"

const decisionKey = "authorization.k8s.io/decision"

// Event is one line of the log.
type Event struct{ auditv1.Event }

// Actor is whom the authorizer was asked about.
func (e *Event) Actor() authenticationv1.UserInfo {
	if e.ImpersonatedUser != nil {
		return *e.ImpersonatedUser
	}
	return e.User
}

// Call gives the request's attributes as the authorizer saw them.
func (e *Event) Call() rbac.Call {
	c := rbac.Call{Subject: e.Actor().Username, Verb: e.Verb}
	o := e.ObjectRef
	if o == nil {
		c.NonResourceURL, _, _ = strings.Cut(e.RequestURI, "?")
		return c
	}
	c.Group, c.Resource, c.Subresource, c.Namespace, c.Name = o.APIGroup, o.Resource, o.Subresource, o.Namespace, o.Name
	if c.Verb == "create" && c.Subresource == "" {
		c.Name = "" // the log takes it from the body, which the authorizer never sees
	}
	return c
}

// Caller is the pod whose token made the request. The log does not say which workload owns it.
func (e *Event) Caller() evidence.Caller { return podOf(e.User) }

func podOf(user authenticationv1.UserInfo) evidence.Caller {
	extra := func(key string) string { return strings.Join(user.Extra["authentication.kubernetes.io/"+key], "") }
	return evidence.Caller{UID: extra("pod-uid"), Name: extra("pod-name")}
}

// Code is the response's status, or 0 before there is one.
func (e *Event) Code() int32 {
	if e.ResponseStatus == nil {
		return 0
	}
	return e.ResponseStatus.Code
}

// Authorized requests got past every check of permissions, whatever became of them then.
func (e *Event) Authorized() bool {
	return e.Annotations[decisionKey] == "allow" && e.Code() != http.StatusForbidden
}

// allowedCalls gives the calls that the event shows to be allowed.
func (e *Event) allowedCalls() []rbac.Call {
	// An export may leave out the annotations.
	succeeded := e.Annotations[decisionKey] == "" && e.Code() > 0 && e.Code() < http.StatusMultipleChoices
	if !e.Authorized() && !succeeded {
		return nil
	}
	call := e.Call()
	if e.ObjectRef != nil {
		call.Name = e.ObjectRef.Name
	}
	return provenBy(nil, call, e.Code())
}

// provenBy appends what an authorized call with this answer proves. call has the name that the log gives.
func provenBy(calls []rbac.Call, call rbac.Call, code int32) []rbac.Call {
	// A server error may come before the checks of escalation, and so proves nothing.
	if code >= http.StatusInternalServerError {
		return calls
	}
	calls = append(calls, call)
	created := (call.Verb == "patch" || call.Verb == "update") && code == http.StatusCreated
	if created || call.Verb == "create" && call.Subresource == "" {
		call.Verb, call.Name = "create", ""
		calls = append(calls, call)
	}
	return calls
}

// Refusal tells whether the request was refused for want of a permission, and which.
func (e *Event) Refusal() (rbac.Refusal, bool) {
	decision := e.Annotations[decisionKey]
	if decision == "forbid" {
		return rbac.Refusal{Call: e.Call(), Class: rbac.Authorizer}, true
	}
	if e.Code() != http.StatusForbidden {
		return rbac.Refusal{}, false
	}
	if call, refused := e.secondQuestion(); refused {
		return rbac.Refusal{Call: call, Class: rbac.Authorizer}, true
	}
	for _, r := range rbac.ParseRefusals(e.ResponseStatus.Message) {
		switch {
		case r.Class != rbac.Authorizer:
			call := e.Call()
			if e.ObjectRef != nil {
				call.Name = e.ObjectRef.Name
			}
			return rbac.Refusal{Call: call, Class: r.Class}, true
		case decision == "" && strings.HasPrefix(r.Verb, "impersonate"):
			return r, true
		case decision == "" && r.Subject == e.Actor().Username: // an export may leave out the annotations
			return rbac.Refusal{Call: e.Call(), Class: rbac.Authorizer}, true
		}
	}
	return rbac.Refusal{}, false
}

var (
	// Older API servers give only the authorizer's reason, and RBAC's is mostly empty.
	mayNotCreate = regexp.MustCompile(`^\S+ "[^"]*" is forbidden: ?(?:$|RBAC: |User "[^"]+" cannot create )`)
	mayNotSign   = regexp.MustCompile(`^\S+ "[^"]*" is forbidden: user not permitted to (approve|sign) requests with signerName "([^"]+)"$`)
)

// secondQuestion finds a call that the API server put to the authorizer, in vain, after the request itself was allowed.
func (e *Event) secondQuestion() (rbac.Call, bool) {
	if m := mayNotSign.FindStringSubmatch(e.ResponseStatus.Message); m != nil {
		return rbac.Call{Subject: e.Actor().Username, Verb: m[1], Group: "certificates.k8s.io", Resource: "signers", Name: m[2]}, true
	}
	call, may := e.creation()
	return call, may && mayNotCreate.MatchString(e.ResponseStatus.Message)
}

// creation is the further permission that an apply or an update needs if its object does not exist yet.
func (e *Event) creation() (rbac.Call, bool) {
	call := e.Call()
	call.Verb, call.Name = "create", ""
	return call, e.Verb == "patch" || e.Verb == "update"
}

// IsDryRun reports whether the request was one that changes nothing.
func (e *Event) IsDryRun() bool { return strings.Contains(e.RequestURI, "dryRun=All") }

func (e *Event) address() string {
	if len(e.SourceIPs) == 0 {
		return ""
	}
	return e.SourceIPs[0]
}
