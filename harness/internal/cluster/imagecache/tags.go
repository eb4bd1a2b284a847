package imagecache

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/renameio/v2"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// releaseTag is one that is not meant to move, unlike latest, 1.2 or 1.2.3-dev.
var releaseTag = regexp.MustCompile(`^v?\d+\.\d+\.\d+$`)

// resolvedTag is what a tag named in this run.
type resolvedTag struct {
	digest v1.Hash
	// fromEarlierRun is true if its registry has failed once, and no other node waits for it to fail again.
	fromEarlierRun bool
}

// resolve asks the registry what a tag names, since it may have moved. If the registry fails, this run's last
// answer stands. An earlier run's stands only for a release, and the result says so.
func (c *Cache) resolve(ctx context.Context, ref name.Reference) (v1.Hash, error) {
	tag, isTag := ref.(name.Tag)
	if !isTag {
		return v1.NewHash(ref.Identifier())
	}
	image := fullName(tag.Context()) + ":" + tag.TagStr()
	c.mu.Lock()
	last := c.resolved[image]
	c.mu.Unlock()
	if last.fromEarlierRun {
		return last.digest, nil
	}

	digest, err := c.registries.digest(ctx, tag)
	isRelease := releaseTag.MatchString(tag.TagStr())
	c.mu.Lock()
	defer c.mu.Unlock()
	last, known := c.resolved[image]
	switch {
	case err == nil:
		c.resolved[image] = resolvedTag{digest: digest}
		if isRelease {
			c.store.saveTag(image, digest)
		}
		return digest, nil
	case ctx.Err() != nil || !isOutage(err):
		return v1.Hash{}, err
	case known:
		return last.digest, nil
	}
	digest, saved := c.store.savedTag(image)
	if !saved {
		return v1.Hash{}, err
	}
	c.resolved[image] = resolvedTag{digest: digest, fromEarlierRun: true}
	c.unconfirmed = append(c.unconfirmed, evidence.UnconfirmedTag{
		Image: image, Digest: digest.String(), Error: evidence.UnscrubbedText(err.Error()),
	})
	return digest, nil
}

// isOutage tells a registry that gave no answer about an image from one that lacks it or refused the login.
func isOutage(err error) bool {
	status := statusOf(err)
	return status == http.StatusTooManyRequests || status >= http.StatusInternalServerError
}

func (s *store) tags() string { return filepath.Join(s.dir, "tags") }

func (s *store) tagFile(image string) string {
	return filepath.Join(s.tags(), fmt.Sprintf("%x", sha256.Sum256([]byte(image))))
}

// saveTag does what it can: without the file, a later run only needs its registry.
func (s *store) saveTag(image string, digest v1.Hash) {
	_ = os.MkdirAll(s.tags(), 0o700)
	_ = renameio.WriteFile(s.tagFile(image), []byte(digest.String()), 0o600)
}

func (s *store) savedTag(image string) (_ v1.Hash, saved bool) {
	text, _ := os.ReadFile(s.tagFile(image)) // no text is no digest
	digest, err := v1.NewHash(string(text))
	return digest, err == nil
}
