// Package imagecache is a pull-through registry for a cluster's nodes. It pulls with the host's logins, and keeps
// manifests and layers in a folder that all runs share.
package imagecache

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// Options configure a Cache.
type Options struct {
	Dir string
	// Podman puts Podman's logins before Docker's.
	Podman bool
	// Local gives the image that wins over the registry's, or nil if there is none.
	Local func(ctx context.Context, image string) (v1.Image, error)
}

// Cache serves one run. It is safe for concurrent use.
type Cache struct {
	store      *store
	registries *registries
	local      *localImages

	mu          sync.Mutex
	resolved    map[string]resolvedTag
	unconfirmed []evidence.UnconfirmedTag
	fetches     []evidence.Fetch
	undelivered []evidence.UnscrubbedText
}

// Open drops what has long been unused. Close must follow.
func Open(options Options) *Cache {
	return &Cache{
		store:      openStore(options.Dir),
		registries: newRegistries(options.Podman),
		local:      newLocalImages(options.Local),
		resolved:   map[string]resolvedTag{},
	}
}

// Close ends the downloads that are under way.
func (c *Cache) Close() { c.store.close() }

// Pulls tells how the images have come so far.
func (c *Cache) Pulls() evidence.Pulls {
	c.mu.Lock()
	defer c.mu.Unlock()
	return evidence.Pulls{
		Fetches: slices.Clone(c.fetches), Unconfirmed: slices.Clone(c.unconfirmed), Undelivered: slices.Clone(c.undelivered),
	}
}

// begin records the start of a fetch, and gives the function that records its end.
func (c *Cache) begin(repository name.Repository, forNode bool) (end func(error)) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := len(c.fetches)
	c.fetches = append(c.fetches, evidence.Fetch{
		Window: evidence.Window{From: time.Now()}, Repository: fullName(repository), ForNode: forNode, Unanswered: true,
	})
	return func(err error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.fetches[i].To = time.Now()
		c.fetches[i].Unanswered = errors.Is(err, context.Canceled)
		if err != nil && !c.fetches[i].Unanswered {
			c.fetches[i].Error = evidence.UnscrubbedText(err.Error())
		}
	}
}

// Published asks the registry for an image's digest.
func (c *Cache) Published(ctx context.Context, image string) (string, error) {
	ref, err := name.ParseReference(image)
	if err != nil {
		return "", err
	}
	digest, err := c.registries.digest(ctx, ref)
	if err != nil {
		return "", err
	}
	return digest.String(), nil
}

// Fetch puts an image for one platform in the cache, so that no node has to wait for its registry.
func (c *Cache) Fetch(ctx context.Context, image string, platform v1.Platform) (err error) {
	ref, err := name.ParseReference(image)
	if err != nil {
		return err
	}
	end := c.begin(ref.Context(), false)
	defer func() { end(err) }()

	found, err := c.manifest(ctx, ref)
	for err == nil && found.MediaType.IsIndex() {
		i := slices.IndexFunc(found.Manifests, func(d v1.Descriptor) bool {
			return d.Platform == nil || d.Platform.Satisfies(platform)
		})
		if i < 0 {
			return fmt.Errorf("it has no image for %s", platform)
		}
		found, err = c.manifest(ctx, ref.Context().Digest(found.Manifests[i].Digest.String()))
	}
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(3) // as containerd does
	for _, blob := range append(found.Layers, found.Config) {
		group.Go(func() error { return c.blob(ref.Context(), blob.Digest).wait(ctx) })
	}
	return group.Wait()
}

func (c *Cache) blob(repository name.Repository, digest v1.Hash) *download {
	return c.store.get(digest, func(ctx context.Context) (io.ReadCloser, error) {
		return c.registries.blob(ctx, repository.Digest(digest.String()))
	})
}

func (c *Cache) manifest(ctx context.Context, ref name.Reference) (manifest, error) {
	digest, err := c.resolve(ctx, ref)
	if err != nil {
		return manifest{}, err
	}
	fetched := c.store.get(digest, func(ctx context.Context) (io.ReadCloser, error) {
		found, err := c.registries.manifest(ctx, ref.Context().Digest(digest.String()))
		return io.NopCloser(bytes.NewReader(found.raw)), err
	})
	if err := fetched.wait(ctx); err != nil {
		return manifest{}, err
	}
	raw, err := os.ReadFile(fetched.path)
	if err != nil {
		return manifest{}, err
	}
	return parseManifest(raw)
}

// fullName is the repository as Kubernetes spells it.
func fullName(repository name.Repository) string {
	return hostName(repository.Registry) + "/" + repository.RepositoryStr()
}

func hostName(registry name.Registry) string {
	if registry.Name() == name.DefaultRegistry {
		return "docker.io"
	}
	return registry.Name()
}
