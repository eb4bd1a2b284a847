package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
)

// oldAPIs warns of deprecated APIs. A removed one fails the run if a pod that is still there keeps
// asking for it; one that asks and then falls back to a newer version is only warned of.
func (l *ledger) oldAPIs(step int, o *evidence.Observation) []suspect {
	var suspects []suspect
	for _, use := range o.APIUses {
		kind := report.DeprecatedAPI
		if use.Removed {
			kind = report.RemovedAPI
		}
		id := l.id(kind, use.Subject, use.API, use.Resource)
		i := slices.IndexFunc(suspects, func(s suspect) bool { return s.ID == id })
		if i < 0 {
			i, suspects = len(suspects), append(suspects, suspect{Finding: apiFinding(id, kind, step, use)})
		}
		s := &suspects[i]
		s.Count += use.Count
		if use.Caller.Name != "" {
			s.Pods = union(s.Pods, []string{use.Caller.Name})
		}
		if use.Removed {
			s.calls = append(s.calls, callsOfPod{Caller: use.Caller, count: use.Count})
			if use.Count >= Repeated && use.Caller.Terminating.IsZero() {
				s.Status = ""
			}
		}
	}
	for _, s := range suspects {
		l.grade(s.Finding)
	}
	return suspects
}

func apiFinding(id string, kind report.Kind, step int, use evidence.APIUse) *report.Finding {
	who, fate := rbac.Short(use.Subject)+" calls", "is deprecated"
	if use.Caller.UID == "" {
		who = "the scenario applies"
	}
	switch {
	case use.Removed:
		fate = "Kubernetes " + use.RemovedIn + " removed"
	case use.RemovedIn != "":
		fate = "Kubernetes " + use.RemovedIn + " removes"
	}
	f := &report.Finding{ID: id, Kind: kind, Status: report.Warning, Step: step, Message: fmt.Sprintf("%s %s %s, which %s", who, use.API, use.Resource, fate)}
	f.Subject, f.Resource = use.Subject, use.Resource
	if group, _, grouped := strings.Cut(use.API, "/"); grouped {
		f.Group = group
	}
	return f
}
