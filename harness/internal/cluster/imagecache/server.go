package imagecache

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// headerDelay is how long a layer's status waits for its registry's. containerd waits 30 s for one.
const headerDelay = 15 * time.Second

var pullPath = regexp.MustCompile(`^/v2/(.+)/(manifests|blobs)/([^/]+)$`)

// ServeHTTP is the pull half of a registry, as containerd asks it of a mirror: the parameter ns names the registry.
// After any error containerd asks that registry itself, with the pod's imagePullSecrets.
func (c *Cache) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	path := pullPath.FindStringSubmatch(r.URL.Path)
	if path == nil || r.Method != http.MethodGet && r.Method != http.MethodHead {
		http.NotFound(w, r)
		return
	}
	repository, err := name.NewRepository(r.URL.Query().Get("ns")+"/"+path[1], name.WithDefaultRegistry(""))
	if err != nil || repository.RegistryStr() == "" {
		http.Error(w, "this names no registry and repository", http.StatusBadRequest)
		return
	}
	digest, err := v1.NewHash(path[3])
	isTag, isManifest := err != nil, path[2] == "manifests"
	switch {
	case isManifest && isTag:
		c.serveTag(w, r, repository.Tag(path[3]))
	case isManifest:
		c.serveManifest(w, r, repository.Digest(path[3]))
	case isTag || r.Method == http.MethodHead: // containerd's guess that a missing manifest is a blob
		http.NotFound(w, r)
	default:
		c.serveBlob(w, r, repository, digest)
	}
}

func (c *Cache) serveTag(w http.ResponseWriter, r *http.Request, tag name.Tag) {
	image := fullName(tag.Context()) + ":" + tag.TagStr()
	found, isLocal, err := c.local.find(r.Context(), image)
	if isLocal && err == nil {
		err = context.Cause(r.Context()) // the node has stopped waiting
	}
	switch {
	case err != nil:
		c.mu.Lock()
		c.undelivered = append(c.undelivered, evidence.UnscrubbedText(fmt.Sprintf("%s: %s", image, err)))
		c.mu.Unlock()
		http.Error(w, err.Error(), http.StatusInternalServerError)
	case isLocal:
		writeManifest(w, r, found)
	default:
		c.serveManifest(w, r, tag)
	}
}

func (c *Cache) serveManifest(w http.ResponseWriter, r *http.Request, ref name.Reference) {
	if found, isLocal := c.local.manifest(ref.Identifier()); isLocal {
		writeManifest(w, r, found)
		return
	}
	end := c.begin(ref.Context(), true)
	found, err := c.manifest(r.Context(), ref)
	end(err)
	if err != nil {
		http.Error(w, err.Error(), statusOf(err))
		return
	}
	writeManifest(w, r, found)
}

func writeManifest(w http.ResponseWriter, r *http.Request, m manifest) {
	w.Header().Set("Content-Type", string(m.MediaType))
	w.Header().Set("Docker-Content-Digest", m.digest.String())
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(m.raw))
}

// serveBlob ignores a Range, as a registry may.
func (c *Cache) serveBlob(w http.ResponseWriter, r *http.Request, repository name.Repository, digest v1.Hash) {
	w.Header().Set("Content-Type", "application/octet-stream")
	body := &answer{to: w}
	isLocal, err := c.local.writeBlob(body, digest)
	if !isLocal {
		err = c.streamBlob(r.Context(), body, repository, digest)
	}
	switch {
	case err == nil:
	case body.begun:
		panic(http.ErrAbortHandler) // net/http's way to cut an answer short
	default:
		http.Error(w, err.Error(), statusOf(err))
	}
}

func (c *Cache) streamBlob(ctx context.Context, body *answer, repository name.Repository, digest v1.Hash) error {
	d, began := c.blob(repository, digest), time.Now()
	var end func(error)
	err := d.stream(ctx, body, func() {
		if end == nil && d.fromRegistry.Load() {
			end = c.begin(repository, true)
		}
		if body.begun || time.Since(began) > headerDelay {
			body.flush()
		}
	})
	failed := d.hasEnded() && d.err != nil
	if end == nil && failed {
		end = c.begin(repository, true)
	}
	switch {
	case failed:
		end(d.err)
	case end != nil && err != nil: // the node has hung up
		end(context.Canceled)
	case end != nil:
		end(nil)
	}
	return err
}

// answer knows whether it is too late for a status.
type answer struct {
	to    http.ResponseWriter
	begun bool
}

func (a *answer) Write(data []byte) (int, error) {
	a.begun = true
	return a.to.Write(data)
}

func (a *answer) flush() {
	a.begun = true
	_ = http.NewResponseController(a.to).Flush() // the next write fails too
}

// statusOf is the registry's own status, where it gave one.
func statusOf(err error) int {
	if err == nil {
		return http.StatusOK
	}
	if refused, is := errors.AsType[*refusal](err); is && refused.status >= http.StatusBadRequest {
		return refused.status
	}
	return http.StatusBadGateway
}
