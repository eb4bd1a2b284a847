package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
)

// Causes of an unreachable finding.
const (
	PodToPod = "pod-to-pod"
	DNS      = "dns"
)

// network gives one finding for each way in which the probes failed.
func (l *ledger) network(step int, o *evidence.Observation, ill illness) []*report.Finding {
	if len(o.Probes) == 0 {
		return nil
	}
	var carriers []evidence.Ref
	for _, a := range Health(o.State) {
		if a.Of.Kind == "DaemonSet" || a.Of.Kind == "Node" || a.Of.Name == "coredns" {
			carriers = append(carriers, a.Of)
		}
	}
	var findings []*report.Finding
	for _, cause := range []string{PodToPod, DNS} {
		failed := slices.DeleteFunc(slices.Clone(o.Probes), func(p evidence.Probe) bool { return p.Error == "" || (p.To == "") != (cause == DNS) })
		if len(failed) == 0 || ill.unpulled(carriers) {
			continue
		}
		var where []string
		for _, p := range failed {
			where = append(where, strings.TrimSuffix("from "+p.From+" to "+p.To, " to "))
		}
		f := &report.Finding{ID: l.id(report.Unreachable, cause), Kind: report.Unreachable, Step: step, Cause: cause, Count: len(failed), Quote: string(failed[0].Error)}
		what := map[string]string{PodToPod: "reach each other", DNS: "resolve names"}[cause]
		f.Message = fmt.Sprintf("pods cannot %s: %s", what, strings.Join(where, ", "))
		l.gradeHealth(f)
		ill.blame(carriers, f)
		// A query crosses the same network.
		for _, earlier := range findings {
			blame(earlier, f)
		}
		findings = append(findings, f)
	}
	return findings
}
