package imagecache

import (
	"context"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/validate"
	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	retries.Duration = time.Millisecond
	os.Exit(m.Run())
}

var amd64 = v1.Platform{OS: "linux", Architecture: "amd64"}

// upstream is a registry on this machine, and a home with no logins.
type upstream struct {
	*testing.T
	host, home, dir string
	registry        http.Handler

	mu       sync.Mutex
	requests []string
	// intercept answers a request itself if it returns true.
	intercept func(http.ResponseWriter, *http.Request) bool
}

func newUpstream(t *testing.T) *upstream {
	u := &upstream{T: t, home: t.TempDir(), dir: t.TempDir()}
	t.Setenv("HOME", u.home)
	t.Setenv("XDG_RUNTIME_DIR", u.home+"/run")
	for _, variable := range []string{"DOCKER_CONFIG", "REGISTRY_AUTH_FILE", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, "")
	}
	u.registry = registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(u)
	t.Cleanup(server.Close)
	u.host = server.Listener.Addr().String()
	return u
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	u.mu.Lock()
	u.requests = append(u.requests, r.Method+" "+r.URL.Path)
	intercept := u.intercept
	u.mu.Unlock()
	if intercept == nil || !intercept(w, r) {
		u.registry.ServeHTTP(w, r)
	}
}

// on answers the requests whose path has the text, in place of any earlier answer.
func (u *upstream) on(text string, answer http.HandlerFunc) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.intercept = func(w http.ResponseWriter, r *http.Request) bool {
		matches := strings.Contains(r.URL.Path, text)
		if matches {
			answer(w, r)
		}
		return matches
	}
}

func (u *upstream) mend() { u.on("", u.registry.ServeHTTP) }

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

// count gives the GET requests whose path has the text.
func (u *upstream) count(text string) (n int) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, request := range u.requests {
		if strings.HasPrefix(request, "GET ") && strings.Contains(request, text) {
			n++
		}
	}
	return n
}

func (u *upstream) ref(image string) name.Reference {
	ref, err := name.ParseReference(u.host + "/" + image)
	require.NoError(u, err)
	return ref
}

// publish pushes an image of two layers.
func (u *upstream) publish(tag string) v1.Image {
	image, err := random.Image(100_000, 2)
	require.NoError(u, err)
	require.NoError(u, remote.Write(u.ref(tag), image))
	return image
}

// run is one run's cache, and a node that has it as its mirror.
type run struct {
	*Cache
	u      *upstream
	server *httptest.Server
}

func (u *upstream) run(options Options) run {
	options.Dir = u.dir
	if options.Local == nil {
		options.Local = func(context.Context, string) (v1.Image, error) { return nil, nil }
	}
	cache := Open(options)
	server := httptest.NewServer(cache)
	u.Cleanup(server.Close)
	u.Cleanup(cache.Close)
	return run{cache, u, server}
}

// RoundTrip asks as containerd asks a mirror.
func (r run) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path == "/v2/" { // the test's client asks this, and containerd does not
		return httptest.NewRecorder().Result(), nil
	}
	request = request.Clone(request.Context())
	request.URL.Scheme, request.URL.Host, request.URL.RawQuery = "http", r.server.Listener.Addr().String(), "ns="+r.u.host
	return r.server.Client().Transport.RoundTrip(request)
}

// pull gets and verifies a whole image, and gives its digest.
func (r run) pull(image string) (v1.Hash, error) {
	pulled, err := remote.Image(r.u.ref(image), remote.WithTransport(r), remote.WithRetryBackoff(remote.Backoff{Steps: 1}))
	if err != nil {
		return v1.Hash{}, err
	}
	if err := validate.Image(pulled); err != nil {
		return v1.Hash{}, err
	}
	return pulled.Digest()
}

func (r run) pulls(image string, want v1.Image) {
	r.u.Helper()
	got, err := r.pull(image)
	require.NoError(r.u, err)
	require.Equal(r.u, digestOf(r.u.T, want), got)
}

func digestOf(t *testing.T, content interface{ Digest() (v1.Hash, error) }) v1.Hash {
	digest, err := content.Digest()
	require.NoError(t, err)
	return digest
}

func firstLayer(t *testing.T, image v1.Image) (digest v1.Hash, content []byte) {
	layers, err := image.Layers()
	require.NoError(t, err)
	body, err := layers[0].Compressed()
	require.NoError(t, err)
	content, err = io.ReadAll(body)
	require.NoError(t, err)
	return digestOf(t, layers[0]), content
}
