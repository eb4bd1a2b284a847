package kind

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"golang.org/x/sync/errgroup"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// pulls is what a cluster remembers of its images.
type pulls struct {
	checking sync.Once
	// containerdConfig is the node image's, less its comments, once checking is done.
	containerdConfig string
	// comparing holds the questions of whether the engine's images are stale, which last no longer than life.
	comparing sync.WaitGroup
	life      context.Context
	end       context.CancelFunc

	mu sync.Mutex
	// uncached is why the nodes pull by themselves.
	uncached error
	// nodeImages are the engine's own pulls.
	nodeImages []evidence.Fetch
	stale      []evidence.StaleImage
	// fetched has a channel for each image that FetchImages has begun, which is closed at its end.
	fetched map[string]chan struct{}
	// compared and served are by an image's name and ID in the engine.
	compared map[storedImage]bool
	served   map[storedImage]func() (v1.Image, error)
}

func newPulls() *pulls {
	p := &pulls{
		fetched: map[string]chan struct{}{}, compared: map[storedImage]bool{},
		served: map[storedImage]func() (v1.Image, error){},
	}
	p.life, p.end = context.WithCancel(context.Background())
	return p
}

// Pulls tells how the images have come so far.
func (c *Cluster) Pulls() evidence.Pulls {
	all := c.cache.Pulls()
	c.pulls.mu.Lock()
	defer c.pulls.mu.Unlock()
	all.Fetches, all.Stale = slices.Concat(c.pulls.nodeImages, all.Fetches), slices.Clone(c.pulls.stale)
	if c.pulls.uncached != nil {
		all.Uncached = evidence.UnscrubbedText(c.pulls.uncached.Error())
	}
	return all
}

// fallBack lets the nodes pull by themselves, if there is a reason.
func (c *Cluster) fallBack(reason error) {
	c.pulls.mu.Lock()
	defer c.pulls.mu.Unlock()
	c.pulls.uncached = cmp.Or(c.pulls.uncached, reason)
}

func (c *Cluster) isCached(ctx context.Context) bool {
	if !c.Spec.ImageCache {
		return false
	}
	c.pulls.checking.Do(func() { c.fallBack(c.mirrorObstacle(ctx)) })
	c.pulls.mu.Lock()
	defer c.pulls.mu.Unlock()
	return c.pulls.uncached == nil
}

// FetchImages puts those that the engine lacks in the cache, so that no timeout or outage includes their download.
// A failure is left for a node to meet: its pod may have a login of its own, or may never start.
func (c *Cluster) FetchImages(ctx context.Context, images []string) {
	if !c.Spec.Pull || !c.isCached(ctx) {
		return
	}
	var group errgroup.Group
	group.SetLimit(3)
	for _, image := range images {
		group.Go(func() error {
			c.fetchOnce(ctx, image)
			return nil
		})
	}
	_ = group.Wait()
}

func (c *Cluster) fetchOnce(ctx context.Context, image string) {
	c.pulls.mu.Lock()
	done, begun := c.pulls.fetched[image]
	if !begun {
		done = make(chan struct{})
		c.pulls.fetched[image] = done
	}
	c.pulls.mu.Unlock()
	if begun {
		select {
		case <-done:
		case <-ctx.Done():
		}
		return
	}
	defer close(done)
	ctx, cancel := context.WithTimeoutCause(ctx, pullTimeout, fmt.Errorf("not finished after %s", pullTimeout))
	defer cancel()
	local, err := c.LocalImages(ctx, []string{image})
	if err != nil || len(local) > 0 {
		return
	}
	architecture, err := c.engine.quickly(ctx, "image", "inspect", "--format", "{{.Architecture}}", "--", c.Spec.Image.Ref)
	if err == nil {
		_ = c.cache.Fetch(ctx, qualified(image), v1.Platform{OS: "linux", Architecture: architecture}) // Pulls has it
	}
}

// engineImage is the cache's question when a node asks for a tag, as it does for an image that an operator starts.
func (c *Cluster) engineImage(ctx context.Context, image string) (v1.Image, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, pullTimeout, fmt.Errorf("not finished after %s", pullTimeout))
	defer cancel()
	stored, err := c.chooseImage(ctx, image)
	if err != nil || stored.id == "" {
		return nil, err
	}
	// The nodes share one, since its manifest costs the compression of every layer.
	open := sync.OnceValues(func() (v1.Image, error) {
		saved, err := c.save(ctx, stored)
		if err != nil {
			return nil, err
		}
		return tarball.ImageFromPath(filepath.Join(c.archives, saved), nil)
	})
	c.pulls.mu.Lock()
	if c.pulls.served[stored] == nil {
		c.pulls.served[stored] = open
	}
	open = c.pulls.served[stored]
	c.pulls.mu.Unlock()
	return open()
}

// Keep leaves the cluster running, for Clean to remove. From then on its nodes pull by themselves.
func (c *Cluster) Keep() error {
	c.closeCache()
	return c.claim.Keep()
}

// Delete removes the cluster, even when the context has ended.
func (c *Cluster) Delete(ctx context.Context) error {
	c.closeCache()
	return c.claim.Delete(ctx)
}

func (c *Cluster) closeCache() {
	if c.mirror != nil {
		c.mirror.close()
	}
	c.pulls.mu.Lock()
	c.pulls.end()
	c.pulls.mu.Unlock()
	c.pulls.comparing.Wait()
	c.cache.Close()
}
