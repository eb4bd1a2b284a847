package check

import (
	"fmt"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// oldAPIs warns of deprecated APIs. A removed one fails the run if a pod that is still there keeps
// asking for it; one that asks and then falls back to a newer version is only warned of.
func oldAPIs(m *moment) {
	var found []*finding.Finding
	byID := map[string]*finding.Finding{}
	for _, use := range m.seen.APIUses {
		f := m.apiFinding(use)
		if byID[f.ID] == nil {
			byID[f.ID] = f
			found = append(found, f)
		}
		f = byID[f.ID]
		f.Count += use.Count
		if use.Caller.Name != "" {
			f.Pods = union(f.Pods, []string{use.Caller.Name})
		}
		if use.Removed {
			m.refused.add(refusedCalls{finding: f, pod: use.Caller, count: use.Count})
		}
		if use.Removed && use.Count >= Repeated && use.Caller.Terminating.IsZero() {
			f.Status = ""
		}
	}
	for _, f := range found {
		m.report(f)
	}
}

func (m *moment) apiFinding(use evidence.APIUse) *finding.Finding {
	kind, who, fate := finding.DeprecatedAPI, rbac.Short(use.Subject)+" calls", "is deprecated"
	if use.Caller.UID == "" {
		who = "the scenario applies"
	}
	switch {
	case use.Removed:
		kind, fate = finding.RemovedAPI, "Kubernetes "+use.RemovedIn+" removed"
	case use.RemovedIn != "":
		fate = "Kubernetes " + use.RemovedIn + " removes"
	}
	f := &finding.Finding{
		ID: m.id(kind, use.Subject, use.API, use.Resource), Kind: kind, Status: finding.Warning, Step: m.step.Index,
		Message: fmt.Sprintf("%s %s %s, which %s", who, use.API, use.Resource, fate),
	}
	f.Subject, f.Resource = use.Subject, use.Resource
	if group, _, grouped := strings.Cut(use.API, "/"); grouped {
		f.Group = group
	}
	return f
}
