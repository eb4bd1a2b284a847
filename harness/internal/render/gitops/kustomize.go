package gitops

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

func (r *reader) newBuild(edit *edit) *source.Build {
	build := &source.Build{
		Fetcher: r.fetcher, Target: source.Target{Kubernetes: r.kubernetes}, Unrestricted: true, Rendered: r.inflated,
	}
	if edit != nil {
		build.Edit = edit.apply
	}
	return build
}

func (r *reader) kustomize(ctx context.Context, file string, edit *edit) built {
	if edit.isEmpty() {
		edit = nil
	}
	key := file + digest(edit)
	if _, done := r.files.built[key]; !done {
		build := r.newBuild(edit)
		objects, err := build.File(ctx, file)
		for i, read := range build.Files {
			build.Files[i] = absolute(read)
		}
		r.files.built[key] = built{objects, build.Files, err}
	}
	return r.files.built[key]
}

// edit is what Flux or Argo CD sets in a kustomization before it is built.
type edit struct {
	Namespace, NamePrefix, NameSuffix string
	Patches                           []types.Patch
	Images                            []types.Image
	Components                        []string
	Replicas                          []types.Replica
	Labels                            []types.Label
	Annotations                       map[string]string
}

func (e *edit) isEmpty() bool {
	return e == nil || e.Namespace+e.NamePrefix+e.NameSuffix == "" &&
		len(e.Patches)+len(e.Images)+len(e.Components)+len(e.Replicas)+len(e.Labels)+len(e.Annotations) == 0
}

func (e *edit) apply(k *types.Kustomization) {
	k.Namespace = cmp.Or(e.Namespace, k.Namespace)
	k.NamePrefix, k.NameSuffix = cmp.Or(e.NamePrefix, k.NamePrefix), cmp.Or(e.NameSuffix, k.NameSuffix)
	k.Patches, k.Components = append(k.Patches, e.Patches...), append(k.Components, e.Components...)
	k.Replicas, k.Labels = append(k.Replicas, e.Replicas...), append(k.Labels, e.Labels...)
	for _, image := range e.Images {
		k.Images = append(slices.DeleteFunc(k.Images, func(own types.Image) bool { return own.Name == image.Name }), image)
	}
	k.CommonAnnotations = merged(k.CommonAnnotations, e.Annotations)
}

func merged(base, top map[string]string) map[string]string {
	if len(top) == 0 {
		return base
	}
	all := map[string]string{}
	maps.Copy(all, base)
	maps.Copy(all, top)
	return all
}
