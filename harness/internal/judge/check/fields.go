package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// droppedFields finds the fields that were applied or stored, and that their CRD's schema lacks.
func droppedFields(m *moment) {
	for _, o := range m.now.Objects {
		var applied []string
		if o.Declared != nil {
			applied = o.Declared.Unknown
		}
		for _, path := range applied {
			m.reportDropped(o, path, "")
		}
		// The step may have taken the field out of its own object, along with the schema.
		if o.Declared != nil && slices.Contains(m.step.Installed, o.Declared.Component) {
			continue
		}
		for _, path := range o.Unknown {
			switch {
			case slices.Contains(applied, path):
			case o.Declared != nil || o.Owner.Name == "" && isUsersTool(o.Creator):
				m.reportDropped(o, path, "")
			default: // a controller may have stopped using a field of an object that it made
				m.reportDropped(o, path, finding.Warning)
			}
		}
	}
}

func isUsersTool(manager string) bool {
	return strings.HasPrefix(manager, "kubectl") || manager == "helm"
}

func (m *moment) reportDropped(o evidence.Object, path string, status finding.Status) {
	crd := crdName(o.Resource, o.Group)
	f := m.aboutObject(finding.Lost, finding.FieldDropped, o, path)
	f.Status = status
	f.Message = fmt.Sprintf("%s loses its field %s, which the CRD %s does not have", o.Ref, path, crd)
	f.Quote = fmt.Sprintf("unknown field %q", path)
	m.droppedPaths[f.ID] = path
	m.reportEffect(f, []*finding.Finding{m.staleCRD(crd)})
}

// staleCRD gives the finding that a release has left a CRD behind its chart, or nil if it has not.
// That is how Helm works, so it is reported only as the cause of something else.
func (m *moment) staleCRD(name string) *finding.Finding {
	i := slices.IndexFunc(m.now.SkippedCRDs, func(crd evidence.SkippedCRD) bool {
		return crd.Name == name && crd.InChart != crd.InCluster
	})
	if i < 0 {
		return nil
	}
	crd, f := m.now.SkippedCRDs[i], m.about(finding.APIError, crdRef(name), finding.StaleCRD)
	if m.current[f.ID] != nil {
		return m.current[f.ID]
	}
	state := "is stale: it is not the one"
	if crd.InCluster == "" {
		state = "is missing, though it is"
	}
	f.Cause, f.Status = finding.StaleCRD, finding.Warning
	f.Message = fmt.Sprintf("the CRD %s %s in the chart of %s; Helm does not upgrade crds/", name, state, crd.Component)
	f.Advice = "apply the chart's crds/ before the upgrade"
	m.report(f)
	return f
}
