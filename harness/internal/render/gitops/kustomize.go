package gitops

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

func (r *reader) newBuild(edit *edit) *source.Build {
	build := &source.Build{
		Fetcher: r.fetcher, Target: source.Target{Kubernetes: r.kubernetes, Helm: r.helm}, Unrestricted: true, Rendered: r.inflated,
	}
	if edit != nil {
		build.Edit = edit.apply
	}
	return build
}

func (r *reader) kustomize(ctx context.Context, file string, edit *edit) built {
	return r.buildOnce(file, edit, func(build *source.Build) ([]object.Object, error) { return build.File(ctx, file) })
}

// buildOnce keeps each result, since a tree may be followed twice, and the next revision has most of the same builds.
func (r *reader) buildOnce(key string, edit *edit, run func(*source.Build) ([]object.Object, error)) built {
	if edit.isEmpty() {
		edit = nil
	}
	key += digest(edit)
	if _, done := r.files.built[key]; !done {
		build := r.newBuild(edit)
		objects, err := run(build)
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
	// MergeImages keeps what an entry of Images does not set.
	MergeImages bool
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
		i := slices.IndexFunc(k.Images, func(own types.Image) bool { return own.Name == image.Name })
		switch {
		case i < 0:
			k.Images = append(k.Images, image)
		case e.MergeImages:
			k.Images[i] = mergeImage(k.Images[i], image)
		default:
			k.Images[i] = image
		}
	}
	k.CommonAnnotations = merged(k.CommonAnnotations, e.Annotations)
}

// mergeImage takes a tag and a digest as one, since an old digest would win over a new tag.
func mergeImage(own, given types.Image) types.Image {
	own.NewName = cmp.Or(given.NewName, own.NewName)
	if given.NewTag+given.Digest != "" {
		own.NewTag, own.Digest = given.NewTag, given.Digest
	}
	return own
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
