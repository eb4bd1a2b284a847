package collect

import (
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// quoteDenials gives each denial the line in which its pod complained of it.
func (l *podLogs) quoteDenials(denials []audit.Denial) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, d := range denials {
		if pod := l.pods[d.Caller.UID]; pod != nil {
			pod.troubled = true
			denials[i].LogLine = pod.complaint(d.Denial)
		}
	}
}

func (p *loggedPod) complaint(d evidence.Denial) evidence.UnscrubbedText {
	var last loggedLine
	for _, log := range p.logs {
		for refusal, line := range log.refusals {
			sameCall := refusal.Class != rbac.Authorizer ||
				refusal.Verb == d.Verb && refusal.Subresource == d.Subresource && refusal.NonResourceURL == d.NonResourceURL
			if refusal.Class == d.Class && refusal.Resource == d.Resource && sameCall && line.at.After(last.at) {
				last = line
			}
		}
	}
	return evidence.UnscrubbedText(last.text)
}

// takeDenials gives the refusals that pods have logged since the last call, of those that no audit log shows.
func (l *podLogs) takeDenials(unaudited func(rbac.Refusal) bool) (denials []audit.Denial) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, pod := range l.pods {
		account := rbac.ServiceAccount(pod.Namespace, pod.ServiceAccount)
		for _, log := range pod.logs {
			for refusal, line := range log.refusals {
				if refusal.Class == rbac.OwnerReference { // its message names nobody
					refusal.Subject = account
				}
				// A pod may log others' refusals, even another cluster's. Only its own count.
				if refusal.Subject == account && line.at.After(pod.reported[refusal]) && unaudited(refusal) {
					pod.reported[refusal], pod.troubled = line.at, true
					denials = append(denials, loggedDenial(pod.Caller, refusal, line))
				}
			}
		}
	}
	slices.SortFunc(denials, func(a, b audit.Denial) int { return rbac.Compare(a.Call, b.Call) })
	return denials
}

func loggedDenial(pod evidence.Caller, refusal rbac.Refusal, line loggedLine) audit.Denial {
	text := evidence.UnscrubbedText(line.text)
	return audit.Denial{
		Denial: evidence.Denial{
			Call: refusal.Call, Class: refusal.Class, Caller: pod, Count: line.count,
			Informer: refusal.Verb == "list" && rbac.FromInformer(line.text),
			Times:    []time.Time{line.at}, Last: line.at, LogLine: text, Message: text,
		},
		User: authenticationv1.UserInfo{Groups: rbac.GroupsOf(refusal.Subject)},
	}
}
