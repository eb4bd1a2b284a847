// Package observe watches a cluster and turns what it sees into evidence. It judges nothing.
package observe

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kube-rehearse/rehearse/harness/internal/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

// Options say what to observe.
type Options struct {
	Config *rest.Config
	// ControlPlanes each have an audit log, which FollowAudit copies until the context ends.
	ControlPlanes []string
	FollowAudit   func(ctx context.Context, node string, to io.Writer) error
	Availability  []scenario.Availability
	// Guest is set for a cluster that is not ours, which has no ControlPlanes to follow.
	Guest *Guest
}

// Observer gathers evidence in the background.
type Observer struct {
	Options
	// quick fails at once when the API server is down; patient waits for it.
	quick, patient kubernetes.Interface
	canaryClient   rest.Interface
	stop           context.CancelFunc
	running        sync.WaitGroup
	sampled        time.Time

	mu       sync.Mutex
	denials  *audit.Denials
	watches  *audit.Watches
	activity *audit.Activity
	starts   map[string]*audit.Starts
	uses     audit.Uses
	policy   []rbac.Object
	extract  [][]byte
	// counts holds each workload's Ready and live pods; readiness holds every change in them.
	counts    map[evidence.Ref]evidence.Readiness
	readiness []evidence.Readiness
	unseen    []evidence.Quoted
	canaries  canaries
	pods      map[string]*podRecord
	lapses    []evidence.Lapse
	logged    map[loggedKey]time.Time
	scrubber  evidence.Scrubber
}

// Start begins to observe. Stop must follow.
func Start(ctx context.Context, options Options) (*Observer, error) {
	o := &Observer{
		Options: options, denials: audit.NewDenials(), watches: audit.NewWatches(), activity: audit.NewActivity(cluster.User),
		starts: map[string]*audit.Starts{}, canaries: newCanaries(), pods: map[string]*podRecord{}, logged: map[loggedKey]time.Time{},
		uses: audit.Uses{}, counts: map[evidence.Ref]evidence.Readiness{},
	}
	var errs [3]error
	o.quick, errs[0] = cluster.NewClient(options.Config)
	o.patient, errs[1] = cluster.NewClient(cluster.Patient(context.WithoutCancel(ctx), options.Config))
	o.canaryClient, errs[2] = newCanaryClient(options.Config)
	if err := cmp.Or(errs[:]...); err != nil {
		return nil, err
	}
	// Evidence is still gathered after an interrupt, so only Stop ends the work.
	ctx, o.stop = context.WithCancel(context.WithoutCancel(ctx))
	for _, node := range options.ControlPlanes {
		o.starts[node] = &audit.Starts{}
	}
	for _, node := range options.ControlPlanes {
		o.running.Go(func() { o.followAudit(ctx, node) })
	}
	if o.Guest == nil {
		o.running.Go(func() { every(ctx, canaryInterval, func() { o.plant(ctx) }) })
	}
	o.running.Go(func() { every(ctx, o.interval(), func() { o.watchPods(ctx) }) })
	return o, nil
}

// Stop ends the background work. What was gathered can still be saved.
func (o *Observer) Stop() {
	o.stop()
	o.running.Wait()
}

// every pauses between the calls, not between their starts, so that a slow cluster is asked less.
func every(ctx context.Context, pause time.Duration, do func()) {
	for ctx.Err() == nil {
		do()
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

const observeTimeout = 2 * time.Minute

// Observe gives the cluster as it is now, and what has happened since the last call.
// state is taken as the present: it is the one that a wait ended on.
func (o *Observer) Observe(ctx context.Context, state evidence.State) (*evidence.Observation, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, observeTimeout, fmt.Errorf("no answer in %s", observeTimeout))
	defer cancel()
	if o.Guest != nil {
		return o.observeAsGuest(ctx, state)
	}
	out := &evidence.Observation{State: state, Gaps: o.proveLive(ctx)}

	o.mu.Lock()
	denials := o.listDenials()
	o.denials.Reset()
	writers, uses := o.activity.Take()
	for _, pod := range writers {
		if workload := o.caller(evidence.Caller{UID: pod}).Workload; !slices.Contains(out.Writers, workload) {
			out.Writers = append(out.Writers, workload)
		}
	}
	for _, use := range uses {
		use.Caller = o.caller(use.Caller)
		out.APIUses = append(out.APIUses, use)
	}
	out.Lapses, o.lapses = o.listLapses(), nil
	watches := o.takeWatches(state)
	o.mu.Unlock()

	o.readLogs(ctx, state)
	denials = o.quoteLogs(denials)
	o.quoteLastWords(out)
	policy, err := ReadPolicy(ctx, o.patient)
	if err != nil {
		return nil, err
	}
	o.policy = policy
	out.Revoked, err = o.revoked(ctx, watches)
	if err := cmp.Or(err, o.review(ctx, denials, rbac.NewPolicy(policy)), o.learnSecrets(ctx)); err != nil {
		return nil, err
	}
	for _, d := range denials {
		out.Denials = append(out.Denials, d.Denial)
	}
	return out, nil
}

func (o *Observer) listDenials() []audit.Denial {
	denials := o.denials.List()
	for i := range denials {
		denials[i].Caller = o.caller(denials[i].Caller)
	}
	return denials
}

func (o *Observer) takeWatches(state evidence.State) []audit.Watch {
	exists := map[string]bool{}
	for _, pod := range state.Pods {
		exists[pod.UID] = true
	}
	watches := o.watches.Take(func(pod string) bool { return exists[pod] })
	for i := range watches {
		watches[i].Caller = o.caller(watches[i].Caller)
	}
	return watches
}

func (o *Observer) listLapses() []evidence.Lapse {
	lapses := slices.Clone(o.lapses)
	for i := range lapses {
		lapses[i].Pod = o.caller(lapses[i].Pod)
	}
	return lapses
}

// Glance is what has happened since the last observation, so far.
type Glance struct {
	Denials []audit.Denial
	Lapses  []evidence.Lapse
	// LastNew is when a client last did something for the first time, and Newest is what.
	LastNew time.Time
	Newest  string
	Leaders map[evidence.Ref]audit.Leader
	// Started holds, by pod UID, when each pod made its first call.
	Started map[string]time.Time
	// OnRemovedAPIs counts, by pod UID, the calls to APIs that are gone.
	OnRemovedAPIs   map[string]int
	APIServerStarts []evidence.Window
	// Silences are the times, in the whole run, when no API server answered.
	Silences []evidence.Window
}

// Glance takes nothing away from the next observation.
func (o *Observer) Glance() Glance {
	o.mu.Lock()
	defer o.mu.Unlock()
	g := Glance{
		Denials: o.listDenials(), Lapses: o.listLapses(), LastNew: o.activity.LastNew, Newest: o.activity.Newest,
		Leaders: maps.Clone(o.activity.Leaders), Started: maps.Clone(o.activity.Started), OnRemovedAPIs: o.activity.OnRemovedAPIs(),
		Silences: o.canaries.listSilences(),
	}
	for _, node := range o.ControlPlanes {
		g.APIServerStarts = append(g.APIServerStarts, o.starts[node].Windows...)
	}
	return g
}

// Complete adds to a run what belongs to no one step, and hides the secrets in all of it.
func (o *Observer) Complete(run *evidence.Run) {
	run.APIServerStarts = o.Glance().APIServerStarts
	o.mu.Lock()
	defer o.mu.Unlock()
	run.Readiness, run.Unseen = slices.Clone(o.readiness), slices.Clone(o.unseen)
	o.scrubber.Run(run)
	if o.policy != nil {
		run.Access = &evidence.Access{APIVersion: run.APIVersion, Policy: o.policy, Uses: o.uses.List()}
	}
}

// APIsRemoved notes the APIs that an upgrade to this minor version took away.
func (o *Observer) APIsRemoved(minor string, apis []schema.GroupVersionResource) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, api := range apis {
		o.activity.Removed[api] = minor
	}
}
