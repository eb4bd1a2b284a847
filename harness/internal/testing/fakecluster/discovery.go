package fakecluster

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"

	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
)

// api is one version of one resource.
type api struct {
	kind            schema.GroupVersionKind
	resource, short string
	namespaced      bool
	// removedIn is the first minor version without it, if there is one.
	removedIn int
}

// A star marks a cluster-wide kind, and a short name follows a colon.
const builtInKinds = `
v1 *Namespace:ns *Node:no *PersistentVolume:pv Pod:po Service:svc ServiceAccount:sa ConfigMap:cm Secret Event
v1 Endpoints PersistentVolumeClaim:pvc ResourceQuota LimitRange
apps/v1 Deployment:deploy DaemonSet:ds StatefulSet:sts ReplicaSet:rs
batch/v1 Job CronJob
policy/v1 PodDisruptionBudget:pdb
rbac.authorization.k8s.io/v1 Role RoleBinding *ClusterRole *ClusterRoleBinding
authorization.k8s.io/v1 *SubjectAccessReview
admissionregistration.k8s.io/v1 *ValidatingWebhookConfiguration *MutatingWebhookConfiguration
apiextensions.k8s.io/v1 *CustomResourceDefinition:crd
apiregistration.k8s.io/v1 *APIService
coordination.k8s.io/v1 Lease
discovery.k8s.io/v1 EndpointSlice
networking.k8s.io/v1 Ingress NetworkPolicy
scheduling.k8s.io/v1 *PriorityClass
flowcontrol.apiserver.k8s.io/v1 *FlowSchema
flowcontrol.apiserver.k8s.io/v1beta3 *FlowSchema`

var (
	removedIn      = map[string]int{"flowcontrol.apiserver.k8s.io/v1beta3": 32}
	crdKind        = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	apiServiceKind = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
)

var builtInAPIs = sync.OnceValue(func() (apis []api) {
	for line := range strings.Lines(strings.TrimSpace(builtInKinds)) {
		words := strings.Fields(line)
		for _, word := range words[1:] {
			word, clusterWide := strings.CutPrefix(word, "*")
			name, short, _ := strings.Cut(word, ":")
			kind := schema.FromAPIVersionAndKind(words[0], name)
			plural, _ := meta.UnsafeGuessKindToResource(kind)
			apis = append(apis, api{kind, plural.Resource, short, !clusterWide, removedIn[words[0]]})
		}
	}
	return apis
})

func (n *node) minor() int {
	v, _ := kindspec.ParseVersion(n.server) // Stage wrote it
	return v.Minor
}

// apis lists what one API server serves. A CRD counts once it is Established.
func (c *Cluster) apis(server *node) []api {
	minor := server.minor()
	apis := slices.DeleteFunc(slices.Clone(builtInAPIs()), func(a api) bool {
		return a.removedIn != 0 && minor >= a.removedIn
	})
	for _, o := range c.stored(crdKind) {
		crd := o.(*unstructured.Unstructured).Object
		versions, _, _ := unstructured.NestedFieldNoCopy(crd, "spec", "versions")
		list, _ := versions.([]any)
		for _, v := range list {
			v, _ := v.(map[string]any)
			if v["served"] == true && crd["status"] != nil {
				apis = append(apis, api{
					kind:       definedKind(crd).WithVersion(text(v, "name")),
					resource:   text(crd, "spec", "names", "plural"),
					namespaced: text(crd, "spec", "scope") != "Cluster",
				})
			}
		}
	}
	return apis
}

func definedKind(crd map[string]any) schema.GroupKind {
	return schema.GroupKind{Group: text(crd, "spec", "group"), Kind: text(crd, "spec", "names", "kind")}
}

func text(content map[string]any, path ...string) string {
	found, _, _ := unstructured.NestedString(content, path...)
	return found
}

func (c *Cluster) findAPI(server *node, r *Request) error {
	if r.Resource == "" {
		return nil
	}
	for _, a := range c.apis(server) {
		if a.kind.Group == r.Group && a.kind.Version == r.Version && a.resource == r.Resource {
			r.api = a
			return nil
		}
	}
	return errNotServed
}

// present gives a stored object as this version. Versions differ only in name.
func (a api) present(o object) object {
	if o.GetObjectKind().GroupVersionKind() != a.kind {
		o = o.DeepCopyObject().(object)
		o.GetObjectKind().SetGroupVersionKind(a.kind)
	}
	return o
}

func (c *Cluster) discover(server *node, path string) (any, error) {
	switch path {
	case "/version":
		return version.Info{Major: "1", Minor: strconv.Itoa(server.minor()), GitVersion: server.server}, nil
	case "/api":
		return metav1.APIVersions{Versions: []string{"v1"}}, nil
	case "/apis":
		return metav1.APIGroupList{Groups: groupsOf(c.apis(server))}, nil
	case "/openapi/v2", "/readyz": // with an empty schema, Helm finds nothing to refuse
		return http.NoBody, nil
	}
	var list metav1.APIResourceList
	for _, a := range c.apis(server) {
		if gv := a.kind.GroupVersion().String(); path == "/api/"+gv || path == "/apis/"+gv {
			verbs := "get list watch create update patch delete"
			if a.resource == "subjectaccessreviews" {
				verbs = "create"
			}
			list.GroupVersion = gv
			list.APIResources = append(list.APIResources, metav1.APIResource{
				Name: a.resource, SingularName: strings.ToLower(a.kind.Kind), Kind: a.kind.Kind,
				Namespaced: a.namespaced, ShortNames: strings.Fields(a.short),
				Verbs: strings.Fields(verbs),
			})
		}
	}
	if list.GroupVersion == "" {
		return nil, errNotServed
	}
	return list, nil
}

func groupsOf(apis []api) (groups []metav1.APIGroup) {
	for _, a := range apis {
		v := metav1.GroupVersionForDiscovery{GroupVersion: a.kind.GroupVersion().String(), Version: a.kind.Version}
		switch i := slices.IndexFunc(groups, func(g metav1.APIGroup) bool { return g.Name == a.kind.Group }); {
		case a.kind.Group == "":
		case i < 0:
			versions := []metav1.GroupVersionForDiscovery{v}
			groups = append(groups, metav1.APIGroup{Name: a.kind.Group, PreferredVersion: v, Versions: versions})
		case !slices.Contains(groups[i].Versions, v):
			groups[i].Versions = append(groups[i].Versions, v)
		}
	}
	return groups
}
