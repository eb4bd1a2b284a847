package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// customObjects finds those that a step left unready, or behind their spec.
func customObjects(m *moment) {
	count, used, hadStatus := 0, map[string]bool{}, map[string]bool{}
	for _, old := range m.before.Objects {
		if old.Declared != nil && hasStatus(old) {
			hadStatus[crdName(old.Resource, old.Group)] = true
		}
	}
	causes := map[string][]*finding.Finding{}
	for _, o := range m.now.Objects {
		if !o.Custom {
			continue
		}
		crd := crdName(o.Resource, o.Group)
		count++
		used[crd] = true
		f := m.customFinding(o, hadStatus[crd])
		if _, gated := m.unhealthy[o.Ref]; f == nil || gated || !o.Deleting.IsZero() {
			continue
		}
		if _, known := causes[crd]; !known {
			causes[crd] = m.troubleWith(crd)
		}
		if !m.unhealthy.lackImages(m.controllersOf(crd)) {
			m.reportEffect(f, causes[crd])
			m.mayRecover(f)
		}
	}
	if !m.now.taken {
		return
	}
	m.covered(count, "custom objects")
	if unused := len(m.now.CRDs) - len(used); unused > 0 && m.isFinal() {
		m.unseen("what controllers do with %d of %s, which have no objects", unused, words.Plural(len(m.now.CRDs), "CRD"))
	}
}

// troubleWith gives what may keep a custom resource from being reconciled.
func (m *moment) troubleWith(crd string) []*finding.Finding {
	if abandoned := m.unhealthy[crdRef(crd)]; abandoned != nil {
		return []*finding.Finding{abandoned}
	}
	return m.troubleOf(m.controllersOf(crd))
}

func hasStatus(o evidence.Object) bool { return o.ObservedGeneration > 0 || len(o.Conditions) > 0 }

// customFinding is nil if nothing is wrong. hadStatus says whether the scenario's other objects of its kind got one.
func (m *moment) customFinding(o evidence.Object, hadStatus bool) *finding.Finding {
	old := m.before.objects[o.Key()]
	if old.UID != o.UID {
		old = evidence.Object{}
	}
	wasBehind := old.ObservedGeneration > 0 && old.ObservedGeneration < old.Generation
	f := m.aboutObject(finding.Unhealthy, finding.NotReconciled, o)
	switch lost, now := lostCondition(old, o); {
	case lost != "":
		f = m.aboutObject(finding.Unhealthy, finding.Condition, o)
		f.Message, f.Quote = fmt.Sprintf("%s was %s, and is not", o.Ref, lost), now
	case old.ObservedGeneration > 0 && o.ObservedGeneration > 0 && o.ObservedGeneration < o.Generation && !wasBehind && !m.isRewritten(o):
		f.Message = o.String() + " has changed, and its controller has not acted on that"
		f.Quote = fmt.Sprintf("generation: %d, observedGeneration: %d", o.Generation, o.ObservedGeneration)
	case !old.Exists() && o.Declared != nil && hadStatus && !hasStatus(o):
		// It may be meant for another controller.
		f.Status, f.Quote = finding.Warning, "it has no status"
		f.Message = o.String() + " is new, and no controller has acted on it, as one did on the others"
	case !old.Exists():
		return m.neverReady(o)
	default:
		return nil
	}
	return f
}

// lostCondition names one that was True and is not, and says what it is now. A new version may trade Ready for Available.
func lostCondition(old, o evidence.Object) (lost, now string) {
	isTrue := func(c evidence.Condition) bool { return c.Status == "True" }
	for _, was := range old.Conditions {
		i := slices.IndexFunc(o.Conditions, func(c evidence.Condition) bool { return c.Type == was.Type })
		switch {
		case !isTrue(was):
		case i >= 0 && !isTrue(o.Conditions[i]):
			c := o.Conditions[i]
			return was.Type, strings.TrimSuffix(fmt.Sprintf("%s=%s: %s", c.Type, c.Status, c.Message), ": ")
		case i < 0 && !slices.ContainsFunc(o.Conditions, isTrue):
			return was.Type, "it no longer has that condition"
		}
	}
	return "", ""
}
