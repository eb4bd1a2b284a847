package install

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"k8s.io/client-go/dynamic"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// TestHook is an object that helm test would create, with a client for its kind and namespace.
type TestHook struct {
	object.Object
	Client dynamic.ResourceInterface
}

// TestHooks gives those of each installed chart, in the order of their weights. Tests come after what they may need.
// It uses no Helm library: Helm's own runner cannot be interrupted, and may delete a failed test before its log is read.
func (in *Installer) TestHooks() map[string][]TestHook {
	all := map[string][]TestHook{}
	for name, c := range in.installed {
		for _, o := range cmp.Or(c.release.Chart, &source.Chart{}).Hooks {
			events := o.AnnotationList("helm.sh/hook")
			if !slices.Contains(events, "test") && !slices.Contains(events, "test-success") {
				continue
			}
			o = o.Copy()
			source.PreferLoaded(o, in.Loaded)
			// A test that needs a kind that is not served fails for want of it.
			if client, err := in.client(o, c.release.Namespace); err == nil {
				all[name] = append(all[name], TestHook{o, client})
			}
		}
	}
	rank := func(hook TestHook) int {
		weight, _ := strconv.Atoi(hook.Annotation("helm.sh/hook-weight")) // Helm too takes any other text as 0
		if hook.IsTest() {
			return 2*weight + 1
		}
		return 2 * weight
	}
	for hooks := range maps.Values(all) {
		slices.SortStableFunc(hooks, func(a, b TestHook) int {
			return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.GetName(), b.GetName()))
		})
	}
	return all
}

// IsTest tells a Pod or a Job from an object that only supports one.
func (h TestHook) IsTest() bool { return h.GetKind() == "Pod" || h.GetKind() == "Job" }
