package check

import (
	"cmp"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// missingAPIs finds the pods that keep asking for an API that is not served.
func missingAPIs(m *moment) {
	if m.now.taken && m.now.Calls == nil {
		m.unseen("pods' calls that fail other than by RBAC, hot loops and abandoned objects; those need an audit log")
	}
	for _, call := range m.now.calls().Failing {
		if call.Last.Code != http.StatusNotFound || !m.lacksAPI(call) || m.kubernetesRemoved(call) {
			continue
		}
		name := crdName(call.Resource, call.Group)
		f := m.callFinding(call, finding.NotFound, "which is not served")
		if _, exists := m.now.crds[name]; exists && m.crdOnceServed(name, call.Version) && call.Subresource == "" {
			f.Kind, f.Cause = finding.RemovedAPI, ""
			f.ID = m.id(f.Kind, call.Subject, path.Join(call.Group, call.Version), call.Resource)
			f.Message = strings.Replace(f.Message, "is not served", "its CRD no longer serves", 1)
		}
		m.reportCall(f, call, func() []*finding.Finding { return []*finding.Finding{m.staleCRD(name), m.lostCRD(name)} })
	}
}

// failingCalls finds the pods whose calls a webhook, a conversion, a validation or an API's own server keeps failing.
func failingCalls(m *moment) {
	for _, call := range m.now.calls().Failing {
		cause, why := finding.Rejected, "which is rejected"
		switch code := call.Last.Code; {
		case code == http.StatusNotFound, code == http.StatusGatewayTimeout, call.Subresource == "eviction":
			continue
		case code >= http.StatusInternalServerError:
			cause, why = finding.ServerError, "which fails"
		}
		f := m.callFinding(call, cause, why)
		m.reportCall(f, call, func() []*finding.Finding {
			causes := m.causesOfAnswer(call.Last, call.Group, call.Version)
			if call.Last.Code == http.StatusUnprocessableEntity {
				causes = append(causes, m.staleCRD(crdName(call.Resource, call.Group)))
			}
			return causes
		})
		if reported := m.current[f.ID]; reported != nil && reported.Status == finding.Failing {
			m.linkLater(reported, m.unhealthy[call.Caller.Workload])
		}
	}
}

func (m *moment) lacksAPI(call evidence.FailingCall) bool {
	if !m.now.served[schema.GroupVersionResource{Group: call.Group, Version: call.Version, Resource: call.Resource}] {
		// Only what can be listed is known to be served.
		return call.Verb == "list" || call.Verb == "watch" || !scheme.Scheme.IsGroupRegistered(call.Group)
	}
	crd := m.now.crds[crdName(call.Resource, call.Group)]
	key := evidence.Ref{Kind: crd.Kind, Namespace: call.Namespace, Name: call.Name}.In(call.Group)
	return call.Subresource == "status" && m.now.objects[key].Exists()
}

// kubernetesRemoved reports whether oldAPIs answers for a call.
func (m *moment) kubernetesRemoved(call evidence.FailingCall) bool {
	id := m.id(finding.RemovedAPI, call.Subject, path.Join(call.Group, call.Version), call.Resource)
	return scheme.Scheme.IsGroupRegistered(call.Group) && (m.current[id] != nil || m.byID[id] != nil)
}

func (m *moment) crdOnceServed(name, version string) bool {
	for step, o := range m.run.Observations() {
		if step < m.step.Index && slices.Contains(m.inventoryOf(o).crds[name].Served, version) {
			return true
		}
	}
	return false
}

func (m *moment) lostCRD(name string) *finding.Finding {
	crd := evidence.Object{Ref: crdRef(name), Group: "apiextensions.k8s.io"}
	return m.current[m.aboutObject(finding.Lost, finding.Deleted, crd).ID]
}

// callFinding is one for all of a subject's reads of a resource, and one for all its writes.
func (m *moment) callFinding(call evidence.FailingCall, cause, why string) *finding.Finding {
	access := "write"
	if slices.Contains([]string{"get", "list", "watch"}, call.Verb) {
		access = "read"
	}
	api := path.Join(call.Group, call.Version)
	f := &finding.Finding{
		ID:   m.id(finding.APIError, cause, call.Subject, access, call.Group, call.FullResource()),
		Kind: finding.APIError, Step: m.step.Index, Cause: cause, Call: call.Call,
		Message: fmt.Sprintf("%s keeps trying to %s %s %s, %s", rbac.Short(call.Subject), call.Verb, api, call.FullResource(), why),
	}
	f.Name = ""
	message := cmp.Or(string(call.Last.Message), http.StatusText(int(call.Last.Code)))
	f.Quote = fmt.Sprintf("audit log: %s: %d %s", call.Action(), call.Last.Code, message)
	return f
}

// reportCall adds a call to its finding, if its pod is still retrying it.
func (m *moment) reportCall(f *finding.Finding, call evidence.FailingCall, causes func() []*finding.Finding) {
	// A slow poller has failed too few times at the start to be reported, and enough by a later step.
	asAtStart := f.ID + m.index.Workloads[call.Caller.Workload].Revision
	if m.atStart() {
		m.baseline[asAtStart] = true
	}
	// A client backs off by doubling its pause, with jitter of as much again.
	patience := max(timing.StillFailing, 4*call.Last.At.Sub(call.Previous))
	if call.Count < Repeated || m.now.Calls.At.Sub(call.Last.At) > patience || !m.index.IsLive(call.Caller.UID) {
		return
	}
	if m.current[f.ID] == nil {
		if m.baseline[asAtStart] {
			f.Status = finding.Preexisting
		}
		m.reportEffect(f, causes())
		if !m.atStart() {
			m.mayRecover(f)
		}
	}
	f = m.current[f.ID]
	f.Count += call.Count
	f.Pods = union(f.Pods, []string{call.Caller.Name})
	m.refused.add(refusedCalls{finding: f, pod: call.Caller, count: call.Count})
}

// causesOfAnswer finds the webhook that an answer names, or the aggregated API that gave it.
func (m *moment) causesOfAnswer(answer evidence.Answer, group, version string) []*finding.Finding {
	apiService := m.unhealthy[evidence.Ref{Kind: "APIService", Name: version + "." + group}]
	return append(m.webhooksNamedIn(string(answer.Message)), apiService)
}
