package source

import (
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// Declared is an object of the scenario's, as it was sent to the cluster.
type Declared struct {
	object.Object
	// Component is empty for an apply step's object.
	Component string
	// BuiltIn: it is part of a built-in component, and so not the scenario's own.
	BuiltIn bool
	// Skipped marks a CRD in a chart's crds/ that was not sent.
	Skipped bool
	// Sources says where each value of a Secret came from.
	Sources map[string]evidence.SecretSource
}
