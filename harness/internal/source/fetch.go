// Package source turns charts, manifests and URLs into Kubernetes objects, with no cluster.
package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/google/renameio/v2"

	"github.com/kube-rehearse/rehearse/harness/internal/input"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/secret"
)

const (
	maxSourceBytes  = 64 << 20
	downloadTimeout = 2 * time.Minute
)

// UnreachableError is a download that failed through no fault of the scenario.
type UnreachableError struct{ error }

// Fetcher reads files and URLs. It is not safe for concurrent use, but its cache folder is.
type Fetcher struct {
	// Mirror serves every URL from Mirror/HOST/PATH, and nothing is downloaded.
	Mirror string
	// MayLack makes a file that is not in the mirror a failed download, and no fault of the scenario.
	MayLack bool
	// Stock is laid out as a mirror is. What it lacks is downloaded.
	Stock string
	Cache string
	// Warn is told when a cached copy stands in for a URL that could have changed.
	Warn func(message string)

	seen map[string][]byte
}

// IsURL tells a download from a path.
func IsURL(ref string) bool {
	return strings.HasPrefix(ref, "https://") || strings.HasPrefix(ref, "http://")
}

// Locate resolves a path against the file that names it.
func Locate(ref scenario.Text) string {
	if IsURL(ref.Value) || filepath.IsAbs(ref.Value) {
		return ref.Value
	}
	return filepath.Join(filepath.Dir(ref.File), ref.Value)
}

// Public drops the parts of a URL that can hold a credential.
func Public(location string) string {
	return secret.PublicURL(location)
}

// Read gives the bytes of a file or URL.
func (f *Fetcher) Read(ctx context.Context, location string) ([]byte, error) {
	if !IsURL(location) {
		return readFile(location)
	}
	u, err := url.Parse(location)
	if err != nil {
		return nil, fmt.Errorf("%s is not a URL; escape any %%, /, ?, # or space in its password", Public(location))
	}
	return f.remote(u, func() ([]byte, error) { return download(ctx, u) })
}

func readFile(name string) ([]byte, error) {
	data, err := input.ReadFile(name, maxSourceBytes)
	if errors.Is(err, os.ErrNotExist) {
		siblings, _ := filepath.Glob(filepath.Join(filepath.Dir(name), "*")) // only for the hint
		for i := range siblings {
			siblings[i] = filepath.Base(siblings[i])
		}
		return nil, fmt.Errorf("%s: no such file or folder%s", name, input.Suggest(filepath.Base(name), siblings))
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return data, nil
}

// A URL that names a release never changes. Any other might, so the cache only stands in for it.
var namesRelease = regexp.MustCompile(`\d+\.\d+\.\d+`)

func (f *Fetcher) remote(u *url.URL, get func() ([]byte, error)) ([]byte, error) {
	mirrored := filepath.FromSlash(path.Join("/", u.Host, u.Path))
	if f.Mirror != "" {
		data, err := readFile(filepath.Join(f.Mirror, mirrored))
		if err != nil {
			err = fmt.Errorf("%s is not in the mirror: %w", Public(u.String()), err)
			if f.MayLack {
				err = UnreachableError{err}
			}
			return nil, err
		}
		return data, nil
	}
	if _, err := os.Stat(filepath.Join(f.Stock, mirrored)); f.Stock != "" && err == nil {
		return readFile(filepath.Join(f.Stock, mirrored))
	}
	if data, ok := f.seen[u.String()]; ok {
		return data, nil
	}
	file := f.cacheFile(u)
	cached, miss := os.ReadFile(file)
	if miss == nil && namesRelease.MatchString(u.Path) {
		return cached, nil
	}
	data, err := get()
	if _, unreachable := errors.AsType[UnreachableError](err); unreachable && miss == nil {
		f.Warn(fmt.Sprintf("using a cached copy: %v", err))
		data, err = cached, nil
	} else if err == nil {
		err = store(file, data)
	}
	if err != nil {
		return nil, err
	}
	if f.seen == nil {
		f.seen = map[string][]byte{}
	}
	f.seen[u.String()] = data
	return data, nil
}

func (f *Fetcher) cacheFile(u *url.URL) string {
	return filepath.Join(f.Cache, fmt.Sprintf("%x", sha256.Sum256([]byte(u.String()))))
}

// store renames into place, so that runs side by side never read half a file.
func store(file string, data []byte) error {
	dir := filepath.Dir(file)
	if err := cmp.Or(os.MkdirAll(dir, 0o700), renameio.WriteFile(file, data, 0o600, renameio.WithTempDir(dir))); err != nil {
		return UnreachableError{fmt.Errorf("writing the download cache: %w", err)}
	}
	return nil
}

func forDownload(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, downloadTimeout, fmt.Errorf("not finished after %s", downloadTimeout))
}

func download(ctx context.Context, u *url.URL) ([]byte, error) {
	ctx, cancel := forDownload(ctx)
	defer cancel()
	describe := func(err error) error {
		if urlErr, ok := errors.AsType[*url.Error](err); ok {
			err = urlErr.Err
		}
		return fmt.Errorf("downloading %s: %w", Public(u.String()), err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.String(), nil)
	if err != nil {
		return nil, describe(err)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, UnreachableError{describe(err)}
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusNotFound, http.StatusGone:
		return nil, describe(errors.New(response.Status))
	default:
		return nil, UnreachableError{describe(errors.New(response.Status))}
	}
	data, err := input.ReadAll(response.Body, maxSourceBytes)
	if err != nil {
		return nil, UnreachableError{describe(err)}
	}
	return data, nil
}
