package run

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

const (
	// kubeadmTimeout is the least that kubeadm gets: its own limit is 5 minutes for each static pod.
	kubeadmTimeout = 15 * time.Minute
	// restartAftermath covers the leaders that exit after an outage, and a new kubelet's restart of its containers.
	restartAftermath = 15 * time.Second
	// beforeKubeadm is the health that must last before kubeadm runs again, since it retries little.
	beforeKubeadm = 5 * time.Second
)

// stageReleases copies the later Kubernetes releases onto the nodes while the first steps run.
func (r *runner) stageReleases(ctx context.Context) {
	images := r.plan.NodeImages()[1:]
	r.staged = map[cluster.NodeImage]func() (cluster.Staged, error){}
	for _, image := range images {
		r.staged[image] = sync.OnceValues(func() (cluster.Staged, error) { return r.cluster.Stage(ctx, image) })
	}
	r.staging.Go(func() {
		for _, image := range images {
			_, _ = r.staged[image]() // the step that needs it gets the error
		}
	})
}

// upgradeKubernetes goes one minor at a time: the control planes, then each node. The step's
// components move between the two in the last hop, as in Kubespray, so that the nodes roll under the new ones.
func (r *runner) upgradeKubernetes(ctx context.Context) error {
	step := r.current()
	stage := r.stage()
	moving := slices.Clone(stage.Removed)
	for _, release := range stage.Releases {
		moving = append(moving, release.Name)
	}
	before, err := r.identities(ctx, moving)
	if err != nil {
		return err
	}
	for i, hop := range stage.Hops {
		r.doing("step %d: staging Kubernetes %s", step.Index, hop.Version)
		to, err := r.staged[hop]()
		if err != nil {
			return err
		}
		step.Upgrade.Kubernetes = to.Version
		if i > 0 {
			if _, _, err := r.await(ctx, wait{quiet: beforeKubeadm}); err != nil {
				return err
			}
		}
		if err := r.upgradeControlPlanes(ctx, hop, to); err != nil {
			return err
		}
		if i == len(stage.Hops)-1 {
			if err := r.components(ctx); err != nil {
				return err
			}
		}
		if err := r.rollNodes(ctx, to); err != nil {
			return err
		}
	}
	return r.proveKubernetes(ctx, before, moving)
}

func (r *runner) upgradeControlPlanes(ctx context.Context, hop cluster.NodeImage, to cluster.Staged) error {
	served, err := r.builtInAPIs(ctx)
	if err != nil {
		return err
	}
	// On a worker kubeadm only writes the kubelet's configuration. It runs now, because the
	// new kubelet of a control plane may restart the API server that kubeadm would need.
	for _, node := range r.cluster.Nodes() {
		r.doing("step %d: kubeadm upgrade to %s on %s", r.current().Index, to.Version, node)
		if err := r.disrupt(restartAftermath, func() error {
			limit := max(kubeadmTimeout, r.stage().Timeout)
			ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("timed out after %s", limit))
			defer cancel()
			return r.cluster.Kubeadm(ctx, node, to, r.output("kubeadm"))
		}); err != nil {
			return actionError{error: fmt.Errorf("kubeadm upgrade to %s on %s\n%w", to.Version, node, err), component: "kubernetes"}
		}
	}
	r.done("step %d: the control plane runs %s", r.current().Index, to.Version)
	still, err := r.builtInAPIs(ctx)
	if err == nil {
		removed := slices.DeleteFunc(slices.Collect(maps.Keys(served)), func(api schema.GroupVersionResource) bool { return still[api] })
		r.observer.APIsRemoved(fmt.Sprintf("1.%d", hop.Version.Minor), removed)
	}
	return err
}

func (r *runner) builtInAPIs(ctx context.Context) (map[schema.GroupVersionResource]bool, error) {
	apis := map[schema.GroupVersionResource]bool{}
	return apis, r.persist(ctx, "discovering the APIs", func(context.Context) error {
		_, lists, err := r.client.Discovery().ServerGroupsAndResources()
		for _, list := range lists {
			gv, _ := schema.ParseGroupVersion(list.GroupVersion) // the server wrote it
			for _, resource := range list.APIResources {
				if scheme.Scheme.IsGroupRegistered(gv.Group) {
					apis[gv.WithResource(resource.Name)] = true
				}
			}
		}
		if discovery.IsGroupDiscoveryFailedError(err) {
			return nil // an aggregated API is down, which is the health check's business
		}
		return err
	})
}

func (r *runner) rollNodes(ctx context.Context, to cluster.Staged) error {
	for _, node := range r.cluster.Nodes() {
		// Ill health does not stop the roll, any more than a distribution's; only a refused eviction does.
		if _, _, err := r.await(ctx, wait{}); err != nil {
			return err
		}
		if err := r.disrupt(restartAftermath, func() error {
			return r.cordoned(ctx, node, func() error { return r.rollNode(ctx, node, to) })
		}); err != nil {
			return err
		}
		r.done("step %d: %s runs kubelet %s", r.current().Index, node, to.Version)
	}
	return nil
}

func (r *runner) rollNode(ctx context.Context, node string, to cluster.Staged) error {
	pods, err := r.evictable(ctx, node)
	if err == nil {
		err = r.evict(ctx, pods, roll)
	}
	if err != nil {
		return err
	}
	failed := func(format string, args ...any) error {
		return actionError{error: fmt.Errorf(format, args...), component: "kubernetes"}
	}
	if r.current().Blocks != nil {
		return failed("the node roll stopped at %s", node)
	}
	ctx, cancel := r.within(ctx)
	defer cancel()
	r.doing("step %d: restarting the kubelet of %s as %s", r.current().Index, node, to.Version)
	if err := r.cluster.Kubelet(ctx, node, to); err != nil {
		return failed("restarting the kubelet of %s\n%w", node, err)
	}
	for {
		state, err := r.next(ctx)
		if err != nil {
			return failed("%s did not come back Ready with kubelet %s\n%w", node, to.Version, err)
		}
		if slices.ContainsFunc(state.Nodes, func(n evidence.Node) bool { return n.Name == node && n.Ready && n.Kubelet == to.Version }) {
			return nil
		}
	}
}

func (r *runner) identities(ctx context.Context, except []string) (uids map[string]types.UID, err error) {
	err = r.persist(ctx, "reading the installed objects", func(ctx context.Context) (err error) {
		uids, err = r.installer.Identities(ctx, except)
		return err
	})
	return uids, err
}

// proveKubernetes gathers what shows that this is the same cluster, upgraded.
func (r *runner) proveKubernetes(ctx context.Context, before map[string]types.UID, moving []string) error {
	proof := r.current().Upgrade
	after, err := r.identities(ctx, moving)
	if err != nil {
		return err
	}
	for _, object := range slices.Sorted(maps.Keys(before)) {
		if after[object] != before[object] {
			proof.Lost = append(proof.Lost, object)
		}
	}
	proof.APIServers = map[string]string{}
	for _, node := range r.cluster.ControlPlanes() {
		if err := r.persist(ctx, "asking the version of the API server on "+node, func(ctx context.Context) (err error) {
			proof.APIServers[node], err = r.cluster.APIServerVersion(ctx, node)
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}
