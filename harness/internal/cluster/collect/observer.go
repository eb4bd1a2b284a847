// Package collect reads a cluster, and turns what it sees into evidence. It judges nothing.
// Each collector is a small type with a client and its own lock. Observer and ExternalObserver put them together.
package collect

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Clients reach one cluster.
type Clients struct {
	Config *rest.Config
	// Quick fails at once when the API server is down. Patient waits for it.
	Quick, Patient kubernetes.Interface
	// Dynamic is patient too.
	Dynamic dynamic.Interface
}

// Connect makes no call yet. Patient's calls all fail once life has ended.
func Connect(life context.Context, config *rest.Config) (Clients, error) {
	quick, err := kind.NewClient(config)
	if err != nil {
		return Clients{}, err
	}
	patient, err := kind.NewClient(kind.Patient(life, config))
	if err != nil {
		return Clients{}, err
	}
	untyped, err := dynamic.NewForConfig(kind.Patient(life, config))
	return Clients{config, quick, patient, untyped}, err
}

// Peek is what has happened since the last observation, so far.
type Peek struct {
	Denials     []audit.Denial
	Disruptions []evidence.PodDisruption
	// LastNew is when a client last did something for the first time, and Newest is what.
	LastNew time.Time
	Newest  string
	Leaders map[evidence.Ref]audit.Leader
	// FirstCalls holds, by pod UID, when each pod made its first call.
	FirstCalls map[string]time.Time
	// OnRemovedAPIs counts, by pod UID, the calls to APIs that are gone.
	OnRemovedAPIs map[string]int
	// APIServerStarts and Silences are of the whole run.
	APIServerStarts, Silences []evidence.Window
}

// podCollectors are those that any cluster gets.
type podCollectors struct {
	pods *podWatch
	logs *podLogs
	// podChanged is told of each new version of a pod. It may be nil.
	podChanged func(context.Context, *corev1.Pod)
	stop       context.CancelFunc
	running    sync.WaitGroup
}

// start gives the context of the background work. Evidence is still gathered after an interrupt, so only Stop ends it.
func (c *podCollectors) start(ctx context.Context, client kubernetes.Interface, pause, since time.Duration) context.Context {
	ctx, c.stop = context.WithCancel(context.WithoutCancel(ctx))
	c.logs = newPodLogs(client, since)
	c.pods = newPodWatch(client, func(ctx context.Context, pod *corev1.Pod) {
		c.logs.notePod(ctx, pod)
		if c.podChanged != nil {
			c.podChanged(ctx, pod)
		}
	})
	c.running.Go(func() { wait.UntilWithContext(ctx, c.pods.watch, pause) })
	return ctx
}

// Stop ends the background work. What was gathered can still be saved.
func (c *podCollectors) Stop() {
	c.stop()
	c.running.Wait()
	c.logs.reading.Wait()
}

func (c *podCollectors) addWorkloads(denials []audit.Denial) []audit.Denial {
	for i := range denials {
		denials[i].Caller = c.pods.caller(denials[i].Caller)
	}
	return denials
}

func (c *podCollectors) addWorkloadsTo(calls *evidence.Calls) *evidence.Calls {
	for i := range calls.Failing {
		calls.Failing[i].Caller = c.pods.caller(calls.Failing[i].Caller)
	}
	for i := range calls.Reads {
		calls.Reads[i].Caller = c.pods.caller(calls.Reads[i].Caller)
	}
	for i := range calls.Writes {
		calls.Writes[i].Caller = c.pods.caller(calls.Writes[i].Caller)
	}
	return calls
}

// Nodes are those of a cluster of our own.
type Nodes interface {
	CPUReader
	AuditSource
	WorkNodes
}

// Options say what to observe in a cluster of our own.
type Options struct {
	Clients
	Nodes Nodes
	// Declared gives the scenario's objects.
	Declared     func() []source.Declared
	Availability []evidence.Availability
}

// Observer gathers the evidence of a cluster of our own.
type Observer struct {
	podCollectors
	Audit     *AuditLog
	cpu       CPUReader
	clients   Clients
	policy    []rbac.Object
	inventory *InventoryReader
	requests  *Requests
	work      *workReader
	// startRequests waits for the first inventory, since nothing answers while a stack is coming up.
	startRequests func()
}

// Start begins to observe. Stop must follow.
func Start(ctx context.Context, options Options) (*Observer, error) {
	log, err := newAuditLog(options.Config, options.Nodes)
	if err != nil {
		return nil, err
	}
	o := &Observer{
		Audit: log, cpu: options.Nodes, clients: options.Clients,
		inventory: &InventoryReader{Clients: options.Clients, Declared: options.Declared, Prober: options.Nodes},
		requests:  NewRequests(options.Quick, options.Nodes, options.Nodes.ControlPlanes()[0], options.Availability),
		work:      newWorkReader(options.Clients, options.Nodes),
	}
	o.podChanged = o.work.shared.notePod
	ctx = o.start(ctx, options.Quick, timing.Sample, 0)
	o.running.Go(func() { log.run(ctx) })
	o.startRequests = sync.OnceFunc(func() { o.running.Go(func() { o.requests.Run(ctx) }) })
	return o, nil
}

// Inventory takes nothing away from the next observation.
func (o *Observer) Inventory(ctx context.Context, state evidence.State) (*evidence.Inventory, error) {
	o.startRequests()
	inventory, err := o.inventory.Read(ctx, state)
	if err != nil {
		return nil, err
	}
	inventory.Calls, inventory.Requests = o.addWorkloadsTo(o.Audit.callsOf(state)), o.requests.Logs(false)
	inventory.Work, err = o.work.read(ctx, o.inventory.latest, inventory.Calls.Reads)
	return inventory, err
}

// BeforeStep has the nodes record which files the next step's pods read.
func (o *Observer) BeforeStep(ctx context.Context) error { return o.work.volumes.recordNextReads(ctx) }

// Keep ends the stretch that an inventory covers. Later ones are compared with it.
func (o *Observer) Keep(inventory *evidence.Inventory) {
	o.inventory.Keep(inventory)
	o.work.keep(inventory.Work)
	inventory.Requests = o.requests.Logs(true)
}

// Rejudging says that nothing has been applied since the last observation.
func (o *Observer) Rejudging() { o.inventory.Rejudging() }

// Peek takes nothing away from the next observation.
func (o *Observer) Peek() Peek {
	p := o.Audit.peek()
	p.Denials, p.Disruptions = o.addWorkloads(p.Denials), o.pods.disruptionsSoFar(false)
	return p
}

// Observe gives what has happened since the last call. state is taken as the present.
func (o *Observer) Observe(ctx context.Context, state evidence.State) (*evidence.Observation, error) {
	seen := &evidence.Observation{State: state, Gaps: o.Audit.gaps(ctx)}
	var measuring sync.WaitGroup
	measuring.Go(func() { seen.CPUWaits = cpuWaits(ctx, o.cpu, state.Nodes) })
	defer measuring.Wait()
	taken := o.Audit.take(state)
	seen.Disruptions = o.pods.disruptionsSoFar(true)
	for _, pod := range taken.writers {
		seen.Writers = append(seen.Writers, o.pods.caller(evidence.Caller{UID: pod}).Workload)
	}
	for _, use := range taken.apiUses {
		use.Caller = o.pods.caller(use.Caller)
		seen.APIUses = append(seen.APIUses, use)
	}
	taken.watches = slices.DeleteFunc(taken.watches, func(w audit.Watch) bool { return evidence.IsOfCopy(w.Caller.Name) })
	for i, w := range taken.watches {
		taken.watches[i].Caller = o.pods.caller(w.Caller)
	}

	o.logs.readRunning(ctx, state)
	o.logs.quoteDenials(o.addWorkloads(taken.denials))
	o.logs.explainExits(ctx, seen)
	seen.Logs = o.logs.errorLines(state, true)
	taken.denials = append(taken.denials, o.addWorkloads(o.logs.takeDenials(o.unaudited))...)

	client := o.clients.Patient
	if err := reviewDenials(ctx, client, taken.denials); err != nil {
		return nil, err
	}
	for _, d := range taken.denials {
		seen.Denials = append(seen.Denials, d.Denial)
	}
	policy, err := ReadPolicy(ctx, client)
	if err != nil {
		return nil, err
	}
	seen.TakenAway = takenAway(o.policy, policy, o.Audit.allowedCalls, state)
	o.policy, seen.Policy = policy, policyAbout(seen.Denials, policy)
	seen.Revoked, err = reviewWatches(ctx, client, taken.watches)
	if err != nil {
		return nil, err
	}
	return seen, learnSecrets(ctx, client)
}

// unaudited reports whether a kubelet or a metrics proxy did the refusing, which the audit log does not show.
func (o *Observer) unaudited(r rbac.Refusal) bool {
	byKubelet := r.Resource == "nodes" && r.Subresource != "" && r.Subresource != "status"
	return r.Class == rbac.Authorizer && (byKubelet || r.NonResourceURL != "") && !o.Audit.everDenied(r.Call)
}

// Policy is the cluster's RBAC at the last observation.
func (o *Observer) Policy() []rbac.Object { return o.policy }

// Complete adds to a run what belongs to no one step.
func (o *Observer) Complete(run *evidence.Run) {
	peek := o.Audit.peek()
	run.APIServerStarts, run.Silences, run.Readiness = peek.APIServerStarts, peek.Silences, o.pods.readiness()
	if o.policy != nil {
		run.Access = &evidence.Access{APIVersion: run.APIVersion, Policy: o.policy, Uses: o.Audit.allowedCalls()}
	}
}

// Files gives the audit log's denials, the logs of troubled and replaced pods, and the Events. They are not scrubbed yet.
// If the Secrets cannot be read, it gives only the denials, and the reason.
func (o *Observer) Files(ctx context.Context) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	files, denials := o.logs.files(), o.Audit.denialLines()
	events, err := listInPages(ctx, o.clients.Quick.CoreV1().Events("").List, everything)
	if err == nil {
		files["events.txt"] = formatEvents(events.Items)
	}
	// Last, so that it has every Secret that the files can hold.
	err = learnSecrets(ctx, o.clients.Quick)
	if err != nil {
		clear(files)
	}
	files["audit.jsonl"] = denials
	return files, err
}
