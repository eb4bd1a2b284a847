package reference

import (
	"fmt"
	"slices"

	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// PodWebhook is a webhook that is asked about new pods.
type PodWebhook struct {
	Name    string     `json:"name"`
	Service object.Key `json:"service"`
	// Namespaces and Pods are its label selectors.
	Namespaces string `json:"namespaces,omitempty"`
	Pods       string `json:"pods,omitempty"`
	// MayBeSkipped is true if it fails open, or has match conditions.
	MayBeSkipped bool `json:"mayBeSkipped,omitempty"`
}

func coversNewPods(rule admissionv1.RuleWithOperations) bool {
	has := func(list []string, wanted ...string) bool {
		return slices.ContainsFunc(list, func(item string) bool { return slices.Contains(wanted, item) })
	}
	creates := slices.Contains(rule.Operations, admissionv1.Create) ||
		slices.Contains(rule.Operations, admissionv1.OperationAll)
	clusterOnly := rule.Scope != nil && *rule.Scope == admissionv1.ClusterScope
	return creates && !clusterOnly && has(rule.APIGroups, "", "*") && has(rule.Resources, "pods", "*", "*/*")
}

// Deadlock is a webhook that must approve its own pods. Once none of them runs, none can be created.
type Deadlock struct {
	PodWebhook
	Configuration object.Key
	// Workloads are all those behind its Service.
	Workloads []object.Key
}

// Deadlocks finds them by reading. A drain often misses one, because the evicted pod still answers while it stops.
func (x *Index) Deadlocks() (found []Deadlock) {
	for _, node := range x.graph.Nodes {
		for _, webhook := range node.PodWebhooks {
			backends := x.backends(x.nodes[webhook.Service])
			exempt := func(backend *Node) bool { return webhook.MayBeSkipped || !x.covers(webhook, backend) }
			if len(backends) > 0 && !slices.ContainsFunc(backends, exempt) {
				found = append(found, Deadlock{webhook, node.Key, keysOf(backends)})
			}
		}
	}
	return found
}

func keysOf(nodes []*Node) (keys []object.Key) {
	for _, node := range nodes {
		keys = append(keys, node.Key)
	}
	return keys
}

// DeadlockAdvice says how to get out of a Deadlock.
const DeadlockAdvice = "leave the webhook's own pods out, with its namespaceSelector or objectSelector"

// What is the message after the name of the first workload.
func (d Deadlock) What() string {
	return "serves the webhook " + d.Name + ", which fails closed and covers its own pods, " +
		"so they cannot come back after a drain"
}

// Quote gives the settings that make it so.
func (d Deadlock) Quote() string {
	return fmt.Sprintf("%s: failurePolicy: Fail, namespaceSelector: {%s}, objectSelector: {%s}", d.Configuration,
		d.Namespaces, d.Pods)
}
