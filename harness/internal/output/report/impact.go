package report

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// impact is a sort of finding, as the people who use the cluster would meet it.
type impact struct {
	kind finding.Kind
	// causes is nil for all the other causes of the kind.
	causes []string
	Title  string
	// Seen is what they would have seen.
	Seen string
}

// impacts is in the order in which users would notice them. A story is headed by the first that it has.
var impacts = []impact{
	{finding.Unavailable, []string{finding.RequestsFail, finding.Route, finding.Backend}, "Requests fail",
		"Clients get errors, or no answer."},
	{finding.Lost, []string{finding.LeftBehind}, "Data is left behind", "The pods are Ready, and have none of the old data."},
	{finding.Lost, []string{finding.TwoWriters}, "Two pods write one volume", "Its data may be damaged."},
	{finding.Lost, nil, "Objects are deleted", "They are gone, with what they held. A rollback does not bring data back."},
	{finding.Lost, []string{finding.SecretChanged}, "A Secret changed", "Whatever was set up with the old value rejects the new one."},
	{finding.Lost, []string{finding.FieldDropped}, "A field is dropped", "The setting is gone from the object, and has no effect."},
	{
		finding.Lost, []string{finding.Recreated, finding.CloudRole},
		"An identity is lost", "The old tokens, role or address no longer work.",
	},
	{finding.Unavailable, nil, "Downtime is over the limit", "Clients got errors for longer than the scenario allows."},
	{finding.UpgradeFailed, nil, "The step failed", "The command ends with an error, and may leave its work half done."},
	{finding.Unhealthy, []string{finding.APIUnavailable}, "An API is down", "kubectl and controllers get errors for its resources."},
	{finding.Unreachable, []string{finding.Webhook}, "A webhook is down", "The API server cannot call it for the objects that it covers."},
	{finding.Unreachable, nil, "Connections fail", "Clients cannot connect."},
	{finding.Unhealthy, []string{finding.Crashing}, "Pods crash", "The pods exit, and do not become Ready."},
	{finding.Unhealthy, []string{finding.NoPods}, "No pods are left", "The workload looks healthy, and nothing runs."},
	{finding.Unhealthy, []string{finding.NotRolledOut, finding.CannotCreate}, "The rollout is stuck", "The new version does not take over."},
	{finding.Unhealthy, []string{finding.FewerPods}, "Fewer pods run", "The workload looks healthy, and does less."},
	{finding.Unhealthy, []string{finding.Failed}, "A workload fails", "Its work is not done."},
	{finding.Unhealthy, []string{finding.Restarted, finding.Flapping}, "Pods are unstable", "They drop out of service, and come back."},
	{finding.Unhealthy, []string{finding.NotReconciled}, "Changes are ignored", "The object is accepted, and nothing happens."},
	{finding.Unhealthy, []string{finding.NoNewWork}, "New objects do not work", "The old ones look fine, and no new one turns Ready."},
	{finding.Unhealthy, []string{finding.TestFailed}, "A chart's test fails", "helm test ends with an error."},
	{finding.Unhealthy, []string{finding.StuckDeleting}, "Deletion hangs", "kubectl delete does not return."},
	{finding.Unhealthy, nil, "Not ready", "It does not become ready, and what depends on it waits or fails."},
	{
		finding.Dangling, []string{finding.PolicyBlocks},
		"A policy blocks connections", "Where policies are enforced, clients time out.",
	},
	{finding.Dangling, nil, "A name leads nowhere", "What uses the name stops working, at once or at its next start."},
	{finding.Unavailable, []string{finding.Scrape}, "Metrics stop", "Dashboards go empty, and alerts cannot fire."},
	{finding.Abandoned, nil, "A controller stopped", "Its objects are accepted, and nothing happens."},
	{finding.APIError, []string{finding.Unreadable, finding.Unwritable}, "kubectl fails", "So does any other client of these objects."},
	{
		finding.Undrainable, []string{finding.WebhookDeadlock},
		"A webhook locks itself out", "After a drain, no pod that it covers can be created.",
	},
	{finding.Undrainable, nil, "Node drains hang", "kubectl drain does not finish, and neither does a node upgrade."},
	{finding.RemovedAPI, nil, "An API is gone", "Calls to that version get 404 Not Found."},
	{finding.APIError, nil, "API calls fail", "The program keeps retrying, and that part of its work is not done."},
	{finding.Denial, nil, "Permission denied", "The program is refused. Its pods may stay Ready while that work is not done."},
	{finding.Revoked, nil, "Permission revoked", "Nothing at first. The program is refused when it renews its watch."},
	{finding.LogErrors, nil, "New errors in a log", "The pods stay Ready, and some part of their work fails."},
	{finding.HotLoop, nil, "A controller loops", "The API server carries a constant load of writes."},
	{finding.DeprecatedAPI, nil, "An API is deprecated", "Nothing yet. The calls fail once Kubernetes removes that version."},
}

// rankOf is the place of a finding's impact, or one past the last for a kind that a later release added.
func rankOf(f finding.Finding) int {
	rank := len(impacts)
	for i, candidate := range impacts {
		switch {
		case candidate.kind != f.Kind:
		case slices.Contains(candidate.causes, f.Cause):
			return i
		case candidate.causes == nil:
			rank = i
		}
	}
	return rank
}

func impactOf(f finding.Finding) impact {
	rank := rankOf(f)
	if rank == len(impacts) {
		return impact{Title: "Failing"}
	}
	return impacts[rank]
}
