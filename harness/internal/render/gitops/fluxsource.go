package gitops

import (
	"cmp"
	"context"
	"fmt"
	"reflect"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

type gitRepository struct {
	URL    string `json:"url"`
	Ref    struct{ Branch, Tag, Semver, Name, Commit string }
	Ignore string
}

// sourceFields are the rules for one of Flux's sources, whose spec is read into a Spec.
func sourceFields[Spec any]() fieldRules {
	return fieldRules{
		versions: []string{"v1", "v1beta2", "v1beta1"},
		read:     reflect.TypeFor[Spec](),
		harmless: timingFields,
		notSimulated: []string{
			"suspend", "secretRef", "certSecretRef", "proxySecretRef", "serviceAccountName", "provider", "passCredentials",
			"verify", "accessFrom", "type", "layerSelector", "include", "recurseSubmodules", "sparseCheckout",
			"gitImplementation",
		},
	}
}

// sourceOf gives the object that a reference names.
func (r *reader) sourceOf(rel *release, from object.Object, ref reference) (object.Object, error) {
	o := r.lookUp(rel, ref.from(from))
	if o.Unstructured == nil {
		return o, fmt.Errorf("its source, %s, is not declared under this path; name the folder of the whole cluster", ref.from(from))
	}
	return o, nil
}

// fluxPath gives the local file or folder for a path in one of Flux's sources.
func (r *reader) fluxPath(ctx context.Context, rel *release, from object.Object, ref reference, inside string) (string, error) {
	if ref.Kind == "ExternalArtifact" {
		return r.artifactPath(ctx, rel, from, ref, inside)
	}
	o, err := r.sourceOf(rel, from, ref)
	if ref.Kind == "GitRepository" && err != nil { // flux bootstrap, or a command, made it
		return r.openForFlux(ctx, rel, gitSource{isOwn: true}, "", inside)
	}
	if ref.Kind != "GitRepository" {
		return "", elsewhereError{
			where: ref.from(from).String(), source: significantFields(o),
			advice: "pull its files, as with flux pull artifact, and rehearse those",
		}
	}
	var spec gitRepository
	if err := decodeSpec(o, &spec); err != nil {
		return "", fmt.Errorf("%s: %w", o.String(), err)
	}
	branch, isBranch := strings.CutPrefix(spec.Ref.Name, "refs/heads/")
	git := gitSource{url: spec.URL, isOwn: ref.Name == fluxSystem, revision: spec.Ref.Branch}
	if isBranch {
		git.revision, spec.Ref.Name = branch, ""
	}
	if fixed := cmp.Or(spec.Ref.Commit, spec.Ref.Name, spec.Ref.Semver, spec.Ref.Tag); fixed != "" {
		git.revision, git.pinned = fixed, true
	}
	return r.openForFlux(ctx, rel, git, spec.Ignore, inside)
}
