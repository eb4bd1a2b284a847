package check

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// denials gives one finding for each call that RBAC refused.
func denials(m *moment) {
	var found []*finding.Finding
	byID := map[string]*finding.Finding{}
	policy := rbac.NewPolicy(m.seen.Policy)
	for _, d := range m.seen.Denials {
		if !IsRBACDenial(d) {
			continue
		}
		f := m.denialFinding(m.step.Index, d)
		if d.Via == evidence.SelfReview && m.isOldQuestion(f, d) {
			continue
		}
		if byID[f.ID] == nil {
			f.Status = finding.Healed
			byID[f.ID] = f
			found = append(found, f)
		}
		f = byID[f.ID]
		f.Count += d.Count
		switch {
		case d.Healed(), f.Status == "": // one that stands decides it, in any order
		case IsOnlyARisk(d) || m.seen == m.step.Cleanup && !m.baseline[f.ID]:
			// The starting stack deleted nothing, so there is no telling whether a denial in the clean-up is new.
			f.Status = finding.Warning
		case !m.index.WorkloadRemoved(d.Caller):
			f.Status = ""
		case f.Status == finding.Healed:
			// A binding that moves to another namespace leaves the old pods before they stop, in any order of applying.
			f.Status = finding.Warning
		}
		if d.Caller.Name != "" {
			f.Pods = append(f.Pods, d.Caller.Name)
			m.refused.add(refusedCalls{f, d.Caller, d.Count, OnlyWhileStarting(d, m.run.APIServerStarts)})
		}
		f.Quote = cmp.Or(string(d.LogLine), f.Quote, string(d.Message), m.local(reviewQuote(d)))
		advise(f, d, policy)
	}
	for _, f := range found {
		f.Pods, f.Message = union(f.Pods, nil), denialMessage(f)
		m.report(f)
	}
	if calls := m.now.Calls; calls != nil {
		m.covered(calls.Count, "calls by pods")
	}
}

// isOldQuestion reports whether a self review tells nothing new. Programs ask in order to learn what they may do.
func (m *moment) isOldQuestion(f *finding.Finding, d evidence.Denial) bool {
	if m.atStart() && !d.Healed() {
		m.baseline[f.ID] = true
	}
	return d.Healed() || m.baseline[f.ID]
}

// IsOnlyARisk reports whether a review refused a call that nobody is known to have made.
func IsOnlyARisk(d evidence.Denial) bool {
	byKubelet := strings.HasPrefix(d.Asker, "system:node:")
	return d.Via == evidence.SelfReview || d.Via == evidence.Delegated && d.Caller.UID == "" && !byKubelet
}

func (l *ledger) denialFinding(step int, d evidence.Denial) *finding.Finding {
	call := StableCall(d, l.run.Cluster)
	// A delegated denial has the id that it would have if a pod's log had shown it.
	class := string(d.Class)
	if d.Via == evidence.SelfReview {
		class = d.Cause()
	}
	return &finding.Finding{
		ID: l.id(finding.Denial, class, call.Key()), Kind: finding.Denial, Step: step, Call: call, Cause: d.Cause(),
	}
}

// IsRBACDenial reports whether RBAC refused a call that was needed, as that of a pod that is already stopping is not.
func IsRBACDenial(d evidence.Denial) bool {
	// The pod's time is cut to whole seconds. One more keeps the verdict from depending on where a second begins.
	toldToStop := d.Caller.Terminating.Add(-timing.StatusPrecision)
	stopping := !d.Caller.Terminating.IsZero() && len(d.Times) > 0 && d.Times[0].After(toldToStop)
	return !stopping && !rbac.ByAnotherAuthorizer(d.Subject, d.Reason) && !wroteDeletedObject(d) && !readsOnlyHeaders(d)
}

var healthPath = regexp.MustCompile(`^/(healthz|livez|readyz|version)(/|$)`)

// readsOnlyHeaders is true of a HEAD of a health path. Clients send one for the headers, which a refusal has too.
func readsOnlyHeaders(d evidence.Denial) bool {
	return d.Verb == "head" && healthPath.MatchString(d.NonResourceURL)
}

// wroteDeletedObject reports whether a controller applied an object that had just been deleted.
// The API server allows the write, takes it for a create, and refuses that. The controller never meant to create it.
func wroteDeletedObject(d evidence.Denial) bool {
	isKubernetes := d.Caller.UID == "" &&
		strings.HasPrefix(d.Reason, `RBAC: allowed by ClusterRoleBinding "system:controller:`)
	// One that keeps trying does mean to.
	return d.Class == rbac.Authorizer && d.Verb == "create" && (isKubernetes || d.OfDeleted && d.Count < Repeated)
}

// These are named by Kubernetes, differently in every run.
var generatedNames = []string{
	"pods", "nodes", "events", "replicasets", "endpointslices", "controllerrevisions", "certificatesigningrequests",
	"csinodes",
}

// StableCall gives d's call without a name that would differ in the next run, or for the next pod.
func StableCall(d evidence.Denial, cluster string) rbac.Call {
	call := d.Call
	mentions := func(name string) bool { return name != "" && strings.Contains(call.Name, name) }
	if slices.Contains(generatedNames, call.Resource) || mentions(d.Caller.Name) || mentions(cluster) ||
		evidence.IsOfCopy(call.Name) {
		call.Name = ""
	}
	return call
}

// OnlyWhileStarting reports whether an API server was starting at each of d's refusals.
func OnlyWhileStarting(d evidence.Denial, starts []evidence.Window) bool {
	for _, at := range d.Times {
		// The first refusals come up to a second before the loopback client's first call, which marks the start.
		during := func(start evidence.Window) bool { return !start.To.IsZero() && start.Holds(at, time.Second, 0) }
		if !slices.ContainsFunc(starts, during) {
			return false
		}
	}
	return d.Count == len(d.Times)
}

func reviewQuote(d evidence.Denial) string {
	switch d.Via {
	case evidence.Delegated:
		return "SubjectAccessReview from " + rbac.Short(d.Asker) + ": allowed: false"
	case evidence.SelfReview:
		return "SelfSubjectAccessReview: allowed: false; a program often switches a feature off then"
	}
	return ""
}

var unescape = strings.NewReplacer(`\n`, " ", `\"`, `"`)

func advise(f *finding.Finding, d evidence.Denial, policy *rbac.Policy) {
	broken, misbound := policy.Misbound(d.Call)
	switch {
	case d.Class == rbac.Escalation:
		f.Advice = "it may grant only what it holds"
		_, lacks, _ := strings.Cut(string(d.Message), "not currently held:")
		if words := strings.Fields(unescape.Replace(lacks)); len(words) > 0 {
			f.Advice += ", and lacks " + strings.Join(words, " ")
		}
	case d.Class == rbac.OwnerReference && strings.Contains(string(d.Message), "blockOwnerDeletion"):
		f.Advice = "grant update on the finalizers subresource of the owner"
	case d.Class == rbac.OwnerReference:
		f.Advice = "grant delete on " + d.Resource
	case misbound && !d.Healed():
		f.Advice = broken.Advice(d.Subject)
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

func denialMessage(f *finding.Finding) string {
	why := map[string]string{
		string(rbac.Escalation):     ", since it would grant more than it holds",
		string(rbac.OwnerReference): " with an owner reference",
		finding.Delegated:           ", and the server that it called refused it",
		finding.SelfReview:          ", and was told so when it asked",
	}[f.Cause]
	action := f.Action()
	if f.Verb == "" { // a message names neither the verb nor the namespace of these
		action = "write" + strings.TrimSuffix(action, " (cluster scope)")
	}
	return fmt.Sprintf("%s may not %s%s, %s", cmp.Or(rbac.Short(f.Subject), "the caller"), action, why, times(f.Count))
}
