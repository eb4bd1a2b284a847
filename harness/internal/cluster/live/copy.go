package live

import (
	"context"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// outputResources are those that a spec often names for its controller to make.
var outputResources = []schema.GroupVersionResource{
	{Version: "v1", Resource: "secrets"}, {Version: "v1", Resource: "configmaps"}, {Version: "v1", Resource: "services"},
	{Group: "apps", Version: "v1", Resource: "deployments"}, {Group: "apps", Version: "v1", Resource: "statefulsets"},
}

// outputsOf names the objects that were made for an object: it owns them, or they carry its name.
func (c *Copier) outputsOf(ctx context.Context, o *unstructured.Unstructured) (names []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, timing.Call)
	defer cancel()
	for _, resource := range outputResources {
		list, err := c.Dynamic.Resource(resource).Namespace(o.GetNamespace()).List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		for _, item := range list.Items {
			owned := slices.ContainsFunc(item.GetOwnerReferences(), func(r metav1.OwnerReference) bool {
				return r.UID == o.GetUID()
			})
			marks := slices.AppendSeq(slices.Collect(maps.Values(item.GetLabels())), maps.Values(item.GetAnnotations()))
			isDeclared := c.Declared[evidence.Ref{Kind: item.GetKind(), Namespace: item.GetNamespace(), Name: item.GetName()}]
			// What an object uses may carry its name too, but is then older than it.
			isNewer := !item.GetCreationTimestamp().Time.Before(o.GetCreationTimestamp().Time)
			if owned || !isDeclared && isNewer && slices.Contains(marks, o.GetName()) {
				names = append(names, item.GetName())
			}
		}
	}
	return names, nil
}

// copyOf gives the copy outputs of its own, as a Certificate needs its own Secret.
// It shares all that the original only uses.
func (c *Copier) copyOf(original object.Object, outputs []string) *unstructured.Unstructured {
	var rename func(value any) any
	rename = func(value any) any {
		switch v := value.(type) {
		case string:
			if i := slices.Index(outputs, v); i >= 0 {
				return fmt.Sprintf("%s-%d", c.Name, i)
			}
		case []any:
			for i := range v {
				v[i] = rename(v[i])
			}
		case map[string]any:
			for key := range v {
				v[key] = rename(v[key])
			}
		}
		return value
	}
	fresh := original.DeepCopy()
	delete(fresh.Object, "metadata")
	delete(fresh.Object, "status")
	if spec, has := fresh.Object["spec"]; has {
		fresh.Object["spec"] = rename(spec)
	}
	fresh.SetName(c.Name)
	fresh.SetNamespace(original.GetNamespace())
	fresh.SetLabels(original.GetLabels())
	fresh.SetAnnotations(original.GetAnnotations())
	return fresh
}
