package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

// suspect is a finding that may have harmed the pods that made its calls.
type suspect struct {
	*report.Finding
	calls []callsOfPod
}

type callsOfPod struct {
	evidence.Caller
	count int
	// atStart: every one was refused by an API server that was still starting.
	atStart bool
}

// Counts tells a denial that RBAC is to answer for: not another authorizer's, nor a pod's that was already stopping.
func Counts(d evidence.Denial) bool {
	stopping := !d.Caller.Terminating.IsZero() && len(d.Times) > 0 && !d.Times[0].Before(d.Caller.Terminating)
	return !stopping && !rbac.ByAnotherAuthorizer(d.Subject, d.Reason)
}

// These are named by Kubernetes, differently in every run.
var generatedNames = []string{
	"pods", "nodes", "events", "replicasets", "endpointslices", "controllerrevisions", "certificatesigningrequests", "csinodes",
}

// Lasting drops a name that would differ in the next run, or for the next pod.
func Lasting(d evidence.Denial, cluster string) rbac.Call {
	call := d.Call
	mentions := func(name string) bool { return name != "" && strings.Contains(call.Name, name) }
	if slices.Contains(generatedNames, call.Resource) || mentions(d.Caller.Name) || mentions(cluster) {
		call.Name = ""
	}
	return call
}

// OnlyWhileStarting allows a second before each start: the first refusals precede the loopback client's first call.
func OnlyWhileStarting(d evidence.Denial, starts []evidence.Window) bool {
	return d.Count == len(d.Times) && !slices.ContainsFunc(d.Times, func(t time.Time) bool {
		return !slices.ContainsFunc(starts, func(w evidence.Window) bool { return !w.To.IsZero() && w.Holds(t, time.Second, 0) })
	})
}

// IsLongRunning tells a workload that replaces its pods.
func IsLongRunning(workload evidence.Ref) bool {
	return slices.Contains([]string{"Deployment", "DaemonSet", "StatefulSet"}, workload.Kind)
}

func (l *ledger) denials(step int, o *evidence.Observation) []suspect {
	var suspects []suspect
	at := map[string]int{}
	for _, d := range o.Denials {
		if !Counts(d) {
			continue
		}
		call := Lasting(d, l.run.Cluster)
		id := l.id(report.Denial, string(d.Class), call.Key())
		if _, seen := at[id]; !seen {
			at[id] = len(suspects)
			suspects = append(suspects, suspect{Finding: &report.Finding{
				ID: id, Kind: report.Denial, Status: report.Healed, Step: step, Call: call, Cause: string(d.Class),
			}})
		}
		s := &suspects[at[id]]
		s.Count += d.Count
		switch {
		case d.AllowedLater || d.AllowedNow:
		case !l.census(o).removed(d.Caller):
			s.Status = ""
		case s.Status == report.Healed:
			s.Status = report.Warning
		}
		if d.Caller.Name != "" {
			s.Pods = union(s.Pods, []string{d.Caller.Name})
			s.calls = append(s.calls, callsOfPod{d.Caller, d.Count, OnlyWhileStarting(d, l.run.APIServerStarts)})
		}
		s.Quote = cmp.Or(string(d.LogLine), s.Quote, string(d.Message))
		advise(s.Finding, d)
	}
	for _, s := range suspects {
		s.Message = denialMessage(s.Finding)
		l.grade(s.Finding)
	}
	return suspects
}

var unescape = strings.NewReplacer(`\n`, " ", `\"`, `"`)

func advise(f *report.Finding, d evidence.Denial) {
	switch {
	case d.Class == rbac.Escalation:
		_, lacks, _ := strings.Cut(string(d.Message), "not currently held:")
		f.Advice = strings.TrimSuffix("it may grant only what it holds, and lacks "+strings.Join(strings.Fields(unescape.Replace(lacks)), " "), ", and lacks ")
	case d.Class == rbac.OwnerReference && strings.Contains(string(d.Message), "blockOwnerDeletion"):
		f.Advice = "grant update on the finalizers subresource of the owner"
	case d.Class == rbac.OwnerReference:
		f.Advice = "grant delete on " + d.Resource
	case d.Misbound != "":
		f.Advice = d.Misbound
	default:
		rule := f.Call.Rule()
		if d.Informer {
			rule.Verbs = append(rule.Verbs, "watch")
		}
		f.Rule = &rule
	}
}

func denialMessage(f *report.Finding) string {
	why := map[string]string{
		string(rbac.Escalation):     ", since it would grant more than it holds",
		string(rbac.OwnerReference): " with an owner reference",
	}[f.Cause]
	action := f.Action()
	if f.Verb == "" { // a message names neither the verb nor the namespace of these
		action = "write" + strings.TrimSuffix(action, " (cluster scope)")
	}
	return fmt.Sprintf("%s may not %s%s, %s", cmp.Or(rbac.Short(f.Subject), "the caller"), action, why, times(f.Count))
}

// Repeated is how many refusals show a pod that is retrying, as against one that probed and went on.
const Repeated = 3

// lineup holds the suspects by the workloads whose pods made their calls.
type lineup map[evidence.Ref][]suspect

func newLineup(suspects []suspect) lineup {
	all := lineup{}
	for _, s := range suspects {
		for _, c := range s.calls {
			if known := all[c.Workload]; known == nil || known[len(known)-1].Finding != s.Finding {
				all[c.Workload] = append(known, s)
			}
		}
	}
	return all
}

func anyPod(evidence.Caller) bool { return true }

// blameCalls finds the refused calls that explain a workload's trouble. A new, standing refusal of one of
// the troubled pods comes first. Failing that, an old or healed one will do if the pod kept retrying or died of it.
func (all lineup) blameCalls(workloads []evidence.Ref, effect *report.Finding, troubled func(evidence.Caller) bool, died bool) {
	var suspects []suspect
	for _, w := range workloads {
		suspects = append(suspects, all[w]...)
	}
	for _, fallback := range []bool{false, true} {
		for _, s := range suspects {
			harmed := slices.ContainsFunc(s.calls, func(c callsOfPod) bool {
				switch {
				case !slices.Contains(workloads, c.Workload) || !troubled(c.Caller):
					return false
				case s.Status == report.Failing:
					return true
				case s.Status == report.Healed:
					return fallback && died && !c.atStart
				default:
					return fallback && s.Status != report.Allowed && (died || c.count >= Repeated)
				}
			})
			if harmed {
				blame(s.Finding, effect)
			}
		}
		if len(effect.CausedBy) > 0 {
			return
		}
	}
}

// Tolerated tells a denial that is no reason to give up on a pod: it is allowed, or the starting stack lived with it.
func Tolerated(d evidence.Denial, run *evidence.Run) bool {
	call := Lasting(d, run.Cluster)
	f := report.Finding{Kind: report.Denial, Call: call, Cause: string(d.Class), Step: len(run.Steps) - 1}
	if !Counts(d) || slices.ContainsFunc(run.Allow, func(m scenario.Matcher) bool { return Matches(m, f) }) {
		return true
	}
	start := run.Steps[0].Settled
	return start != nil && slices.ContainsFunc(start.Denials, func(old evidence.Denial) bool {
		return !old.AllowedLater && !old.AllowedNow && Lasting(old, run.Cluster) == call
	})
}
