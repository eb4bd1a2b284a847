package imagecache

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/remote/transport"
)

// resolveTimeout bounds the question of what a tag names, with its retries. containerd waits 30 s for the answer.
const resolveTimeout = 25 * time.Second

// retries are for a 429, a 5xx and a broken connection. The kubelet's own come after them.
var retries = remote.Backoff{Duration: time.Second, Factor: 3, Jitter: 0.1, Steps: 3}

// registries is the client of all of them.
type registries struct {
	logins *logins

	mu      sync.Mutex
	pullers map[string]*remote.Puller
}

func newRegistries(podman bool) *registries {
	return &registries{logins: newLogins(podman), pullers: map[string]*remote.Puller{}}
}

func (r *registries) puller(registry name.Registry) (*remote.Puller, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if p := r.pullers[registry.Name()]; p != nil {
		return p, nil
	}
	client := remote.DefaultTransport.(*http.Transport).Clone()
	client.TLSClientConfig = &tls.Config{RootCAs: authorities(hostName(registry))}
	p, err := remote.NewPuller(remote.WithTransport(client), remote.WithAuthFromKeychain(r.logins),
		remote.WithUserAgent("rehearse"), remote.WithRetryBackoff(retries),
		remote.WithJobs(32)) // so that one slow image holds no other up
	r.pullers[registry.Name()] = p
	return p, err
}

// authorities adds the CAs that Docker and Podman trust for a registry to the system's.
func authorities(host string) *x509.CertPool {
	pool, err := x509.SystemCertPool()
	if err != nil {
		pool = x509.NewCertPool()
	}
	for _, dir := range []string{"/etc/docker", "/etc/containers", dockerConfigDir(), inUserConfig("docker"), inUserConfig("containers")} {
		files, _ := filepath.Glob(filepath.Join(dir, "certs.d", host, "*.crt")) // without one, TLS names the cause
		for _, file := range files {
			pem, _ := os.ReadFile(file)
			pool.AppendCertsFromPEM(pem)
		}
	}
	return pool
}

// digest asks with HEAD, which Docker Hub does not count as a pull.
func (r *registries) digest(ctx context.Context, ref name.Reference) (v1.Hash, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, resolveTimeout, fmt.Errorf("no answer in %s", resolveTimeout))
	defer cancel()
	p, err := r.puller(ref.Context().Registry)
	if err != nil {
		return v1.Hash{}, err
	}
	head, err := p.Head(ctx, ref)
	if err == nil {
		return head.Digest, nil
	}
	_, refused := errors.AsType[*transport.Error](err)
	_, unreachable := errors.AsType[*url.Error](err)
	if refused || unreachable || ctx.Err() != nil {
		return v1.Hash{}, r.explain(ctx, ref, err)
	}
	found, err := r.manifest(ctx, ref) // a registry need not give a digest with HEAD
	return found.digest, err
}

func (r *registries) manifest(ctx context.Context, ref name.Reference) (manifest, error) {
	p, err := r.puller(ref.Context().Registry)
	if err != nil {
		return manifest{}, err
	}
	got, err := p.Get(ctx, ref)
	if err != nil {
		return manifest{}, r.explain(ctx, ref, err)
	}
	found, err := parseManifest(got.Manifest)
	return found, r.explain(ctx, ref, err)
}

func (r *registries) blob(ctx context.Context, ref name.Digest) (io.ReadCloser, error) {
	p, err := r.puller(ref.Context().Registry)
	if err != nil {
		return nil, err
	}
	layer, err := p.Layer(ctx, ref)
	if err != nil {
		return nil, r.explain(ctx, ref, err)
	}
	body, err := layer.Compressed()
	return body, r.explain(ctx, ref, err)
}

// refusal is a registry's answer, with what to do about it.
type refusal struct {
	status int
	text   string
}

func (r *refusal) Error() string { return r.text }

func (r *registries) explain(ctx context.Context, ref name.Reference, err error) error {
	if err == nil {
		return nil
	}
	host := hostName(ref.Context().Registry)
	answer, answered := errors.AsType[*transport.Error](err)
	// At a private address the library also tries plain HTTP, and that answer is not the cause.
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if !answered || untrusted {
		return fmt.Errorf("asking %s: %w", host, cmp.Or(context.Cause(ctx), err))
	}
	text := fmt.Sprintf("%s answered %d %s", host, answer.StatusCode, http.StatusText(answer.StatusCode))
	switch answer.StatusCode {
	case http.StatusTooManyRequests:
		text += ", which is its limit on pulls; " + r.logins.describe(ref.Context())
	case http.StatusUnauthorized, http.StatusForbidden:
		text += "; " + r.logins.describe(ref.Context())
	case http.StatusNotFound:
		text += " for " + ref.Identifier()
	}
	return &refusal{answer.StatusCode, text}
}
