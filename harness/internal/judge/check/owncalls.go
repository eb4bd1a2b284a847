package check

import (
	"fmt"
	"net/http"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// unreadable finds the resources that cannot be listed in a version that is served.
func unreadable(m *moment) {
	listed, forbidden := 0, 0
	for _, list := range m.now.Lists {
		switch code := list.Answer.Code; {
		case list.Answer.OK():
			listed++
			continue
		case code == http.StatusForbidden:
			forbidden++
			continue
		case code/100 == 4 && code != http.StatusTooManyRequests: // it is not meant to be listed like this
			continue
		}
		name := crdName(list.Resource, list.Group)
		f := &finding.Finding{
			ID: m.id(finding.APIError, finding.Unreadable, name), Kind: finding.APIError, Step: m.step.Index, Cause: finding.Unreadable,
			Count: 1, Quote: string(list.Answer.Message),
			Message: fmt.Sprintf("%s cannot be listed as %s, so kubectl get fails", name, path.Join(list.Group, list.Version)),
		}
		f.Verb, f.Group, f.Resource = "list", list.Group, list.Resource
		if m.current[f.ID] == nil {
			m.reportEffect(f, append(m.causesOfAnswer(list.Answer, list.Group, list.Version), m.brokenWebhooks[name]))
			m.mayRecover(f)
		}
	}
	if m.now.taken {
		m.covered(listed, "APIs listed")
	}
	if forbidden > 0 {
		m.unseen("%s that it may not list", words.Plural(forbidden, "API"))
	}
}

// unwritable finds the scenario's own objects that could be applied before the step, and no longer can.
func unwritable(m *moment) {
	asked := 0
	for _, o := range m.now.Objects {
		if o.Declared == nil || !o.Exists() {
			continue
		}
		m.removedVersion(o)
		answer, old := o.Declared.Update, m.before.objects[o.Key()].Declared
		if !answer.At.IsZero() {
			asked++
		}
		ordinary := slices.Contains([]int32{http.StatusNotFound, http.StatusConflict}, answer.Code)
		if answer.OK() || answer.At.IsZero() || ordinary || old == nil || !old.Update.OK() {
			continue
		}
		f := m.aboutObject(finding.APIError, finding.Unwritable, o)
		f.Message, f.Quote = o.String()+" can no longer be updated, so applying it again fails", string(answer.Message)
		version, _ := schema.ParseGroupVersion(o.Declared.APIVersion) // it was applied
		m.reportEffect(f, m.causesOfAnswer(answer, o.Group, version.Version))
		if answer.Code == 0 || answer.Code >= http.StatusTooManyRequests { // a refusal is an answer, and stays
			m.mayRecover(f)
		}
	}
	switch {
	case m.run.External:
		m.unseen("whether objects can still be updated, since no scenario says which are its own")
	case m.now.taken:
		m.covered(asked, "objects updated as dry runs")
	}
}

// removedVersion finds an object that is written in a version that its CRD has stopped serving.
func (m *moment) removedVersion(o evidence.Object) {
	name, version := crdName(o.Resource, o.Group), path.Base(o.Declared.APIVersion)
	crd, exists := m.now.crds[name]
	if !exists || slices.Contains(crd.Served, version) || !slices.Contains(m.before.crds[name].Served, version) {
		return
	}
	f := m.aboutObject(finding.RemovedAPI, "", o)
	f.Message = fmt.Sprintf("%s is written as %s, which its CRD no longer serves, so applying it again fails",
		o.Ref, o.Declared.APIVersion)
	f.Quote = fmt.Sprintf("the CRD %s serves %v", name, crd.Served)
	m.report(f)
}
