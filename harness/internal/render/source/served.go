package source

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"
	kubeversion "k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// Kubernetes is a release of Kubernetes, for asking which of its own APIs it serves.
type Kubernetes struct {
	// Version is as "1.31" or "v1.31.4".
	Version string
	// OptIn: its API server may have been told to serve the alpha and beta APIs that are off by default.
	OptIn bool
}

// OtherKubernetes is the advice for an API that is not served, since the version may be only the default.
const OtherKubernetes = "if your cluster has another version, name it with --kubernetes, or in the scenario"

// Serves reports whether it serves a kind. It is true of every custom resource, which is for a CRD to serve.
func (k Kubernetes) Serves(apiVersion, kind string) bool {
	return k.CheckServed(apiVersion, kind) == nil
}

// CheckServed is Serves with the reason, and with what to use in the API's place.
func (k Kubernetes) CheckServed(apiVersion, kind string) error {
	parsed, err := version.ParseGeneric(k.Version)
	if err != nil {
		return nil //nolint:nilerr // the version is for its own reader to refuse
	}
	minor, gvk := int(parsed.Minor()), schema.FromAPIVersionAndKind(apiVersion, kind)
	reason := k.whyNotServed(minor, gvk)
	if reason == "" {
		return nil
	}
	for _, other := range builtInAPIs().byKind[kind] {
		if (Kubernetes{}).whyNotServed(minor, other) == "" {
			reason += "; use " + other.GroupVersion().String()
			break
		}
	}
	return fmt.Errorf("Kubernetes 1.%d does not serve %s %s: %s", minor, apiVersion, kind, reason) //nolint:staticcheck // a name
}

func (k Kubernetes) whyNotServed(minor int, gvk schema.GroupVersionKind) string {
	apis := builtInAPIs()
	life, known := apis.lifetimes[gvk]
	// A new beta API has been off by default since 1.24. Flow control's only continued an older one.
	offByDefault := strings.Contains(gvk.Version, "alpha") ||
		strings.Contains(gvk.Version, "beta") && life.introduced >= 24 && gvk.Group != "flowcontrol.apiserver.k8s.io"
	switch {
	case !apis.groups[gvk.Group] && !isMisspeltGroup(gvk):
		return ""
	case life.removed != 0 && life.removed <= min(minor, apis.newest): // a later removal is only a plan
		return fmt.Sprintf("it was removed in 1.%d", life.removed)
	case life.introduced > minor:
		return fmt.Sprintf("it is new in 1.%d", life.introduced)
	case offByDefault && !k.OptIn:
		return "it is off unless kind's runtimeConfig turns it on"
	case !known && !offByDefault && minor <= apis.newest: // k8s.io/api forgets alpha APIs
		return "there is no such API"
	}
	return ""
}

// isMisspeltGroup tells a built-in kind under a group such as "rbac" or "networking.k8.io".
func isMisspeltGroup(gvk schema.GroupVersionKind) bool {
	if builtInAPIs().groups[gvk.Group] || strings.HasSuffix(gvk.Group, ".x-k8s.io") {
		return false
	}
	return slices.ContainsFunc(builtInAPIs().byKind[gvk.Kind], func(builtIn schema.GroupVersionKind) bool {
		// A CRD's group must have a dot.
		return !strings.Contains(gvk.Group, ".") || levenshtein.ComputeDistance(gvk.Group, builtIn.Group) <= 2
	})
}

// apis lists what it serves, as Helm's .Capabilities would: GROUP/VERSION and GROUP/VERSION/KIND.
func (k Kubernetes) apis() []string {
	served := map[string]bool{}
	for gvk := range builtInAPIs().lifetimes {
		if apiVersion := gvk.GroupVersion().String(); k.Serves(apiVersion, gvk.Kind) {
			served[apiVersion], served[apiVersion+"/"+gvk.Kind] = true, true
		}
	}
	return slices.Sorted(maps.Keys(served))
}

// CheckObjects gives a problem for each object that it does not serve.
func (k Kubernetes) CheckObjects(objects []object.Object) error {
	var problems input.Problems
	for _, o := range objects {
		err := k.CheckServed(o.GetAPIVersion(), o.GetKind())
		if err == nil {
			continue
		}
		if message := misspelling(o); message != "" {
			problems.Add(o.From, "%s", message) // in the words of Check, so that it is reported once
		} else {
			problems.Add(o.From, "%s: %v; %s", o, err, OtherKubernetes)
		}
	}
	return problems.Err()
}

// misspelling describes a kind or an apiVersion that is nearly a built-in one, and is empty for any other.
func misspelling(o object.Object) string {
	apis, gvk := builtInAPIs(), schema.FromAPIVersionAndKind(o.GetAPIVersion(), o.GetKind())
	homes := apis.byKind[gvk.Kind]
	if slices.ContainsFunc(homes, func(home schema.GroupVersionKind) bool { return home.Group == gvk.Group }) {
		return ""
	}
	if isMisspeltGroup(gvk) || apis.groups[gvk.Group] && len(homes) > 0 {
		return fmt.Sprintf("%s has no kind %q; did you mean %s?", o.GetAPIVersion(), gvk.Kind, homes[0].GroupVersion())
	}
	kinds := slices.Collect(maps.Keys(scheme.Scheme.KnownTypes(gvk.GroupVersion())))
	if hint := input.Suggest(gvk.Kind, kinds); hint != "" && !slices.Contains(kinds, gvk.Kind) {
		return fmt.Sprintf("%s has no kind %q%s", o.GetAPIVersion(), gvk.Kind, hint)
	}
	return ""
}

// lifetime holds minor versions of Kubernetes, and 0 for one that is not known.
type lifetime struct{ introduced, removed int }

// otherLifetimes are of the APIs that k8s.io/api has dropped, or never had.
var otherLifetimes = map[schema.GroupVersionKind]lifetime{
	{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinition"}:      {introduced: 16},
	{Group: "apiextensions.k8s.io", Version: "v1beta1", Kind: "CustomResourceDefinition"}: {removed: 22},
	{Group: "apiregistration.k8s.io", Version: "v1", Kind: "APIService"}:                  {introduced: 10},
	{Group: "apiregistration.k8s.io", Version: "v1beta1", Kind: "APIService"}:             {removed: 22},
	{Group: "autoscaling", Version: "v2beta1", Kind: "HorizontalPodAutoscaler"}:           {removed: 25},
	{Group: "autoscaling", Version: "v2beta2", Kind: "HorizontalPodAutoscaler"}:           {removed: 26},
	{Group: "batch", Version: "v2alpha1", Kind: "CronJob"}:                                {removed: 21},
	{Group: "extensions", Version: "v1beta1", Kind: "PodSecurityPolicy"}:                  {removed: 16},
	{Group: "policy", Version: "v1beta1", Kind: "PodSecurityPolicy"}:                      {removed: 25},
}

type apiTable struct {
	lifetimes map[schema.GroupVersionKind]lifetime
	// byKind has the most stable version first.
	byKind map[string][]schema.GroupVersionKind
	groups map[string]bool
	// newest is the last minor version that k8s.io/api knows.
	newest int
}

var builtInAPIs = sync.OnceValue(func() apiTable {
	table := apiTable{lifetimes: maps.Clone(otherLifetimes), byKind: map[string][]schema.GroupVersionKind{}, groups: map[string]bool{}}
	for gvk, goType := range scheme.Scheme.AllKnownTypes() {
		// Every group also registers lists, and the options of calls.
		if _, isList := goType.FieldByName("Items"); isList || !strings.HasPrefix(goType.PkgPath(), "k8s.io/api/") {
			continue
		}
		var life lifetime
		object := reflect.New(goType).Interface()
		if api, ok := object.(interface{ APILifecycleIntroduced() (int, int) }); ok {
			_, life.introduced = api.APILifecycleIntroduced()
		}
		if api, ok := object.(interface{ APILifecycleRemoved() (int, int) }); ok {
			_, life.removed = api.APILifecycleRemoved()
		}
		table.lifetimes[gvk], table.newest = life, max(table.newest, life.introduced)
	}
	for gvk := range table.lifetimes {
		table.groups[gvk.Group], table.byKind[gvk.Kind] = true, append(table.byKind[gvk.Kind], gvk)
	}
	for _, versions := range table.byKind {
		slices.SortFunc(versions, func(a, b schema.GroupVersionKind) int {
			return cmp.Or(kubeversion.CompareKubeAwareVersionStrings(b.Version, a.Version), cmp.Compare(a.Group, b.Group))
		})
	}
	return table
})
