package collect

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/reference"
)

// referencesIn reads what the listed objects name. earlier is the graph of the last observation.
func referencesIn(listings []listing, earlier *reference.Graph) *reference.Graph {
	var sources []reference.Source
	read := map[schema.GroupKind]bool{}
	for _, l := range listings {
		// A kind that is served in two versions has the same objects in each.
		if !l.wanted && !l.named || read[l.groupKind()] {
			continue
		}
		read[l.groupKind()] = l.whole
		for i := range l.items {
			if item := &l.items[i]; l.whole && takesPart(item) {
				sources = append(sources, reference.Source{Object: object.Object{Unstructured: item}})
			}
		}
	}
	graph := reference.Read(sources, earlier)
	for kind, whole := range read {
		if !whole {
			graph.Unread = append(graph.Unread, kind.String())
		}
	}
	slices.Sort(graph.Unread)
	return graph
}

// takesPart leaves out the Jobs, which have run or are judged by their health, and the pods that a template stands for.
func takesPart(item *unstructured.Unstructured) bool {
	switch item.GroupVersionKind().GroupKind().String() {
	case "Job.batch":
		return false
	case "Pod":
		owner := metav1.GetControllerOf(item)
		hasTemplate := owner != nil && (owner.APIVersion == "apps/v1" || owner.APIVersion == "batch/v1")
		return !hasTemplate && text(item.Object, "status", "phase") == "Running"
	}
	return true
}

// addressAnnotation matches those with which MetalLB, Cilium, kube-vip and the clouds ask for a certain address.
var addressAnnotation = regexp.MustCompile(`(?i)load-?balancer-?(ips?|ipv[46]|ip-addresses|address|id)$|` +
	`lbipam\.cilium\.io/ips|lb-ipam-ips|eip-allocations|private-ipv4-addresses|azure-pip-name|keep-floatingip`)

var cloudRoleAnnotations = []string{
	"eks.amazonaws.com/role-arn", "iam.gke.io/gcp-service-account", "azure.workload.identity/client-id",
}

// identitiesIn gives the ServiceAccounts, and the Services that have clients outside the cluster.
func identitiesIn(listings []listing) (all []evidence.Identity) {
	for _, l := range listings {
		for i := range l.items {
			o := object.Object{Unstructured: &l.items[i]}
			identity := evidence.Identity{Ref: o.Ref(), UID: string(o.GetUID()), Created: o.GetCreationTimestamp().Time}
			switch {
			case o.Is("ServiceAccount"):
				identity.CloudRole = slices.ContainsFunc(cloudRoleAnnotations, func(name string) bool {
					return o.Annotation(name) != ""
				})
			case o.Is("Service") && o.Text("spec.type") == "LoadBalancer":
				identity.Pinned = o.Text("spec.loadBalancerIP") != "" || o.Field("spec.externalIPs") != nil ||
					slices.ContainsFunc(slices.Collect(maps.Keys(o.GetAnnotations())), addressAnnotation.MatchString)
			case o.Is("Service") && o.Text("spec.type") == "NodePort":
				identity.NodePorts, identity.Pinned = nodePortsOf(o)
			default:
				continue
			}
			all = append(all, identity)
		}
	}
	return all
}

// nodePortsOf also reports whether they were asked for. No field manager owns a port that the API server picked.
func nodePortsOf(service object.Object) (ports map[int64]int64, pinned bool) {
	ports = map[int64]int64{}
	for _, port := range object.Maps(service.Content(), "spec", "ports") {
		number, _ := port["port"].(int64)
		ports[number], _ = port["nodePort"].(int64)
	}
	return ports, slices.ContainsFunc(service.GetManagedFields(), func(manager metav1.ManagedFieldsEntry) bool {
		return manager.FieldsV1 != nil && strings.Contains(manager.FieldsV1.String(), `"f:nodePort"`)
	})
}
