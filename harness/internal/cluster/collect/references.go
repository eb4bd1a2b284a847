package collect

import (
	"regexp"
	"slices"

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

// identitiesIn gives the ServiceAccounts and the LoadBalancer Services.
func identitiesIn(listings []listing) (all []evidence.Identity) {
	for _, l := range listings {
		for i := range l.items {
			item := &l.items[i]
			isBalancer := l.kind == "Service" && text(item.Object, "spec", "type") == "LoadBalancer"
			if l.Group != "" || l.kind != "ServiceAccount" && !isBalancer {
				continue
			}
			identity := evidence.Identity{
				Ref: objectOf(l.api, item).Ref, UID: string(item.GetUID()), Created: item.GetCreationTimestamp().Time,
			}
			external, _, _ := unstructured.NestedStringSlice(item.Object, "spec", "externalIPs")
			identity.Pinned = text(item.Object, "spec", "loadBalancerIP") != "" || len(external) > 0
			for name := range item.GetAnnotations() {
				identity.Pinned = identity.Pinned || addressAnnotation.MatchString(name)
			}
			all = append(all, identity)
		}
	}
	return all
}
