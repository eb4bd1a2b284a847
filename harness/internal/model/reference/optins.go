package reference

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// covers reports whether a webhook is asked about a workload's pods.
func (x *Index) covers(webhook PodWebhook, workload *Node) bool {
	return x.matches(webhook.Pods, workload.Pods.Labels) &&
		x.matches(webhook.Namespaces, x.namespaceLabels(workload.Namespace))
}

// isOptIn is true of a webhook that covers only the pods that ask for it, as a sidecar's injector does.
func (x *Index) isOptIn(webhook PodWebhook) bool {
	return !x.matches(webhook.Pods, nil) || !x.matches(webhook.Namespaces, nil)
}

// droppedByWebhooks finds the workloads that asked for a webhook by a label, and that it no longer covers.
// Their running pods keep what it gave them. The next ones do not get it.
func (c comparison) droppedByWebhooks() (breaks []Break) {
	for _, old := range c.before.podWebhooks {
		sameServer := func(now PodWebhook) bool { return now.Service == old.Service }
		// A server that is new may have taken the old one's place.
		successors := slices.DeleteFunc(slices.Clone(c.after.podWebhooks), func(now PodWebhook) bool {
			return !sameServer(now) && c.before.nodes[now.Service] != nil
		})
		for _, workload := range c.after.selectable[scope{kind: "Pod"}] {
			was := c.before.nodes[workload.Key]
			covers := func(now PodWebhook) bool { return c.after.covers(now, workload) }
			isReported := func(b Break) bool { return b.From == workload.Key && b.To == old.Service }
			if was == nil || !c.before.isOptIn(old) || !c.before.covers(old, was) ||
				slices.ContainsFunc(successors, covers) || slices.ContainsFunc(breaks, isReported) {
				continue
			}
			// A workload may give up its label on purpose, and a chart may drop a webhook or exempt its own pods.
			isOwn := workload.Namespace == old.Service.Namespace
			breaks = append(breaks, Break{
				From: workload.Key, Reference: Reference{Field: "labels", To: old.Service, Need: Optional},
				Cause: finding.TargetRemoved, Fails: covers(old) && slices.ContainsFunc(successors, sameServer) && !isOwn,
				What: fmt.Sprintf("was covered by the webhook %s through its labels, and its next pods will not be", old.Name),
			})
		}
	}
	return breaks
}
