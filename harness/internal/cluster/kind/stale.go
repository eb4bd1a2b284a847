package kind

import (
	"context"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// chooseImage is findImage. The engine's image wins even if its tag has moved in the registry, so the result must
// say when it has. That is asked in the background, once a run: no step waits for a registry that it does not need.
func (c *Cluster) chooseImage(ctx context.Context, image string) (storedImage, error) {
	stored, err := c.engine.findImage(ctx, image)
	if err != nil || stored.id == "" || !c.Spec.Pull {
		return stored, err
	}
	p := c.pulls
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.compared[stored] || p.life.Err() != nil {
		return stored, nil
	}
	p.compared[stored] = true
	p.comparing.Go(func() {
		published := c.movedTo(p.life, stored)
		if published == "" {
			return
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.stale = append(p.stale, evidence.StaleImage{Image: stored.name, Published: published})
	})
	return stored, nil
}

// movedTo gives the digest that a pulled image's tag now names, if that is known to be another. It is empty for a build.
func (c *Cluster) movedTo(ctx context.Context, stored storedImage) string {
	named, err := reference.ParseDockerRef(stored.name)
	if err != nil || reference.Domain(named) == "localhost" {
		return ""
	}
	digests := c.engine.repoDigests(ctx, stored.name, named)
	if len(digests) == 0 {
		return ""
	}
	published, err := c.cache.Published(ctx, named.String())
	if err != nil || slices.Contains(digests, published) {
		return ""
	}
	// Only Docker's classic store gives a build no digest. Its IDs are not digests of manifests.
	wasPulled := c.engine == "docker" && !slices.Contains(digests, stored.id)
	inRegistry := func(digest string) bool {
		_, err := c.cache.Published(ctx, named.Name()+"@"+digest)
		return err == nil
	}
	if wasPulled || slices.ContainsFunc(digests, inRegistry) {
		return published
	}
	return ""
}

// repoDigests lists the digests that the engine knows an image by in its own repository.
func (e Engine) repoDigests(ctx context.Context, name string, image reference.Named) (digests []string) {
	// A failure costs only a note.
	listed, _ := e.quickly(ctx, "image", "inspect", "--format", "{{range .RepoDigests}}{{.}} {{end}}", "--", name)
	for text := range strings.FieldsSeq(listed) {
		named, _ := reference.ParseNormalizedNamed(text) // nil has no digest
		if canonical, ok := named.(reference.Canonical); ok && canonical.Name() == image.Name() {
			digests = append(digests, canonical.Digest().String())
		}
	}
	return digests
}
