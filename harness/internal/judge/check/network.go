package check

import (
	"fmt"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// network gives one finding for each way in which the probes failed.
func network(m *moment) {
	if len(m.seen.Probes) > 0 {
		m.covered(len(m.seen.Probes), "probes between nodes and of DNS")
	}
	failed := map[string][]evidence.Probe{}
	for _, p := range m.seen.Probes {
		switch {
		case p.Error == "":
		case p.To == "":
			failed[finding.DNS] = append(failed[finding.DNS], p)
		default:
			failed[finding.PodToPod] = append(failed[finding.PodToPod], p)
		}
	}
	if len(failed) == 0 {
		return
	}
	var carriers []evidence.Ref
	for _, u := range health.Assess(m.seen.State) {
		if u.Of.Kind == "DaemonSet" || u.Of.Kind == "Node" || u.Of.Name == "coredns" {
			carriers = append(carriers, u.Of)
		}
	}
	var earlier *finding.Finding
	for _, cause := range []string{finding.PodToPod, finding.DNS} {
		if failed[cause] == nil || m.unhealthy.lackImages(carriers) {
			continue
		}
		f := m.networkFinding(cause, failed[cause])
		m.reportHealth(f)
		m.unhealthy.explain(f, carriers)
		if earlier != nil { // a query crosses the same network
			link(earlier, f)
		}
		earlier = f
	}
}

func (m *moment) networkFinding(cause string, failed []evidence.Probe) *finding.Finding {
	var where []string
	for _, p := range failed {
		where = append(where, strings.TrimSuffix("from "+p.From+" to "+p.To, " to "))
	}
	what := map[string]string{finding.PodToPod: "reach each other", finding.DNS: "resolve names"}[cause]
	return &finding.Finding{
		ID: m.id(finding.Unreachable, cause), Kind: finding.Unreachable, Step: m.step.Index, Cause: cause,
		Count: len(failed), Quote: string(failed[0].Error),
		Message: fmt.Sprintf("pods cannot %s: %s", what, strings.Join(where, ", ")),
	}
}
