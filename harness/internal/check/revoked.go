package check

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
)

// revoked finds the watches that lost their permission while open. A pod that is still there will be denied when it
// renews one. A pod that the step replaced would have been, had its rollout been slower.
func (l *ledger) revoked(step int, o *evidence.Observation) []*report.Finding {
	live := map[string]bool{}
	for _, pod := range o.State.Pods {
		live[pod.UID] = pod.Live()
	}
	var findings []*report.Finding
	byID := map[string]*report.Finding{}
	for _, w := range o.Revoked {
		survives := live[w.Caller.UID]
		replaced := !survives && IsLongRunning(w.Caller.Workload) && !l.census(o).removed(w.Caller)
		// A pod that closed its watch has no more use for it, or has tried again, which is a denial.
		if (!survives || !w.Open) && !replaced {
			continue
		}
		call := Lasting(evidence.Denial{Call: w.Call, Caller: w.Caller}, l.run.Cluster)
		id := l.id(report.Revoked, call.Key())
		f := byID[id]
		if f == nil {
			rule := call.Rule()
			rule.Verbs = []string{"list", "watch"}
			f = &report.Finding{ID: id, Kind: report.Revoked, Status: report.Warning, Step: step, Call: call, Rule: &rule}
			byID[id], findings = f, append(findings, f)
		}
		if f.Count, f.Pods = f.Count+1, union(f.Pods, []string{w.Caller.Name}); survives {
			f.Status = ""
		}
	}
	for _, f := range findings {
		fate := "its pods still have that watch open, and will be denied when they renew it"
		if f.Status == report.Warning {
			fate = "its old pods had that watch open, and a slower rollout would see them denied"
		}
		f.Message = fmt.Sprintf("%s may no longer %s; %s", rbac.Short(f.Subject), f.Action(), fate)
		l.grade(f)
	}
	return findings
}

// asDenials gives the denials that a revoked watch turns into. What allows or expects one of them covers it too.
func asDenials(f report.Finding) []report.Finding {
	if f.Kind != report.Revoked {
		return nil
	}
	f.Kind, f.Cause = report.Denial, string(rbac.Authorizer)
	list := f
	list.Verb = "list"
	return []report.Finding{list, f}
}

// sameFault tells a revoked watch and the denial that it turned into, which may or may not come before a run ends.
func sameFault(revoked, denial report.Finding) bool {
	return denial.Kind == report.Denial && slices.ContainsFunc(asDenials(revoked), func(f report.Finding) bool { return f.Call == denial.Call })
}
