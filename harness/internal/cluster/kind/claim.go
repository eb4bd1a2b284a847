package kind

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/gofrs/flock"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/wait"
	kindlog "sigs.k8s.io/kind/pkg/log"

	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

const (
	kindLabel     = "io.x-k8s.kind.cluster"
	helperLabel   = "rehearse.helper-of"
	deleteTimeout = 2 * time.Minute
)

// claim is the record that a cluster is ours: a folder, locked while its run lives.
// A name proves nothing, since anyone may call a cluster rehearse-something.
type claim struct {
	name   string
	dir    string
	engine Engine
	lock   *flock.Flock
}

// claimName matches the folders that newClaim makes.
var claimName = regexp.MustCompile(`^rehearse-[a-z0-9]{8}$`)

func openClaim(engine Engine, dir string) *claim {
	return &claim{name: filepath.Base(dir), dir: dir, engine: engine, lock: flock.New(filepath.Join(dir, "lock"))}
}

func newClaim(ctx context.Context, engine Engine, stateDir string) (*claim, error) {
	identity, err := engine.identity(ctx)
	if err != nil {
		return nil, err
	}
	c := openClaim(engine, filepath.Join(stateDir, "rehearse-"+rand.String(8)))
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, err
	}
	if err := c.lock.Lock(); err != nil {
		return nil, err
	}
	return c, os.WriteFile(filepath.Join(c.dir, "engine"), []byte(identity), 0o600)
}

// Name is the cluster's name in kind.
func (c *claim) Name() string { return c.name }

// Kubeconfig is the path of the cluster's own kubeconfig, for its admin.
func (c *claim) Kubeconfig() string { return filepath.Join(c.dir, "kubeconfig") }

// Engine is the one that runs the nodes.
func (c *claim) Engine() Engine { return c.engine }

// Keep leaves the cluster running, for Clean to remove.
func (c *claim) Keep() error { return c.lock.Unlock() }

// Delete removes the cluster, even when the context has ended.
func (c *claim) Delete(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(context.WithoutCancel(ctx), deleteTimeout, fmt.Errorf("not finished after %s", deleteTimeout))
	defer cancel()
	defer c.lock.Close()
	err := c.removeContainers(ctx)
	if err != nil {
		// A terminal's Ctrl-C ends the engine's command too. Docker goes on removing, and refuses a second command meanwhile.
		_ = wait.PollUntilContextCancel(ctx, timing.Sample, true, func(ctx context.Context) (bool, error) {
			err = c.removeContainers(ctx)
			return err == nil || !strings.Contains(err.Error(), "is already in progress"), nil
		})
	}
	if err != nil {
		return fmt.Errorf("deleting cluster %s: %w; try rehearse clean", c.name, err)
	}
	return os.RemoveAll(c.dir)
}

func (c *claim) removeContainers(ctx context.Context) error {
	helpers, err := c.engine.output(ctx, "ps", "--all", "--quiet", "--filter", "label="+helperLabel+"="+c.name)
	if err == nil && helpers != "" {
		// It fails only for a helper that is already removing itself.
		_, _ = c.engine.output(ctx, append([]string{"rm", "--force", "--volumes"}, strings.Fields(helpers)...)...)
	}
	done := make(chan error, 1)
	go func() { done <- c.engine.provider(kindlog.NoopLogger{}).Delete(c.name, c.Kubeconfig()) }()
	select {
	case err := <-done:
		return withOutput(err)
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// Clean deletes the clusters that earlier runs left on this engine, and names them. It spares those still in use.
func Clean(ctx context.Context, engine Engine, stateDir string) ([]string, error) {
	identity, err := engine.identity(ctx)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(stateDir)
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	var deleted []string
	failures := []error{err}
	for _, entry := range entries {
		if !claimName.MatchString(entry.Name()) {
			continue
		}
		c := openClaim(engine, filepath.Join(stateDir, entry.Name()))
		if owner, err := os.ReadFile(filepath.Join(c.dir, "engine")); err != nil || string(owner) != identity {
			continue
		}
		free, err := c.lock.TryLock()
		if free {
			if err = c.Delete(ctx); err == nil {
				deleted = append(deleted, c.name)
			}
		}
		failures = append(failures, err)
	}
	return deleted, errors.Join(failures...)
}
