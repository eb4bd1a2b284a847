package cluster

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"
	kind "sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"

	"github.com/kube-rehearse/rehearse/harness/internal/imagecache"
)

const (
	createTimeout = 15 * time.Minute
	pullTimeout   = 15 * time.Minute
)

// Cluster is a kind cluster that this process owns.
type Cluster struct {
	*claim
	Spec Spec

	// controlPlanes and workers are node names, in order.
	controlPlanes, workers []string
	config                 *rest.Config
	archives               string
	cgroupV1               bool
	// askEngine is the engine's output method. Tests replace it, since a real process stops a fake clock.
	askEngine func(ctx context.Context, args ...string) (string, error)
	// started tells one run of each node's container from the next.
	started     []string
	startedLock sync.Mutex
	// loaded maps the images that are in the nodes to their IDs.
	loaded  map[string]string
	loading sync.Mutex
	probers map[string]*prober
	probing sync.Mutex
	cache   *imagecache.Cache
	// mirror is nil unless the nodes pull through the cache.
	mirror *mirror
	pulls  *pulls
}

// New claims a name, and creates nothing yet. Delete or Keep must follow.
func New(ctx context.Context, engine Engine, stateDir, archiveDir string, spec Spec) (*Cluster, error) {
	if err := os.MkdirAll(archiveDir, 0o700); err != nil {
		return nil, err
	}
	claim, err := newClaim(ctx, engine, stateDir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		claim: claim, Spec: spec, archives: archiveDir, askEngine: engine.output, loaded: map[string]string{},
		pulls: newPulls(),
	}
	c.cache = imagecache.Open(imagecache.Options{
		Dir: filepath.Join(archiveDir, pulledDir), Podman: engine == "podman", Local: c.engineImage,
	})
	return c, nil
}

// Nodes lists the control planes, then the workers.
func (c *Cluster) Nodes() []string { return slices.Concat(c.controlPlanes, c.workers) }

// ControlPlanes lists the control planes' node names, in order.
func (c *Cluster) ControlPlanes() []string { return slices.Clone(c.controlPlanes) }

// RESTConfig reaches the API server as User, after Create. See Patient for calls that must outlast a restart.
func (c *Cluster) RESTConfig() *rest.Config { return c.config }

// Create starts the nodes and Kubernetes, after EnsureImage. The nodes may not be Ready yet.
func (c *Cluster) Create(ctx context.Context) error {
	config, err := c.kindConfig(ctx)
	if err != nil {
		return err
	}
	if err := c.readHostsDir(ctx, config); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, createTimeout, fmt.Errorf("kind had not finished after %s", createTimeout))
	defer cancel()
	if err := c.createWithKind(ctx, config); err != nil {
		return fmt.Errorf("creating the cluster: %w", err)
	}
	for _, role := range []struct {
		name  v1alpha4.NodeRole
		nodes *[]string
	}{{v1alpha4.ControlPlaneRole, &c.controlPlanes}, {v1alpha4.WorkerRole, &c.workers}} {
		names, err := c.engine.quickly(ctx, "ps", "--all", "--format", "{{.Names}}",
			"--filter", "label="+kindLabel+"="+c.name, "--filter", "label=io.x-k8s.kind.role="+string(role.name))
		if err != nil {
			return err
		}
		*role.nodes = slices.Sorted(strings.FieldsSeq(names))
	}
	if _, err := c.AcceptNodes(ctx); err != nil {
		return err
	}
	// No pod may start before its node has the mirror.
	var mirrored sync.WaitGroup
	defer mirrored.Wait()
	if c.isCached(ctx) {
		mirrored.Go(func() { c.fallBack(c.startMirror(ctx)) })
	}
	if err := c.signIn(ctx); err != nil {
		return fmt.Errorf("making the harness's credentials: %w", err)
	}
	return c.openControlPlanes(ctx)
}

// A lone scheduler has no rival, yet each new one would wait out the old one's lease. The controller manager
// keeps its election: without one it exits if the API server takes more than 10 s to start.
const loneScheduler = `{kind: ClusterConfiguration, scheduler: {extraArgs: {leader-elect: "false"}}}`

// A kubelet that could not post a new API server's mirror pod tries again at its next sync, and kubeadm waits for that pod.
const briskKubelet = `{kind: KubeletConfiguration, syncFrequency: 10s}`

// The controller manager makes an account and a token for each controller before it starts any.
// At its usual 20 calls a second, that keeps the workers from joining for several seconds.
const briskControllers = `{kind: ClusterConfiguration, controllerManager: {extraArgs: {kube-api-qps: "200", kube-api-burst: "200"}}}`

func (c *Cluster) kindConfig(ctx context.Context) (*v1alpha4.Cluster, error) {
	dir := filepath.Join(c.dir, "audit")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(auditPolicy), 0o644); err != nil {
		return nil, err
	}
	config, err := c.Spec.withAudit(dir)
	if err != nil {
		return nil, err
	}
	for i := range config.Nodes {
		node := &config.Nodes[i]
		node.ExtraMounts = append(node.ExtraMounts, v1alpha4.Mount{HostPath: c.archives, ContainerPath: archiveMount, Readonly: true})
	}
	config.KubeadmConfigPatches = slices.Insert(config.KubeadmConfigPatches, 0, briskKubelet, briskControllers)
	if len(config.Nodes)-c.Spec.workers() == 1 {
		config.KubeadmConfigPatches = slices.Insert(config.KubeadmConfigPatches, 0, loneScheduler)
	}
	cgroups, err := c.engine.cgroupVersion(ctx)
	c.cgroupV1 = cgroups == "1"
	if c.mustAllowCgroupV1(c.Spec.Image.Version) {
		config.KubeadmConfigPatches = append(config.KubeadmConfigPatches, "{kind: KubeletConfiguration, failCgroupV1: false}")
	}
	return config, err
}

// From 1.35 the kubelet refuses cgroup v1 unless told; the setting exists from 1.31.
func (c *Cluster) mustAllowCgroupV1(v Version) bool { return c.cgroupV1 && v.Minor >= 31 }

func (c *Cluster) createWithKind(ctx context.Context, config *v1alpha4.Cluster) error {
	done := make(chan error, 1)
	go func() {
		done <- c.engine.provider().Create(c.name, kind.CreateWithV1Alpha4Config(config),
			kind.CreateWithKubeconfigPath(c.Kubeconfig()), kind.CreateWithRetain(true))
	}()
	select {
	case err := <-done:
		if run := kindexec.RunErrorForError(err); run != nil {
			return fmt.Errorf("%w\n%s", err, LastLines(string(run.Output), 12))
		}
		return err
	case <-ctx.Done():
	}
	// kind takes no context. It stops when its nodes vanish, and may still be starting some.
	stopping, cancel := context.WithTimeout(context.WithoutCancel(ctx), deleteTimeout)
	defer cancel()
	for again := time.Tick(time.Second); ; {
		_ = c.removeContainers(stopping) // Delete does it again, and reports
		select {
		case <-done:
			return context.Cause(ctx)
		case <-stopping.Done():
			return context.Cause(ctx)
		case <-again:
		}
	}
}

// signIn gives the harness a name of its own in system:masters. That group needs no RBAC, so an
// API server that has not yet loaded its roles does not refuse it.
func (c *Cluster) signIn(ctx context.Context) error {
	var issued bytes.Buffer
	if err := c.exec(ctx, c.controlPlanes[0], nil, &issued, "kubeadm", "kubeconfig", "user",
		"--config=/kind/kubeadm.conf", "--client-name="+User, "--org=system:masters"); err != nil {
		return err
	}
	admin, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig())
	if err != nil {
		return err
	}
	if c.config, err = clientcmd.RESTConfigFromKubeConfig(issued.Bytes()); err != nil {
		return err
	}
	c.config.Host, c.config.UserAgent, c.config.QPS = admin.Host, User, -1
	c.config.WarningHandler = rest.NoWarnings{}
	return nil
}

// openControlPlanes gives a drained pod somewhere to go when there are fewer than two workers.
func (c *Cluster) openControlPlanes(ctx context.Context) error {
	if c.Spec.workers() >= 2 {
		return nil
	}
	client, err := NewClient(Patient(ctx, c.config))
	if err != nil {
		return err
	}
	for _, name := range c.controlPlanes {
		if err := untaint(ctx, client, name); err != nil {
			return fmt.Errorf("making %s schedulable: %w", name, err)
		}
	}
	return nil
}
