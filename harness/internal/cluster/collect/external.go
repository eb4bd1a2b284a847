package collect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// ExternalOptions say how to observe a cluster that is not ours.
type ExternalOptions struct {
	// Since is how far back logs and Events are read.
	Since time.Duration
	// Audited reads a saved audit log. It is nil when there is none.
	Audited func(context.Context) (*audit.Log, []audit.Denial, error)
}

// ExternalObserver gathers evidence from a cluster that is not ours, and changes nothing in it.
// What it may not read is noted, and is an error only if no source of denials is left.
type ExternalObserver struct {
	podCollectors
	options   ExternalOptions
	clients   Clients
	inventory *InventoryReader
	unseen    []evidence.UnscrubbedText
	// lacksSecrets is true if some observation could not read the Secrets.
	lacksSecrets bool
}

// StartExternal begins to observe. Stop must follow.
func StartExternal(ctx context.Context, clients Clients, options ExternalOptions) *ExternalObserver {
	o := &ExternalObserver{options: options, clients: clients, inventory: &InventoryReader{Clients: clients}}
	o.start(ctx, clients.Quick, timing.ExternalSample, options.Since)
	return o
}

// Peek takes nothing away from the next observation.
func (o *ExternalObserver) Peek() Peek { return Peek{Disruptions: o.pods.disruptionsSoFar(false)} }

// Inventory makes no dry run of an update, and connects to no pod.
func (o *ExternalObserver) Inventory(ctx context.Context, state evidence.State) (*evidence.Inventory, error) {
	inventory, err := o.inventory.Read(ctx, state)
	if err != nil || o.options.Audited == nil {
		return inventory, err
	}
	log, _, err := o.options.Audited(ctx)
	if err != nil {
		return nil, err
	}
	inventory.Calls = o.addWorkloadsTo(log.Calls.List(podExists(state)))
	return inventory, nil
}

// Keep makes later inventories be compared with the last.
func (o *ExternalObserver) Keep(inventory *evidence.Inventory) { o.inventory.Keep(inventory) }

// Rejudging saves nothing here, since no object is the scenario's own.
func (o *ExternalObserver) Rejudging() {}

// Observe gives what has happened since the last call. state is taken as the present.
func (o *ExternalObserver) Observe(ctx context.Context, state evidence.State) (*evidence.Observation, error) {
	seen := &evidence.Observation{State: state, Disruptions: o.pods.disruptionsSoFar(true)}
	if !o.pods.hasListed() {
		seen.Gaps = []string{"the pods could not be listed, so their logs were not read"}
	}
	o.logs.readRunning(ctx, state)
	denials, err := o.denials(ctx)
	if err != nil {
		return nil, err
	}
	seen.Gaps = append(seen.Gaps, o.unreadLogs()...)
	client := o.clients.Patient
	if err := reviewDenials(ctx, client, denials); err != nil {
		o.cannotSee("whether the denials still stand: " + err.Error())
	}
	if err := learnSecrets(ctx, client); err != nil {
		o.lacksSecrets = true
		o.cannotSee("the Secrets, so no log, termination message or custom object's condition is quoted")
	} else {
		o.logs.explainExits(ctx, seen)
	}
	for _, d := range denials {
		seen.Denials = append(seen.Denials, d.Denial)
	}
	policy, err := ReadPolicy(ctx, client)
	if err != nil {
		o.cannotSee("broken bindings: " + err.Error())
	}
	seen.Policy = policyAbout(seen.Denials, policy)
	return seen, nil
}

func (o *ExternalObserver) denials(ctx context.Context) (denials []audit.Denial, err error) {
	if o.options.Audited == nil {
		o.cannotSee("denials that no pod logs and no Event tells of, nor revoked watches; those need an audit log")
	} else {
		_, denials, err = o.options.Audited(ctx)
	}
	if err != nil {
		return nil, err
	}
	o.logs.quoteDenials(o.addWorkloads(denials))
	isAudited := audit.Accounted(denials)
	logged := slices.DeleteFunc(o.logs.takeDenials(func(rbac.Refusal) bool { return true }), func(d audit.Denial) bool {
		return isAudited(d.Call, d.Last)
	})
	return o.addEvents(ctx, append(denials, o.addWorkloads(logged)...)), nil
}

// addEvents takes only the refusals of service accounts, since a review needs a subject's groups.
func (o *ExternalObserver) addEvents(ctx context.Context, denials []audit.Denial) []audit.Denial {
	warnings := metav1.ListOptions{FieldSelector: "type=" + corev1.EventTypeWarning}
	events, err := listInPages(ctx, o.clients.Patient.CoreV1().Events("").List, warnings)
	if err != nil {
		o.cannotSee("the Events: " + err.Error())
		return denials
	}
	isAccounted := audit.Accounted(denials)
	for _, e := range events.Items {
		at := eventTime(e)
		for _, r := range rbac.ParseRefusals(e.Message) {
			_, _, isAccount := rbac.SplitServiceAccount(r.Subject)
			if !isAccount || isAccounted(r.Call, at) || time.Since(at) >= o.options.Since {
				continue
			}
			denials = append(denials, audit.Denial{
				Denial: evidence.Denial{
					Call: r.Call, Class: r.Class, Count: max(1, int(e.Count)), Times: []time.Time{at}, Last: at,
					Message: evidence.UnscrubbedText(e.Message),
				},
				User: authenticationv1.UserInfo{Groups: rbac.GroupsOf(r.Subject)},
			})
		}
	}
	return denials
}

// unreadLogs notes the logs that were not read. With no other source of denials, one that we may not read is a gap.
func (o *ExternalObserver) unreadLogs() (gaps []string) {
	unread := o.logs.takeUnread()
	if len(unread) == 0 {
		return nil
	}
	what := fmt.Sprintf("the logs of %d pods, among them %s", len(unread), slices.Sorted(maps.Keys(unread))[0])
	if o.options.Audited == nil && slices.ContainsFunc(slices.Collect(maps.Values(unread)), apierrors.IsForbidden) {
		return []string{"may not read " + what}
	}
	o.cannotSee(what)
	return nil
}

func (o *ExternalObserver) cannotSee(what string) {
	if !slices.Contains(o.unseen, evidence.UnscrubbedText(what)) {
		o.unseen = append(o.unseen, evidence.UnscrubbedText(what))
	}
}

// Complete adds to a run what belongs to no one step, and hides the secrets in all of it.
func (o *ExternalObserver) Complete(run *evidence.Run) {
	run.Readiness, run.Unseen = o.pods.readiness(), slices.Clone(o.unseen)
	if o.lacksSecrets {
		for i := range run.Steps {
			WithholdQuotes(&run.Steps[i])
		}
	}
	run.Scrub()
}
