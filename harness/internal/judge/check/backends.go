package check

import (
	"fmt"
	"net/http"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// backendQuestion is what all backends of one Service's port are asked.
type backendQuestion struct {
	service evidence.Ref
	port    int32
	// root is for the GET of /, and connection for no request at all. With neither, it is the GET of a probe's path.
	root, connection bool
}

func byQuestion(
	requests []evidence.BackendRequest,
) (order []backendQuestion, all map[backendQuestion][]evidence.BackendRequest) {
	all = map[backendQuestion][]evidence.BackendRequest{}
	for _, r := range requests {
		q := backendQuestion{r.Service, r.Port, r.Root, r.Path == ""}
		if all[q] == nil {
			order = append(order, q)
		}
		all[q] = append(all[q], r)
	}
	return order, all
}

func backendFails(r evidence.BackendRequest) bool {
	return isBroken(r.Reply) && (!r.Unprobed || r.Error == "")
}

// backends finds the Services' ports on which every pod answered before the step, and a Ready pod does not now.
func backends(m *moment) {
	if m.now.Work == nil || m.afterDrain() {
		return
	}
	before, _ := m.workAround()
	_, was := byQuestion(before.Backends)
	order, now := byQuestion(m.now.Work.Backends)
	answered := 0
	for _, q := range order {
		var workloads []evidence.Ref
		for _, r := range now[q] {
			if at := (backendQuestion{service: q.service, port: q.port}); r.Served() && (!q.root || now[at] == nil) {
				answered, workloads = answered+1, appendNew(workloads, r.Pod.Workload)
			}
		}
		for _, workload := range workloads {
			m.shown(workload).Ports++
		}
		// An earlier finding about the Service already says that it does not answer.
		if earlier := m.unhealthy[q.service]; earlier == nil || earlier.Status == finding.Warning {
			m.compareBackends(q, was[q], now[q])
		}
	}
	m.covered(answered, "backends answered")
}

func (m *moment) compareBackends(q backendQuestion, before, now []evidence.BackendRequest) {
	failed := slices.DeleteFunc(slices.Clone(now), func(r evidence.BackendRequest) bool { return !backendFails(r) })
	old := m.before.services[q.service]
	i := slices.IndexFunc(old.Ports, func(p evidence.ServicePort) bool { return p.Port == q.port && p.Protocol == "TCP" })
	if len(failed) == 0 || i < 0 || !answers(old.Ports[i]) || slices.ContainsFunc(before, backendFails) {
		return
	}
	first := failed[0]
	// A pod of a new workload beside one that answers was selected by mistake.
	isOther := func(r evidence.BackendRequest) bool { return !backendFails(r) && r.Pod.Workload != first.Pod.Workload }
	isStranger := !slices.Contains(old.Backends, first.Pod.Workload) && slices.ContainsFunc(now, isOther)
	wasHTTP := len(before) > 0 && before[0].Served()
	switch {
	case q.root && (!wasHTTP || len(failed) < len(now)): // a standby may answer 503 there
		return
	case !wasHTTP && !isStranger: // a standby may not listen at all
		return
	}
	f := m.about(finding.Unavailable, q.service, finding.Backend, fmt.Sprint(q.port))
	if m.current[f.ID] != nil {
		return
	}
	f.Cause, f.Count, f.Pods = finding.Backend, len(failed), []string{first.Pod.Name}
	f.Message = fmt.Sprintf("%s sends requests on port %d to %s, which does not serve them",
		q.service, q.port, first.Pod.Workload)
	asked := "GET " + string(first.Path)
	if first.Path == "" {
		asked = "a connection"
	}
	f.Quote = fmt.Sprintf("%s to %d of its %s: %s",
		asked, len(failed), words.Plural(len(now), "ready pod"), describeReply(first.Reply))
	if isStranger {
		f.Advice = "the Service's selector now also matches the pods of " + first.Pod.Workload.String()
	}
	if q.root {
		f.Message = fmt.Sprintf("%s: GET / on port %d now gets %s", q.service, q.port, describeReply(first.Reply))
	}
	if q.root && first.Status == http.StatusNotFound {
		f.Status = finding.Warning // a program may drop its front page
	}
	m.reportEffect(f, m.troubleOf([]evidence.Ref{first.Pod.Workload}))
	m.mayRecover(f)
	m.unhealthy[q.service] = f
}
