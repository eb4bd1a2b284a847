package gitops

import (
	"errors"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// isSet tells an ApplicationSet or a ResourceSet, which makes other objects from templates.
func isSet(o object.Object) bool {
	return o.Is("ApplicationSet.argoproj.io", "ResourceSet.fluxcd.controlplane.io")
}

// searchesTree reports whether a set takes objects that any other release may yet declare.
func searchesTree(o object.Object) bool {
	var hasClusters func(value any) bool
	hasClusters = func(value any) bool {
		fields, _ := value.(map[string]any)
		found := fields["clusters"] != nil
		for _, inner := range object.Maps(fields, "generators") {
			found = found || hasClusters(inner) || hasClusters(inner["matrix"]) || hasClusters(inner["merge"])
		}
		return found
	}
	return isSet(o) && (o.Field("spec.inputsFrom") != nil || hasClusters(o.Field("spec")))
}

// notExpanded records a set whose objects are not all known. Those may be made from any file of the repository.
func (r *reader) notExpanded(d declaration, why error) {
	u := r.madeFrom(d.release, r.pathsIn(d.Object)...)
	u.digest, u.mayRead = u.digest+significantFields(d.Object), anyFile
	u.What, u.Advice = d.String()+" is not expanded: "+r.Label(why.Error()), "fix that"
	if elsewhere, ok := errors.AsType[elsewhereError](why); ok {
		u.What, u.Advice = d.String()+" is not expanded, since it takes "+elsewhere.where, elsewhere.advice
		u.digest, u.cause = u.digest+elsewhere.source, elsewhere.where
	}
	r.cannotRead(d.Object, u)
}
