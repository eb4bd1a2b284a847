package gitops

import (
	"cmp"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

const (
	externalSecretKind = "ExternalSecret.external-secrets.io"
	sealedSecretKind   = "SealedSecret.bitnami.com"
)

// fetchedBy gives a digest of each thing that an ExternalSecret takes from its store, or makes of that.
// The rest of it is plain text: its keys show in the stand-in, and its timing cannot reach a pod.
func fetchedBy(o object.Object) (digests []string) {
	store := o.Field("spec.secretStoreRef")
	for _, entry := range slices.Concat(object.Maps(o.Object, "spec", "data"), object.Maps(o.Object, "spec", "dataFrom")) {
		digests = append(digests, digest(store, entry))
	}
	for key, text := range o.Texts("spec.target.template.data") {
		digests = append(digests, digest(key, text))
	}
	for _, field := range []string{"creationPolicy", "immutable", "template.templateFrom", "template.mergePolicy", "template.engineVersion"} {
		if value := o.Field("spec.target." + field); value != nil {
			digests = append(digests, digest(field, value))
		}
	}
	return digests
}

// mayHaveMoreKeys reports whether an ExternalSecret fills a Secret with keys that only its store knows.
func (t *tree) mayHaveMoreKeys(secret object.Ref) bool {
	return slices.ContainsFunc(t.external, func(o object.Object) bool {
		isItsTarget := o.GetNamespace() == secret.Namespace && cmp.Or(o.Text("spec.target.name"), o.GetName()) == secret.Name
		return isItsTarget && (o.Field("spec.dataFrom") != nil || o.Field("spec.target.template.templateFrom") != nil)
	})
}
