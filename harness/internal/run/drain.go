package run

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	cmdutil "k8s.io/kubectl/pkg/cmd/util"
	"k8s.io/kubectl/pkg/drain"

	"github.com/kube-rehearse/rehearse/harness/internal/check"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
)

const (
	// confirmFor is how long a block must look certain: the budget's status lags its pods.
	confirmFor = 3 * time.Second
	// afterDrain is the quiet that ends a trial drain. The same programs were just watched for all of settle.
	afterDrain = 2 * time.Second
)

// coreDNS lingers for 5 s to serve its last clients. A trial drain, whose outages are not timed, need not wait for that on every node.
var coreDNS = evidence.Ref{Kind: "Deployment", Namespace: metav1.NamespaceSystem, Name: "coredns"}

// trialDrain asks for each covered pod's eviction as a dry run, then drains each node in turn for real.
func (r *runner) trialDrain(ctx context.Context) (err error) {
	step := r.current()
	if err := r.dryRuns(ctx); err != nil {
		return err
	}
	if err := r.disrupt(0, func() error { return r.drainEachNode(ctx) }); err != nil {
		return err
	}
	step.Drained, err = r.observe(ctx, wait{quiet: min(afterDrain, r.stage().Settle)})
	return err
}

func (r *runner) dryRuns(ctx context.Context) error {
	step := r.current()
	r.judgedIll = map[evidence.Ref]bool{}
	r.giveUpOn(step.Settled.State)
	covered := map[string]bool{}
	var nodes []string
	for _, pod := range step.Settled.State.Pods {
		if covered[pod.UID] = len(pod.Budgets) > 0; covered[pod.UID] && pod.Node != "" {
			nodes = append(nodes, pod.Node)
		}
	}
	slices.Sort(nodes)
	pods, err := r.evictable(ctx, slices.Compact(nodes)...)
	if err != nil {
		return err
	}
	r.doing("step %d: asking for evictions, as dry runs", step.Index)
	return r.evict(ctx, slices.DeleteFunc(pods, func(p corev1.Pod) bool { return !covered[string(p.UID)] }), dryRun)
}

// giveUpOn spares the rest of the drain from waiting again for what is still ill after a whole wait.
func (r *runner) giveUpOn(state evidence.State) {
	for _, a := range check.Health(state) {
		r.judgedIll[a.Of] = true
	}
}

func (r *runner) drainEachNode(ctx context.Context) error {
	for _, node := range r.cluster.Nodes() {
		pods, err := r.evictable(ctx, node)
		if err != nil {
			return err
		}
		// Nothing would bring back a bare pod or a finished one, and later steps may need it.
		pods = slices.DeleteFunc(pods, func(p corev1.Pod) bool {
			return metav1.GetControllerOf(&p) == nil || p.Status.Phase == corev1.PodSucceeded || p.Status.Phase == corev1.PodFailed
		})
		if len(pods) == 0 {
			continue
		}
		if err := r.cordoned(ctx, node, func() error { return r.evict(ctx, pods, trial) }); err != nil {
			return err
		}
		state, _, err := r.await(ctx, wait{})
		if err != nil {
			return err
		}
		r.giveUpOn(state)
	}
	return nil
}

func (r *runner) drainer(ctx context.Context) *drain.Helper {
	return &drain.Helper{
		Ctx: ctx, Client: r.client, Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true,
		GracePeriodSeconds: -1, Out: io.Discard, ErrOut: io.Discard,
	}
}

// evictable lists the pods that kubectl drain would evict.
func (r *runner) evictable(ctx context.Context, nodes ...string) ([]corev1.Pod, error) {
	var pods []corev1.Pod
	for _, node := range nodes {
		if err := r.persist(ctx, "listing the pods of "+node, func(ctx context.Context) error {
			found, errs := r.drainer(ctx).GetPodsForDeletion(node)
			if errs == nil {
				pods = append(pods, found.Pods()...)
			}
			return errors.Join(errs...)
		}); err != nil {
			return nil, err
		}
	}
	return pods, nil
}

// persist repeats a call of the harness's own that is safe to repeat, for an API server that restarts under it.
func (r *runner) persist(ctx context.Context, what string, call func(context.Context) error) error {
	ctx, cancel := r.within(ctx)
	defer cancel()
	for {
		err := call(ctx)
		if err == nil {
			return nil
		}
		if _, stop := r.next(ctx); stop != nil {
			return fmt.Errorf("%s: %w", what, err)
		}
	}
}

// cordoned does something with a node cordoned, and uncordons it whatever happens.
func (r *runner) cordoned(ctx context.Context, name string, do func() error) error {
	set := func(cordon bool) error {
		return r.persist(ctx, "cordoning or uncordoning "+name, func(ctx context.Context) error {
			node, err := r.client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			return drain.RunCordonOrUncordon(r.drainer(ctx), node, cordon)
		})
	}
	if err := set(true); err != nil {
		return err
	}
	return errors.Join(do(), set(false))
}

type drainMode int

const (
	dryRun drainMode = iota
	trial
	roll
)

// eviction is one pod on its way out.
type eviction struct {
	pod      corev1.Pod
	accepted bool
	// block is the last refusal, and certainSince is when refusals began to look final.
	block        evidence.Block
	certainSince time.Time
}

// evict asks until each pod has gone or is certainly blocked, and records the blocks.
// kubectl's own loop would retry to its timeout, and keep the reason to itself.
func (r *runner) evict(outer context.Context, pods []corev1.Pod, mode drainMode) error {
	ctx, cancel := r.within(outer)
	defer cancel()
	left := map[string]*eviction{}
	for _, pod := range pods {
		left[string(pod.UID)] = &eviction{pod: pod}
	}
	var state evidence.State
	for len(left) > 0 && (mode != roll || r.current().Blocks == nil) {
		next, err := r.next(ctx)
		if err != nil && (outer.Err() != nil || time.Since(state.At) > staleAfter) {
			return err
		} else if err != nil {
			break
		}
		state = next
		r.track(ctx, state, r.observer.Glance())
		still, census := map[string]*eviction{}, check.NewCensus(state)
		for _, pod := range state.Pods {
			if e := left[pod.UID]; e != nil && !r.advance(ctx, e, pod, census, mode) {
				still[pod.UID] = e
				r.doing("step %d: evicting %s from %s", r.current().Index, pod.Ref(), pod.Node)
			}
		}
		if left = still; r.mayNotEvict != nil {
			return r.mayNotEvict
		}
	}
	if ctx.Err() != nil {
		for _, uid := range slices.Sorted(maps.Keys(left)) {
			e := left[uid]
			e.block.Message += evidence.Quoted(" (" + context.Cause(ctx).Error() + ")")
			r.block(e.block, mode)
		}
	}
	return nil
}

// advance makes one attempt, and tells whether the pod needs no more.
func (r *runner) advance(ctx context.Context, e *eviction, pod evidence.Pod, census *check.Census, mode drainMode) bool {
	if e.accepted {
		return false
	}
	drainer := r.drainer(ctx)
	if mode == dryRun {
		drainer.DryRunStrategy = cmdutil.DryRunServer
	} else if mode == trial && pod.Workload == coreDNS {
		drainer.GracePeriodSeconds = 1
	}
	err := drainer.EvictPod(e.pod, policyv1.SchemeGroupVersion)
	if err == nil || apierrors.IsNotFound(err) {
		e.accepted = true
		e.block = evidence.Block{At: census.At, Node: pod.Node, Pod: pod.Ref(), Workloads: []evidence.Ref{pod.Workload}, Cause: check.WillNotTerminate, Message: "it is still terminating"}
		return mode == dryRun
	}
	if rbac.ParseRefusals(err.Error()) != nil && r.cluster == nil { // our own want of a permission says nothing of a budget
		r.mayNotEvict = fmt.Errorf("asking for an eviction, as a dry run: %w", err)
		return true
	}
	if ctx.Err() != nil && e.block.Cause != "" {
		return false
	}
	block, certain := census.Diagnose(pod, r.stalls.stuck)
	block.Message = evidence.Quoted(refusal(err))
	_, answered := errors.AsType[*apierrors.StatusError](err)
	byAdmission := apierrors.IsForbidden(err) && block.Budgets == nil || apierrors.IsBadRequest(err) || apierrors.IsInvalid(err)
	if certain = answered && (certain || byAdmission); !certain || block.Cause != e.block.Cause {
		e.certainSince = census.At
	}
	e.block = block
	known := slices.ContainsFunc(r.current().Blocks, func(b evidence.Block) bool { return b.Cause == block.Cause && slices.Equal(b.Budgets, block.Budgets) })
	if certain && (known || census.At.Sub(e.certainSince) >= confirmFor) {
		r.block(block, mode)
		return true
	}
	return false
}

// refusal includes the cause, which alone tells one refusal by a budget from another.
func refusal(err error) string {
	parts := []string{err.Error()}
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok && status.ErrStatus.Details != nil {
		for _, cause := range status.ErrStatus.Details.Causes {
			parts = append(parts, cause.Message)
		}
	}
	return strings.Join(parts, " ")
}

func (r *runner) block(b evidence.Block, mode drainMode) {
	step := r.current()
	if b.Roll = mode == roll; !slices.ContainsFunc(step.Blocks, func(old evidence.Block) bool { return old.Pod == b.Pod }) {
		step.Blocks = append(step.Blocks, b)
	}
}
