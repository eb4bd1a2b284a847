package collect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// Limits on one resource's objects.
const (
	pageSize    = 500
	mostObjects = 20_000
)

// api is a resource in one served version.
type api struct {
	schema.GroupVersionResource
	kind       string
	namespaced bool
}

func (a api) groupKind() schema.GroupKind { return schema.GroupKind{Group: a.Group, Kind: a.kind} }

// discover gives each resource that can be listed, in each served version.
func discover(client kubernetes.Interface) (apis []api, err error) {
	_, lists, err := client.Discovery().ServerGroupsAndResources()
	// An aggregated API that is down is the health check's business.
	if err != nil && !discovery.IsGroupDiscoveryFailedError(err) {
		return nil, fmt.Errorf("discovering the APIs: %w", err)
	}
	for _, list := range lists {
		gv, _ := schema.ParseGroupVersion(list.GroupVersion) // the server wrote it
		for _, r := range list.APIResources {
			if slices.Contains(r.Verbs, "list") && !strings.Contains(r.Name, "/") {
				apis = append(apis, api{gv.WithResource(r.Name), r.Kind, r.Namespaced})
			}
		}
	}
	slices.SortFunc(apis, func(a, b api) int {
		return cmp.Or(cmp.Compare(a.Group, b.Group), cmp.Compare(a.Resource, b.Resource), cmp.Compare(a.Version, b.Version))
	})
	return apis, nil
}

// listUpTo lists in pages, and reports whether it got to the end.
func (r *InventoryReader) listUpTo(ctx context.Context, a api, most int) (items []unstructured.Unstructured, whole bool, err error) {
	options := metav1.ListOptions{Limit: int64(min(most, pageSize))}
	if a.groupKind().String() == "Secret" {
		options.FieldSelector = notHelms.FieldSelector // Helm's are large, and nothing names them
	}
	for len(items) < most {
		brief, cancel := context.WithTimeout(ctx, timing.Call)
		page, err := r.resource(a).List(brief, options)
		cancel()
		if err != nil {
			return nil, false, err
		}
		page.Items = slices.DeleteFunc(page.Items, func(o unstructured.Unstructured) bool {
			return isExercise(&o) || isVolumeOfCopy(o)
		})
		items, options.Continue = append(items, page.Items...), page.GetContinue()
		if options.Continue == "" {
			return items, true, nil
		}
	}
	return items, false, nil
}
