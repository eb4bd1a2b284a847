package check

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// hotLoops warns of a pod that is still rewriting one object, several times a second, when all else is quiet.
func hotLoops(m *moment) {
	for _, w := range m.now.calls().Writes {
		call := StableCall(evidence.Denial{Call: w.Call, Caller: w.Caller}, m.run.Cluster)
		id := m.id(finding.HotLoop, call.Subject, call.Group, call.Resource, call.Namespace, call.Name)
		if !m.isHot(w) || m.current[id] != nil {
			continue
		}
		f := &finding.Finding{
			ID: id, Kind: finding.HotLoop, Status: finding.Warning, Step: m.step.Index,
			Call: call, Count: w.Count, Pods: []string{w.Caller.Name},
			Message: fmt.Sprintf("%s goes on without end to %s, which loads the API server", rbac.Short(w.Subject), call.Action()),
		}
		span := w.Latest[len(w.Latest)-1].Sub(w.Latest[0])
		f.Quote = fmt.Sprintf("audit log: %d writes, the last %d in %.1fs", w.Count, len(w.Latest), span.Seconds())
		if m.atStart() || m.baseline[id] {
			f.Status = finding.Preexisting
		}
		m.report(f)
	}
}

// isHot wants twice the writes that are kept, since a controller may write an object ten times as it takes it on.
func (m *moment) isHot(w evidence.Write) bool {
	return w.Count >= 2*len(w.Latest) && m.now.Calls.At.Sub(w.Latest[0]) <= timing.HotLoop
}

// isRewritten reports whether a hot loop keeps an object's generation ahead of its status.
func (m *moment) isRewritten(o evidence.Object) bool {
	return slices.ContainsFunc(m.now.calls().Writes, func(w evidence.Write) bool {
		return w.Name == o.Name && w.Namespace == o.Namespace && w.Resource == o.Resource && m.isHot(w)
	})
}
