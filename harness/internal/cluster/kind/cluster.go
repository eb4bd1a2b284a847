package kind

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/imagecache"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
)

const pullTimeout = 15 * time.Minute

// Cluster is a kind cluster that this process owns.
type Cluster struct {
	*claim
	Spec kindspec.Spec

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
func New(ctx context.Context, engine Engine, stateDir, imageDir string, spec kindspec.Spec) (*Cluster, error) {
	archives := filepath.Join(imageDir, mountedDir)
	if err := os.MkdirAll(archives, 0o700); err != nil {
		return nil, err
	}
	claim, err := newClaim(ctx, engine, stateDir)
	if err != nil {
		return nil, err
	}
	c := &Cluster{
		claim: claim, Spec: spec, archives: archives, askEngine: engine.output, loaded: map[string]string{},
		pulls: newPulls(),
	}
	c.cache = imagecache.Open(imagecache.Options{
		Dir: filepath.Join(imageDir, pulledDir), Podman: engine == "podman", Local: c.engineImage,
	})
	return c, nil
}

// Nodes lists the control planes, then the workers.
func (c *Cluster) Nodes() []string { return slices.Concat(c.controlPlanes, c.workers) }

// ControlPlanes lists the control planes' node names, in order.
func (c *Cluster) ControlPlanes() []string { return slices.Clone(c.controlPlanes) }

// RESTConfig reaches the API server as User, after Create. See Patient for calls that must outlast a restart.
func (c *Cluster) RESTConfig() *rest.Config { return c.config }
