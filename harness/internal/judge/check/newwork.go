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
)

var (
	// conflicts matches what a controller says of a copy that collides with its original.
	conflicts = regexp.MustCompile(`(?i)already|duplicate|conflict|in use|only one|singleton|must be unique`)
	// needsOutside matches what a controller says of a server or an account that a test cluster does not have.
	needsOutside = regexp.MustCompile(`(?i)no such host|i/o timeout|network is unreachable|server misbehaving|` +
		`dial (tcp|udp): lookup|credential|unauthorized|\b40[13]\b`)
)

// freshWork finds the kinds of which a copy turned Ready in an earlier step, and does not in this one.
func freshWork(m *moment) {
	if m.step.Exercises == nil || m.afterDrain() {
		return
	}
	ready := 0
	for _, c := range m.step.Exercises.Copies {
		crd := crdName(c.Resource, c.Of.Group)
		first, wasReady := m.run.ReadyCopy(c.Of, m.step.Index)
		switch {
		case c.Skipped != "":
			m.unseen("whether a new %s turns Ready: %s", c.Of.Kind, c.Skipped)
		case c.Ready:
			ready++
			for _, workload := range m.controllersOf(crd) {
				m.shown(workload).FreshObjects++
			}
		case !wasReady:
			m.unseen("whether a new %s turns Ready: a copy of %s did not in step %d, so there is nothing to compare with",
				c.Of.Kind, c.Of.Ref, m.step.Index)
		case !m.unhealthy.lackImages(m.controllersOf(crd)):
			m.reportCopy(crd, first, c)
		}
	}
	m.covered(ready, "fresh objects made Ready")
}

func (m *moment) reportCopy(crd string, first, c evidence.Copy) {
	f := m.about(finding.Unhealthy, c.Of.Ref)
	f.ID = m.id(finding.Unhealthy, finding.NoNewWork, crd)
	f.Cause, f.Group, f.Resource = finding.NoNewWork, c.Of.Group, c.Resource
	f.Message = fmt.Sprintf("a new %s no longer turns Ready: a copy of %s did in %s before, and now does not in %s",
		c.Of.Kind, c.Of.Ref, max(time.Second, first.Waited.Round(time.Second)), c.Waited.Round(time.Second))
	f.Quote = cmp.Or(string(c.Status), "it has no status")
	if !c.Created.OK() {
		f.Message = fmt.Sprintf("a new %s is refused: a copy of %s was accepted before, and is not now", c.Of.Kind, c.Of.Ref)
		f.Quote = string(c.Created.Message)
	}
	if conflicts.MatchString(f.Quote) {
		f.Status = finding.Warning // the new version may only be stricter about copies
	}
	causes := m.troubleWith(crd)
	for _, other := range m.found {
		sameKind := other.Group == f.Group && other.Resource == f.Resource && other.Kind != finding.Denial
		if other.Status == finding.Failing && (sameKind || !c.Created.OK() && other.Cause == finding.Webhook) {
			causes = append(causes, other)
		}
	}
	m.reportEffect(f, causes)
}

// neverReady gives a finding about a new object of the scenario's that is not Ready, or nil.
func (m *moment) neverReady(o evidence.Object) *finding.Finding {
	isTrue := func(c evidence.Condition) bool { return c.Status == "True" }
	isUnready := len(o.Conditions) > 0 && !slices.ContainsFunc(o.Conditions, isTrue)
	if m.atStart() || !m.before.taken || o.Declared == nil || !isUnready {
		return nil
	}
	c := o.Conditions[0]
	f := m.aboutObject(finding.Unhealthy, finding.NoNewWork, o)
	f.Message = fmt.Sprintf("%s is new, and does not turn %s", o.Ref, c.Type)
	f.Quote = strings.TrimSuffix(fmt.Sprintf("%s=%s: %s", c.Type, c.Status, c.Message), ": ")
	hadOthers, wasAnyReady := false, false
	for _, other := range m.before.Objects {
		if other.Kind == o.Kind && other.Group == o.Group && other.Exists() {
			hadOthers, wasAnyReady = true, wasAnyReady || slices.ContainsFunc(other.Conditions, isTrue)
		}
	}
	// It may need something that this cluster lacks.
	if hadOthers && !wasAnyReady || needsOutside.MatchString(string(c.Message)) {
		f.Status = finding.Warning
	}
	return f
}
