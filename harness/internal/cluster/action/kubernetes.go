package action

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// upgradeKubernetes goes one minor at a time: the control planes, then each node. The step's
// components move between the two in the last hop, as in Kubespray, so that the nodes roll under the new ones.
func upgradeKubernetes(ctx context.Context, e *Env) error {
	e.Step.Upgrade = &evidence.Upgrade{Changed: map[string]int{}}
	before, err := e.installedUIDs(ctx)
	if err != nil {
		return err
	}
	for i := range e.Stage.Hops {
		if err := e.hop(ctx, i); err != nil {
			return err
		}
	}
	after, err := e.installedUIDs(ctx)
	if err != nil {
		return err
	}
	e.Step.Upgrade.UIDsBefore, e.Step.Upgrade.UIDsAfter = before, after
	return e.readAPIServerVersions(ctx)
}

func (e *Env) hop(ctx context.Context, i int) error {
	image := e.Stage.Hops[i]
	e.Doing("staging Kubernetes %s", image.Version)
	to, err := e.Staging.releases[image]()
	if err != nil {
		return err
	}
	e.Step.Upgrade.Kubernetes = to.Version
	if i > 0 {
		if _, _, err := e.Wait(ctx, settle.Goal{Quiet: timing.BeforeKubeadm}); err != nil {
			return err
		}
	}
	if err := e.upgradeControlPlanes(ctx, image, to); err != nil {
		return err
	}
	if i == len(e.Stage.Hops)-1 {
		if err := e.installComponents(ctx); err != nil {
			return err
		}
	}
	return e.rollNodes(ctx, to)
}

func (e *Env) upgradeControlPlanes(ctx context.Context, image kindspec.NodeImage, to kind.Staged) error {
	served, err := e.builtInAPIs(ctx)
	if err != nil {
		return err
	}
	// On a worker kubeadm only writes the kubelet's configuration. It runs now, because the
	// new kubelet of a control plane may restart the API server that kubeadm would need.
	for _, node := range e.Cluster.Nodes() {
		if err := e.kubeadm(ctx, node, to); err != nil {
			return err
		}
	}
	e.Done("the control plane runs %s", to.Version)
	still, err := e.builtInAPIs(ctx)
	if err != nil {
		return err
	}
	e.Audit.MarkRemoved(fmt.Sprintf("1.%d", image.Version.Minor), served.Difference(still).UnsortedList())
	return nil
}

func (e *Env) kubeadm(ctx context.Context, node string, to kind.Staged) error {
	what := fmt.Sprintf("kubeadm upgrade to %s on %s", to.Version, node)
	e.Doing("%s", what)
	defer e.operate(evidence.KubeadmUpgrade, node)()
	limit := max(timing.Kubeadm, e.Timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("timed out after %s", limit))
	defer cancel()
	return nodeError(what, e.Cluster.Kubeadm(ctx, node, to, e.Outputs.of(e.Step.Index, "kubeadm")))
}

// nodeError makes a failure of the step only of a command that ran. The engine's own errors are no regression.
func nodeError(what string, err error) error {
	if err == nil {
		return nil
	}
	if _, ran := errors.AsType[*kind.CommandError](err); ran {
		return kubernetesFailure("%s\n%w", what, err)
	}
	return fmt.Errorf("the container engine failed during %s: %w", what, err)
}

func kubernetesFailure(format string, args ...any) error {
	return &Failure{Err: fmt.Errorf(format, args...), Component: "kubernetes"}
}

// operate records that something is being done to a node, until its result is called.
func (e *Env) operate(kind evidence.OperationKind, node string) (end func()) {
	i := len(e.Run.Operations)
	e.Run.Operations = append(e.Run.Operations, evidence.Operation{
		Window: evidence.Window{From: time.Now()}, Kind: kind,
		Node: node, ControlPlane: slices.Contains(e.Cluster.ControlPlanes(), node),
	})
	return func() { e.Run.Operations[i].To = time.Now() }
}

func (e *Env) builtInAPIs(ctx context.Context) (sets.Set[schema.GroupVersionResource], error) {
	apis := sets.New[schema.GroupVersionResource]()
	return apis, e.Retry(ctx, "discovering the APIs", func(context.Context) error {
		_, lists, err := e.Patient.Discovery().ServerGroupsAndResources()
		for _, list := range lists {
			gv, _ := schema.ParseGroupVersion(list.GroupVersion) // the server wrote it
			for _, resource := range list.APIResources {
				if scheme.Scheme.IsGroupRegistered(gv.Group) {
					apis.Insert(gv.WithResource(resource.Name))
				}
			}
		}
		if discovery.IsGroupDiscoveryFailedError(err) {
			return nil // an aggregated API is down, which is the health check's business
		}
		return err
	})
}

func (e *Env) rollNodes(ctx context.Context, to kind.Staged) error {
	for _, node := range e.Cluster.Nodes() {
		// Ill health does not stop the roll, any more than a distribution's; only a refused eviction does.
		if _, _, err := e.Wait(ctx, settle.Goal{}); err != nil {
			return err
		}
		if err := e.Drainer().WhileCordoned(ctx, node, func() error { return e.rollNode(ctx, node, to) }); err != nil {
			return err
		}
		e.Done("%s runs kubelet %s", node, to.Version)
	}
	return nil
}

func (e *Env) rollNode(ctx context.Context, node string, to kind.Staged) error {
	emptied, err := e.Drainer().Roll(ctx, node)
	if err != nil {
		return err
	}
	if !emptied {
		return kubernetesFailure("the node roll stopped at %s", node)
	}
	e.Doing("restarting the kubelet of %s as %s", node, to.Version)
	defer e.operate(evidence.KubeletRestart, node)()
	ctx, cancel := e.WithTimeout(ctx)
	defer cancel()
	if err := e.Cluster.Kubelet(ctx, node, to); err != nil {
		return nodeError("restarting the kubelet of "+node, err)
	}
	isBack := func(n evidence.Node) bool { return n.Name == node && n.Ready && n.Kubelet == to.Version }
	for {
		state, err := e.Sampler.Next(ctx)
		if err != nil {
			return kubernetesFailure("%s did not come back Ready with kubelet %s\n%w", node, to.Version, err)
		}
		if slices.ContainsFunc(state.Nodes, isBack) {
			return nil
		}
	}
}

// installedUIDs gives those of the components that the step leaves alone, to show that this is still the same cluster.
func (e *Env) installedUIDs(ctx context.Context) (uids map[string]string, err error) {
	moving := slices.Clone(e.Stage.Removed)
	for _, release := range e.Stage.Releases {
		moving = append(moving, release.Name)
	}
	err = e.Retry(ctx, "reading the installed objects", func(ctx context.Context) (err error) {
		uids, err = e.Installer.Identities(ctx, moving)
		return err
	})
	return uids, err
}

func (e *Env) readAPIServerVersions(ctx context.Context) error {
	versions := map[string]string{}
	e.Step.Upgrade.APIServers = versions
	for _, node := range e.Cluster.ControlPlanes() {
		err := e.Retry(ctx, "asking the version of the API server on "+node, func(ctx context.Context) (err error) {
			versions[node], err = e.Cluster.APIServerVersion(ctx, node)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
