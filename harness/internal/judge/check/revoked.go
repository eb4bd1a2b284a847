package check

import (
	"fmt"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// revokedWatches finds the watches that lost their permission while open. A pod that is still there will be denied
// when it renews one. A pod that the step replaced would have been, had its rollout been slower.
func revokedWatches(m *moment) {
	var found []*finding.Finding
	byID := map[string]*finding.Finding{}
	for _, w := range m.seen.Revoked {
		survives := m.index.IsLive(w.Caller.UID)
		replaced := !survives && w.Caller.Workload.IsLongRunning() && !m.index.WorkloadRemoved(w.Caller)
		// A pod that closed its watch has no more use for it, or has tried again, which is a denial.
		if (!survives || !w.Open) && !replaced {
			continue
		}
		call := StableCall(evidence.Denial{Call: w.Call, Caller: w.Caller}, m.run.Cluster)
		id := m.id(finding.Revoked, call.Key())
		if byID[id] == nil {
			rule := call.Rule()
			rule.Verbs = []string{"list", "watch"}
			byID[id] = &finding.Finding{
				ID: id, Kind: finding.Revoked, Status: finding.Warning, Step: m.step.Index, Call: call, Rule: &rule,
			}
			found = append(found, byID[id])
		}
		f := byID[id]
		f.Count++
		f.Pods = union(f.Pods, []string{w.Caller.Name})
		if survives {
			f.Status = ""
		}
	}
	for _, f := range found {
		fate := "its pods still have that watch open, and will be denied when they renew it"
		if f.Status == finding.Warning {
			fate = "its old pods had that watch open, and a slower rollout would see them denied"
		}
		f.Message = fmt.Sprintf("%s may no longer %s; %s", rbac.Short(f.Subject), f.Action(), fate)
		m.report(f)
	}
}

// asDenials gives the plain denials that a revoked watch turns into, or that a delegated one is.
// What allows or expects one of them covers it too.
func asDenials(f finding.Finding) []finding.Finding {
	if f.Kind == finding.Denial && f.Cause == finding.Delegated {
		f.Cause = finding.Authorizer // as the first release had it, from a pod's log
		return []finding.Finding{f}
	}
	if f.Kind != finding.Revoked {
		return nil
	}
	f.Kind, f.Cause = finding.Denial, finding.Authorizer
	list := f
	list.Verb = "list"
	return []finding.Finding{list, f}
}
