// Package fakecluster stands in for a kind cluster in tests. It opens no socket and starts no process, so a whole
// run fits in a testing/synctest bubble. Make the cluster inside the bubble.
//
// It does not validate objects, call webhooks, run init containers or serve exec, and it has no static pods.
package fakecluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// RestartTime is how long an API server is down when Kubeadm or RestartNode restarts it.
const RestartTime = 5 * time.Second

// client-go paces the errors that it logs from a time that it took on the real clock.
// On a fake one, which starts in the year 2000, it would sleep for decades.
func init() { utilruntime.ErrorHandlers = nil }

// Cluster has the methods of kind.Cluster, and hooks that script it. All are safe for concurrent use.
type Cluster struct {
	t       testing.TB
	nodes   []*node
	stop    context.CancelFunc
	life    context.Context
	running sync.WaitGroup

	mu sync.Mutex
	// changed wakes the open streams.
	changed   *sync.Cond
	objects   map[schema.GroupKind]map[string]object
	history   []change
	applied   map[appliedKey][]byte
	policy    *rbac.Policy
	processes map[types.UID]*process
	serial    int
	// turn spreads requests over the API servers.
	turn int
	// auditLostUntil is set by DropAudit.
	auditLostUntil time.Time

	programs    map[string]Program
	interceptor func(Request) error
	onCall      func(ctx context.Context, method, argument string) error
	onProbe     func(kind.Probe) kind.ProbeResult
	calls       []string
	writes      []Write
	local       map[string]string
}

type node struct {
	name            string
	controlPlane    bool
	kubelet, server string
	dead, restarted bool
	readyAt         time.Time
	// serverDownUntil is zero while the API server runs.
	serverDownUntil time.Time
	// serverStops ends the watches that were open.
	serverStops int
	audit       []byte
	// auditEnds counts the ends of the audit stream, and auditErr is the reason for the last.
	auditEnds int
	auditErr  error
}

// New has the spec's nodes and version: by default control-plane and worker, at v1.31.0. Further nodes are
// control-plane2, worker2 and so on. The cluster stops when the test ends.
func New(t testing.TB, spec kindspec.Spec) *Cluster {
	c := &Cluster{
		t: t, objects: map[schema.GroupKind]map[string]object{}, applied: map[appliedKey][]byte{},
		processes: map[types.UID]*process{}, programs: map[string]Program{}, local: map[string]string{},
	}
	c.changed = sync.NewCond(&c.mu)
	c.life, c.stop = context.WithCancel(context.Background())
	t.Cleanup(c.shutDown)
	nodes := spec.Kind.Nodes
	if len(nodes) == 0 {
		nodes = []v1alpha4.Node{{Role: v1alpha4.ControlPlaneRole}, {Role: v1alpha4.WorkerRole}}
	}
	version, count := exactVersion(spec.Image), map[v1alpha4.NodeRole]int{}
	for _, n := range nodes {
		name := string(n.Role)
		count[n.Role]++
		if count[n.Role] > 1 {
			name += fmt.Sprint(count[n.Role])
		}
		c.nodes = append(c.nodes, &node{
			name: name, controlPlane: n.Role == v1alpha4.ControlPlaneRole, kubelet: version, server: version,
		})
	}
	slices.SortFunc(c.nodes, func(a, b *node) int { return cmp.Compare(a.name, b.name) })
	return c
}

func exactVersion(image kindspec.NodeImage) string {
	return fmt.Sprintf("v1.%d.%d", cmp.Or(image.Version.Minor, 31), max(image.Version.Patch, 0))
}

func (c *Cluster) shutDown() {
	c.stop()
	c.running.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.changed.Broadcast()
}

// Name is always the same.
func (c *Cluster) Name() string { return "rehearse-fake" }

// Engine names no real program.
func (c *Cluster) Engine() kind.Engine { return "fake-engine" }

// Kubeconfig names no real file.
func (c *Cluster) Kubeconfig() string { return "/nonexistent/kubeconfig" }

// RESTConfig reaches the in-memory API server as kind.User.
func (c *Cluster) RESTConfig() *rest.Config {
	return &rest.Config{
		Host: "http://fakecluster.invalid", Transport: transport{c}, QPS: -1,
		// An exec ignores Transport. It asks for its proxy first, so this keeps it from dialling.
		Proxy: func(*http.Request) (*url.URL, error) { return nil, errors.New("fakecluster does not serve exec") },
	}
}

// Nodes lists the control planes, then the workers.
func (c *Cluster) Nodes() (names []string) {
	for _, n := range c.nodes {
		names = append(names, n.name)
	}
	return names
}

// ControlPlanes lists the control planes.
func (c *Cluster) ControlPlanes() []string {
	return slices.DeleteFunc(c.Nodes(), func(name string) bool { return !c.node(name).controlPlane })
}

func (c *Cluster) node(name string) *node {
	i := slices.IndexFunc(c.nodes, func(n *node) bool { return n.name == name })
	if i < 0 {
		panic("fakecluster has no node " + name)
	}
	return c.nodes[i]
}

// EnsureImage gives an ID that is made from the image's name.
func (c *Cluster) EnsureImage(ctx context.Context, image kindspec.NodeImage) (string, error) {
	return imageID(image.Ref), c.called(ctx, "EnsureImage", image.Ref)
}

const startingObjects = `
{apiVersion: v1, kind: Namespace, metadata: {name: default}}
---
{apiVersion: v1, kind: Namespace, metadata: {name: kube-system}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: coredns, namespace: kube-system}
spec:
  replicas: 2
  selector: {matchLabels: {k8s-app: kube-dns}}
  template:
    metadata: {labels: {k8s-app: kube-dns}}
    spec: {containers: [{name: coredns, image: "coredns:1"}], tolerations: [{operator: Exists}]}`

// Create starts the API servers and the controllers. CoreDNS is not Ready yet.
func (c *Cluster) Create(ctx context.Context, _ []string) error {
	err := c.called(ctx, "Create", "")
	if err != nil {
		return err
	}
	c.mu.Lock()
	for _, n := range c.nodes {
		object := &corev1.Node{}
		object.Name = n.name
		object.Labels = map[string]string{corev1.LabelHostname: n.name, corev1.LabelOSStable: "linux"}
		if n.controlPlane {
			const role = "node-role.kubernetes.io/control-plane"
			object.Labels[role] = ""
			if len(c.nodes)-len(c.ControlPlanes()) >= 2 {
				object.Spec.Taints = []corev1.Taint{{Key: role, Effect: corev1.TaintEffectNoSchedule}}
			}
			c.startServer(n)
		}
		c.put(object)
	}
	c.mu.Unlock()
	c.Apply(startingObjects)
	c.reconcile()
	c.running.Go(func() {
		for sleep(c.life, tick) == nil {
			c.reconcile()
		}
	})
	// On a fake clock the API servers' first start would otherwise count as a restart in step 0.
	return sleep(ctx, time.Millisecond)
}

// Delete stops the cluster.
func (c *Cluster) Delete(ctx context.Context) error {
	c.shutDown()
	return c.called(context.WithoutCancel(ctx), "Delete", "")
}

// Keep leaves the cluster running until the test ends.
func (c *Cluster) Keep() error { return c.called(context.Background(), "Keep", "") }

// CheckNodes fails after KillNode, and after RestartNode until AcceptNodes.
func (c *Cluster) CheckNodes(ctx context.Context) error {
	restarted, err := c.inspect(ctx, "CheckNodes", false)
	if restarted != nil {
		return fmt.Errorf("the container of node %s has restarted", restarted[0])
	}
	return err
}

// AcceptNodes names the nodes that RestartNode has restarted since the last call.
func (c *Cluster) AcceptNodes(ctx context.Context) (restarted []string, err error) {
	return c.inspect(ctx, "AcceptNodes", true)
}

func (c *Cluster) inspect(ctx context.Context, method string, accept bool) (restarted []string, err error) {
	err = c.called(ctx, method, "")
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if i := slices.IndexFunc(c.nodes, func(n *node) bool { return n.dead }); i >= 0 {
		return nil, c.nodes[i].notRunning()
	}
	for _, n := range c.nodes {
		if n.restarted {
			restarted, n.restarted = append(restarted, n.name), !accept
		}
	}
	return restarted, nil
}

func (n *node) notRunning() error {
	return fmt.Errorf("the container of node %s is not running", n.name)
}

// LocalImages gives those of the images that AddLocalImage has added.
func (c *Cluster) LocalImages(_ context.Context, images []string) (map[string]string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	local := map[string]string{}
	for _, image := range images {
		if id := c.local[image]; id != "" {
			local[image] = id
		}
	}
	return local, nil
}

// PreloadImages does nothing, since a step loads what it lacks.
func (c *Cluster) PreloadImages(context.Context, []string) {}

// LoadImage only records the call.
func (c *Cluster) LoadImage(ctx context.Context, image, _ string) error {
	return c.called(ctx, "LoadImage", image)
}

// Stage gives the image's version, with patch 0 if it names none.
func (c *Cluster) Stage(ctx context.Context, image kindspec.NodeImage) (kind.Staged, error) {
	return kind.Staged{Version: exactVersion(image)}, c.called(ctx, "Stage", image.Ref)
}

// Kubeadm restarts a control plane's API server as the new version, which takes RestartTime.
func (c *Cluster) Kubeadm(ctx context.Context, name string, to kind.Staged, log io.Writer) error {
	err := c.onNode(ctx, "Kubeadm", name, func(n *node) {
		n.server = to.Version
		c.stopServer(n, RestartTime)
	})
	if err != nil {
		return err
	}
	if c.node(name).controlPlane {
		err = sleep(ctx, RestartTime+2*tick)
	}
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return &kind.CommandError{Node: name, Err: context.Cause(ctx)}
	}
	if err == nil && log != nil {
		_, err = fmt.Fprintf(log, "[upgrade] %s is at %s\n", name, to.Version)
	}
	return err
}

// Kubelet has the node report the new version.
func (c *Cluster) Kubelet(ctx context.Context, name string, to kind.Staged) error {
	return c.onNode(ctx, "Kubelet", name, func(n *node) { n.kubelet = to.Version })
}

// APIServerVersion gives the version of one control plane's API server.
func (c *Cluster) APIServerVersion(ctx context.Context, name string) (version string, err error) {
	err = c.onNode(ctx, "APIServerVersion", name, func(n *node) {
		if n.serving() {
			version = n.server
		}
	})
	if err == nil && version == "" {
		err = errRefused
	}
	return version, err
}

func (c *Cluster) onNode(ctx context.Context, method, name string, do func(*node)) error {
	err := c.called(ctx, method, name)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.node(name)
	if n.dead {
		return n.notRunning()
	}
	do(n)
	return nil
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
