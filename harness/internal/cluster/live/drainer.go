package live

import (
	"context"
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/drain"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// Drainer makes a step's drains, and records them in it.
type Drainer struct {
	*Monitor
	// Declared reports the budgets that the scenario applied, as against an operator.
	Declared func(evidence.Ref) bool
}

// DryRun asks for the eviction of each pod that a budget covers, as a dry run. It gives the UIDs of those refused.
func (d Drainer) DryRun(ctx context.Context) (refused map[string]bool, err error) {
	state := d.Step.Settled.State
	d.tracker.GiveUp(state)
	nodes := map[string]bool{}
	for _, pod := range state.Pods {
		if len(pod.Budgets) > 0 && pod.Node != "" {
			nodes[pod.Node] = true
		}
	}
	pods, err := d.evictable(ctx, state, slices.Sorted(maps.Keys(nodes))...)
	if err != nil {
		return nil, err
	}
	record := evidence.Drain{Kind: evidence.DryRun}
	for _, pod := range pods {
		if len(pod.Budgets) > 0 {
			record.Evictions = append(record.Evictions, evidence.Eviction{Pod: pod.Caller, DryRun: true})
		}
	}
	left, err := d.evict(ctx, record)
	refused = map[string]bool{}
	for _, pod := range left {
		refused[pod.UID] = true
	}
	return refused, err
}

// CordonEach takes each node in turn. It evicts the pods that moves selects, and asks again, as dry runs,
// for the others that were refused. A node with neither is left alone. It reports whether it cordoned any.
func (d Drainer) CordonEach(
	ctx context.Context, moves func(evidence.Pod) bool, refused map[string]bool,
) (cordoned bool, err error) {
	// Only the pods of the settled step, so that each is replaced once.
	state := d.Step.Settled.State
	for _, node := range state.Nodes {
		pods, err := d.evictable(ctx, state, node.Name)
		if err != nil {
			return cordoned, err
		}
		record := evidence.Drain{Kind: evidence.Cordon, Node: node.Name}
		for _, pod := range pods {
			if moves(pod) {
				record.Kind = evidence.Trial
			}
			if moves(pod) || refused[pod.UID] {
				record.Evictions = append(record.Evictions, evidence.Eviction{Pod: pod.Caller, DryRun: !moves(pod)})
			}
		}
		if record.Evictions == nil {
			continue
		}
		cordoned = true
		if err := d.trial(ctx, node, record); err != nil {
			return cordoned, err
		}
	}
	return cordoned, nil
}

func (d Drainer) trial(ctx context.Context, node evidence.Node, record evidence.Drain) error {
	err := d.WhileCordoned(ctx, node.Name, func() error {
		_, err := d.evict(ctx, record)
		return err
	})
	if err != nil {
		return err
	}
	recovered, _, err := d.Wait(ctx, settle.Goal{})
	d.tracker.GiveUp(recovered)
	return err
}

// Roll evicts all that kubectl drain would from a node that is cordoned. It reports whether they all went.
func (d Drainer) Roll(ctx context.Context, node string) (emptied bool, err error) {
	state, _, err := d.Poll(ctx, func(context.Context, settle.Sample) (bool, error) { return true, nil })
	if err != nil {
		return false, err
	}
	pods, err := d.evictable(ctx, state, node)
	if err != nil {
		return false, err
	}
	record := evidence.Drain{Kind: evidence.Roll, Node: node}
	for _, pod := range pods {
		record.Evictions = append(record.Evictions, evidence.Eviction{Pod: pod.Caller})
	}
	left, err := d.evict(ctx, record)
	return left == nil, err
}

// evictable gives the pods of a state that are still on these nodes, and that kubectl drain would evict.
func (d Drainer) evictable(ctx context.Context, state evidence.State, nodes ...string) (pods []evidence.Pod, err error) {
	index := health.NewIndex(state)
	for _, node := range nodes {
		var uids []string
		err := d.Retry(ctx, "listing the pods of "+node, func(ctx context.Context) (err error) {
			uids, err = podsToDrain(ctx, d.Patient, node)
			return err
		})
		if err != nil {
			return nil, err
		}
		for _, uid := range uids {
			if pod := index.ByUID[uid]; pod != nil {
				pods = append(pods, *pod)
			}
		}
	}
	return pods, nil
}

// evict runs one drain to its end, and gives the pods that did not go.
func (d Drainer) evict(ctx context.Context, planned evidence.Drain) (left []evidence.Caller, err error) {
	if planned.Evictions == nil {
		return nil, nil
	}
	held, err := d.findPinned(ctx, &planned)
	if err != nil {
		return nil, err
	}
	options := drain.Options{Stuck: d.tracker.Stuck, Declared: d.Declared}
	for _, earlier := range d.Step.Drains {
		if earlier.Kind != evidence.DryRun {
			options.Earlier = append(options.Earlier, drain.Blocks(earlier)...)
		}
	}
	// It is in the step from the start, since its evictions excuse restarts while it runs.
	d.Step.Drains = append(d.Step.Drains, planned)
	record := &d.Step.Drains[len(d.Step.Drains)-1]
	machine := drain.New(record, options)
	_, timedOut, err := d.Poll(ctx, func(ctx context.Context, sample settle.Sample) (bool, error) {
		d.tracker.Update(sample)
		if err := d.returnStranded(ctx, record, held, sample.State); err != nil {
			return false, err
		}
		for _, e := range machine.Next(sample.State) {
			if err := d.ask(ctx, record.Kind, e); err != nil {
				return false, err
			}
		}
		if open := machine.Open(); open != nil {
			d.Doing("%s drain: evicting %s/%s", record.Kind, open[0].Workload.Namespace, open[0].Name)
		}
		return machine.Done(), nil
	})
	if timedOut {
		machine.TimeOut()
	}
	return machine.Open(), err
}
