package kind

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
	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	kindexec "sigs.k8s.io/kind/pkg/exec"
	kindlog "sigs.k8s.io/kind/pkg/log"

	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
)

const createTimeout = 15 * time.Minute

// Create starts the nodes and Kubernetes, after EnsureImage. The nodes may not be Ready yet.
// images are those that will be needed first. It tries to load the ones that the engine has.
func (c *Cluster) Create(ctx context.Context, images []string) error {
	config, err := c.kindConfig(ctx)
	if err != nil {
		return err
	}
	if err := c.readHostsDir(ctx, config); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, createTimeout, fmt.Errorf("kind had not finished after %s", createTimeout))
	defer cancel()
	if err := c.createAndLoad(ctx, config, images); err != nil {
		return fmt.Errorf("creating the cluster: %w", err)
	}
	if err := c.findNodes(ctx); err != nil {
		return err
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

// createAndLoad loads the images while kubeadm runs, which leaves a core idle for most of its time.
func (c *Cluster) createAndLoad(ctx context.Context, config *v1alpha4.Cluster, images []string) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	var loading sync.WaitGroup
	loadCtx, stopLoading := context.WithCancel(ctx)
	defer stopLoading()
	booted := make(chan struct{})
	markBooted := sync.OnceFunc(func() { close(booted) })
	loading.Go(func() {
		<-booted
		// kubeadm would wait for minutes for an API server that cannot start.
		if c.lacksAuditPolicy(loadCtx) {
			giveUp(errCacheUnseen)
		}
		if len(images) > 0 && c.findNodes(loadCtx) == nil {
			c.PreloadImages(loadCtx, images)
		}
	})
	err := c.createWithKind(ctx, config, beforeKubeadm{do: markBooted})
	if err != nil {
		stopLoading()
	}
	markBooted()
	loading.Wait()
	return err
}

func (c *Cluster) findNodes(ctx context.Context) error {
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
	return nil
}

// A lone scheduler has no rival, yet each new one would wait out the old one's lease. The controller manager
// keeps its election: without one it exits if the API server takes more than 10 s to start.
const loneScheduler = `{kind: ClusterConfiguration, scheduler: {extraArgs: {leader-elect: "false"}}}`

// A kubelet that could not post a new API server's mirror pod tries again at its next sync, and kubeadm waits for that pod.
const briskKubelet = `{kind: KubeletConfiguration, syncFrequency: 10s}`

// The controller manager makes an account and a token for each controller before it starts any.
// At its usual 20 calls a second, that keeps the workers from joining for several seconds.
// It also lifts a Ready node's taint only when it next looks at the nodes, which is usually every 5 s.
const briskControllers = `{kind: ClusterConfiguration, controllerManager: {extraArgs: {
  kube-api-qps: "200", kube-api-burst: "200", node-monitor-period: 1s}}}`

func (c *Cluster) kindConfig(ctx context.Context) (*v1alpha4.Cluster, error) {
	dir := filepath.Join(c.dir, "audit")
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	if err := os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(auditPolicy), 0o644); err != nil {
		return nil, err
	}
	config, err := c.Spec.WithAudit(dir)
	if err != nil {
		return nil, err
	}
	for i := range config.Nodes {
		node := &config.Nodes[i]
		node.ExtraMounts = append(node.ExtraMounts, v1alpha4.Mount{HostPath: c.archives, ContainerPath: archiveMount, Readonly: true})
	}
	config.KubeadmConfigPatches = slices.Insert(config.KubeadmConfigPatches, 0, briskKubelet, briskControllers)
	if len(config.Nodes)-c.Spec.Workers() == 1 {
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
func (c *Cluster) mustAllowCgroupV1(v kindspec.Version) bool { return c.cgroupV1 && v.Minor >= 31 }

// beforeKubeadm is a logger for kind, whose log is the only sign that the nodes have booted and have their configuration.
type beforeKubeadm struct {
	kindlog.NoopLogger
	kindlog.NoopInfoLogger
	do func()
}

func (l beforeKubeadm) V(kindlog.Level) kindlog.InfoLogger { return l }

func (l beforeKubeadm) Infof(format string, args ...any) {
	if strings.Contains(fmt.Sprintf(format, args...), "Starting control-plane") {
		l.do()
	}
}

func (c *Cluster) createWithKind(ctx context.Context, config *v1alpha4.Cluster, logger kindlog.Logger) error {
	done := make(chan error, 1)
	go func() {
		done <- c.engine.provider(logger).Create(c.name, kindcluster.CreateWithV1Alpha4Config(config),
			kindcluster.CreateWithKubeconfigPath(c.Kubeconfig()), kindcluster.CreateWithRetain(true))
	}()
	select {
	case err := <-done:
		return withOutput(err)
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
	if c.Spec.Workers() >= 2 {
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

// withOutput adds to an error of kind's what the engine's command printed.
func withOutput(err error) error {
	if run := kindexec.RunErrorForError(err); run != nil {
		return fmt.Errorf("%w\n%s", err, LastLines(string(run.Output), 12))
	}
	return err
}
