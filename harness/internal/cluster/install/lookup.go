package install

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
	"github.com/kube-rehearse/rehearse/harness/internal/render/helm"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Rendered gives a release as this cluster renders it. Where a chart looks things up, its images, hooks and
// Secrets may not be the planned ones.
func (in *Installer) Rendered(ctx context.Context, release *source.Release) *source.Release {
	ctx, cancel := context.WithTimeout(ctx, timing.SampleTimeout)
	defer cancel()
	if release.Chart != nil && release.Chart.LooksUp {
		in.mapper.Reset()
	}
	return release.On(ctx, in.lookUp)
}

func (in *Installer) lookUp(ctx context.Context, q helm.Query) (map[string]any, error) {
	gvk := schema.FromAPIVersionAndKind(q.APIVersion, q.Kind)
	mapping, err := in.mapper.RESTMapping(gvk.GroupKind(), gvk.Version)
	if err != nil {
		return nil, err
	}
	if mapping.Scope.Name() == meta.RESTScopeNameRoot {
		q.Namespace = ""
	}
	client := in.dynamic.Resource(mapping.Resource).Namespace(q.Namespace)
	if q.Name == "" {
		list, err := client.List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		return list.UnstructuredContent(), nil
	}
	found, err := client.Get(ctx, q.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return found.Object, nil
}
