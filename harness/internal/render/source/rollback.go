package source

import (
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// RolledBackFrom gives the release as a rollback from a later one leaves it. later is nil if it was removed.
func (rel *Release) RolledBackFrom(later *Release) *Release {
	restored := *rel
	restored.Rollback = true
	if later != nil && later.Chart != nil && rel.Chart != nil {
		// Helm's rollback does not touch crds/.
		chart := *rel.Chart
		chart.CRDs = object.Overlay(rel.Chart.CRDs, later.Chart.CRDs)
		chart.Helm, chart.WantsServerSide = later.Chart.Helm, nil
		restored.Chart = &chart
	}
	return &restored
}
