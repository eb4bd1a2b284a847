package check

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// abandoned finds the custom objects that a pod watched before the step, and that none watches now.
func abandoned(m *moment) {
	byCRD := map[string][]evidence.Object{}
	for _, o := range m.now.Objects {
		name := crdName(o.Resource, o.Group)
		if o.Custom && isAbandoned(o, m.before.readers[name], m.now.readers[name]) {
			byCRD[name] = append(byCRD[name], o)
		}
	}
	for _, crd := range m.now.CRDs {
		objects, controllers := byCRD[crd.Name], m.controllersOf(crd.Name)
		if objects == nil || m.unhealthy.lackImages(controllers) {
			continue
		}
		f := m.about(finding.Abandoned, crdRef(crd.Name))
		f.Group, f.Resource, f.Count = crd.Group, crd.Resource, len(objects)
		f.Message = fmt.Sprintf("no pod watches %s any more, so nothing acts on %s, such as %s",
			crd.Name, words.Plural(f.Count, "object"), objects[0].Ref)
		f.Quote = "audit log: " + m.before.readers[crd.Name][0].Caller.Workload.String() + " read them before the step"
		isOwn := func(o evidence.Object) bool { return o.Declared != nil || isUsersTool(o.Creator) }
		meantToStop := func(w evidence.Ref) bool {
			return m.isNamed(w) || m.unhealthy[w] != nil && m.unhealthy[w].Status == finding.Warning
		}
		if !slices.ContainsFunc(objects, isOwn) || slices.ContainsFunc(controllers, meantToStop) {
			f.Status = finding.Warning
		}
		m.reportEffect(f, append(m.troubleOf(controllers), m.current[m.id(finding.APIError, finding.Unreadable, crd.Name)]))
		m.mayRecover(f)
		m.markUnhealthy(crdRef(crd.Name), f)
	}
}

// isAbandoned counts one list as no more than a look, unless the old version also only listed.
func isAbandoned(o evidence.Object, before, now []evidence.Read) bool {
	watched, polled := false, false
	for _, read := range before {
		if read.Namespace == "" || read.Namespace == o.Namespace {
			watched, polled = watched || read.Watches > 0, polled || read.Lists > 1
		}
	}
	attends := func(read evidence.Read) bool {
		covers := read.Namespace == "" || read.Namespace == o.Namespace
		return covers && (read.Watches > 0 || read.Lists > 1 || read.Lists == 1 && !watched)
	}
	return (watched || polled) && !slices.ContainsFunc(now, attends)
}
