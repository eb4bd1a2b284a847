package source

import (
	"context"
	"fmt"
	"slices"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// PostRenderers are each laid over what a HelmRelease renders.
type PostRenderers struct {
	Kustomizations []types.Kustomization
	Strategy       PostRenderStrategy
}

// PostRenderStrategy says whether post-renderers get a chart's hooks. The values are Flux's.
type PostRenderStrategy string

// The strategies. An empty one is Combined.
const (
	Combined PostRenderStrategy = "combined"
	Separate PostRenderStrategy = "separate"
	NoHooks  PostRenderStrategy = "nohooks"
)

func (p PostRenderers) run(objects, hooks []object.Object) (_, _ []object.Object, err error) {
	switch p.Strategy {
	case NoHooks:
	case Separate:
		if hooks, err = p.layOver(hooks); err != nil {
			return nil, nil, err
		}
	default:
		objects, hooks = slices.Concat(objects, hooks), nil
	}
	edited, err := p.layOver(objects)
	objects, editedHooks := splitHooks(edited)
	return objects, append(hooks, editedHooks...), err
}

func (p PostRenderers) layOver(objects []object.Object) (_ []object.Object, err error) {
	for _, k := range p.Kustomizations {
		if len(objects) == 0 {
			break
		}
		build := Build{Edit: func(into *types.Kustomization) {
			k.Resources = into.Resources
			*into = k
		}}
		objects, err = build.newFiles(context.Background(), filesys.MakeFsInMemory()).runOn("/", objects)
		if err != nil {
			return nil, fmt.Errorf("postRenderers: %w", err)
		}
	}
	return objects, nil
}
