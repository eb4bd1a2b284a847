package reference

import (
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// readers holds, by Kind.group, the function that fills in an object's node. A kind with nil is only ever named.
var readers = map[string]func(*reading){
	"Deployment.apps": readWorkload, "DaemonSet.apps": readWorkload, "StatefulSet.apps": readStatefulSet,
	"Job.batch": readWorkload, "CronJob.batch": readCronJob, "Pod": readPod,
	"Secret": readKeys, "ConfigMap": readConfigMap, "PersistentVolumeClaim": readClaim, "Namespace": readLabels,
	"Service": readService, "Ingress.networking.k8s.io": readIngress, "NetworkPolicy.networking.k8s.io": readPolicy,
	"HorizontalPodAutoscaler.autoscaling": readAutoscaler, "PodDisruptionBudget.policy": readBudget,
	"ValidatingWebhookConfiguration.admissionregistration.k8s.io": readWebhooks,
	"MutatingWebhookConfiguration.admissionregistration.k8s.io":   readWebhooks,
	"APIService.apiregistration.k8s.io":                           readAPIService,
	"ServiceAccount":                                              nil,
	"IngressClass.networking.k8s.io":                              nil,
	"PriorityClass.scheduling.k8s.io":                             nil,
	"RuntimeClass.node.k8s.io":                                    nil,
	"StorageClass.storage.k8s.io":                                 nil,
}

// Reads reports whether Read needs the objects of one of Kubernetes' own kinds. It needs all custom objects too.
func Reads(kind schema.GroupKind) bool {
	_, needed := readers[kind.String()]
	return needed
}

// reading is one object while its node is filled in.
type reading struct {
	Node
	content map[string]any
	// services are those that an address in a text may mean.
	services addressBook
}

// Read makes a graph. earlier is that of the stack before the step, or nil.
// An address in a text is recognised only if one of the two has its Service.
func Read(sources []Source, earlier *Graph) *Graph {
	services := newAddressBook(sources, earlier)
	graph, named := &Graph{Nodes: []Node{}}, map[object.Key]bool{}
	for _, source := range sources {
		r := &reading{Node: Node{Key: source.Key()}, content: source.Content(), services: services}
		if read := readers[kindOf(source.Key())]; read != nil {
			read(r)
		} else if isCustom(source.Key()) {
			readCustom(r)
		}
		if source.NeedsNamespace {
			r.name(Reference{Field: "metadata.namespace", To: namespaceKey(source.Key().Namespace)})
		}
		for _, reference := range r.Names {
			named[reference.To] = true
		}
		graph.Nodes = append(graph.Nodes, r.Node)
	}
	// A cluster may have thousands of custom objects that take no part.
	graph.Nodes = slices.DeleteFunc(graph.Nodes, func(n Node) bool {
		return isCustom(n.Key) && !named[n.Key] && n.Names == nil && n.Makes == nil && n.Collects == nil
	})
	shareAddresses(graph.Nodes)
	return graph
}

func kindOf(key object.Key) string { return key.GroupKind().String() }

func isCustom(key object.Key) bool {
	_, known := readers[kindOf(key)]
	return !known && !scheme.Scheme.IsGroupRegistered(key.Group) && key.Kind != "CustomResourceDefinition"
}

// keyOf takes a kind as Kind.group.
func keyOf(kind, namespace, name string) object.Key {
	parsed := schema.ParseGroupKind(kind)
	return object.Ref{Kind: parsed.Kind, Namespace: namespace, Name: name}.In(parsed.Group)
}

func namespaceKey(name string) object.Key { return keyOf("Namespace", "", name) }

// local names an object in the same namespace.
func (r *reading) local(kind, name string) object.Key { return keyOf(kind, r.Namespace, name) }

// name adds a reference, unless its field is empty or the object already has it.
func (r *reading) name(reference Reference) {
	same := func(other Reference) bool {
		return other.target() == reference.target() && other.Need == reference.Need
	}
	if (reference.To.Name != "" || reference.Selector != nil) && !slices.ContainsFunc(r.Names, same) {
		r.Names = append(r.Names, reference)
	}
}

func (r *reading) makes(key object.Key) {
	if key.Name != "" {
		r.Makes = append(r.Makes, key)
	}
}

func readLabels(r *reading) {
	r.Labels, _, _ = unstructured.NestedStringMap(r.content, "metadata", "labels")
}

// decode gives as much as can be read. Whether an object is valid is for the API server to say.
func decode[T any](content map[string]any, path ...string) (typed T) {
	_ = runtime.DefaultUnstructuredConverter.FromUnstructured(object.MapAt(content, path...), &typed)
	return typed
}

func textsAt(content map[string]any, path ...string) []string {
	texts, _, _ := unstructured.NestedStringSlice(content, path...)
	return texts
}

// textAt also gives a number, since a port may be either.
func textAt(content map[string]any, path ...string) string {
	value, _, _ := unstructured.NestedFieldNoCopy(content, path...)
	if number, isNumber := value.(int64); isNumber {
		return strconv.FormatInt(number, 10)
	}
	text, _ := value.(string)
	return text
}

func isTrueAt(content map[string]any, path ...string) bool {
	value, _, _ := unstructured.NestedBool(content, path...)
	return value
}

// selectorText is empty for a selector that matches everything, and for one that cannot be read.
func selectorText(selector *metav1.LabelSelector) string {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return ""
	}
	return parsed.String()
}

func selectorAt(content map[string]any, path ...string) string {
	return selectorText(new(decode[metav1.LabelSelector](content, path...)))
}
