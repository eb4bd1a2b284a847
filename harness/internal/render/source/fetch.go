// Package source turns charts, manifests and URLs into Kubernetes objects, with no cluster.
package source

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

const maxSourceBytes = 64 << 20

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

	// seen and failed are by URL, so that every step of a scenario gets the same answer, and waits for it once.
	seen    map[string][]byte
	failed  map[string]error
	indexes map[string]chartIndex
	// firstRetry is shortened by tests.
	firstRetry time.Duration
}

func (f *Fetcher) warn(format string, args ...any) {
	if f.Warn != nil {
		f.Warn(fmt.Sprintf(format, args...))
	}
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
func Public(location string) string { return secret.PublicURL(location) }

// parseURL drops the library's error, which may quote a password.
func parseURL(location string) (*url.URL, error) {
	u, err := url.Parse(location)
	if err != nil || u.Host == "" || strings.HasSuffix(u.Host, ":") {
		return nil, fmt.Errorf("%s is not a URL; escape any %%, /, ?, # or space in its password", Public(location))
	}
	return u, nil
}

// Read gives the bytes of a file, or the text at a URL.
func (f *Fetcher) Read(ctx context.Context, location string) ([]byte, error) {
	if !IsURL(location) {
		return readFile(location)
	}
	u, err := parseURL(location)
	if err != nil {
		return nil, err
	}
	return f.fetch(f.overHTTP(ctx, u, access{}, checkNotAPage))
}

// checkNotAPage refuses what proxies and login pages answer with a 200.
func checkNotAPage(data []byte) error {
	switch {
	case len(data) == 0:
		return errors.New("it is empty")
	case strings.HasPrefix(http.DetectContentType(input.ToUTF8(data[:min(len(data), 512)])), "text/html"):
		return errors.New("it is an HTML page; check that the URL is that of the raw file, and that no proxy or login page answers in its place")
	}
	return nil
}

func readFile(name string) ([]byte, error) {
	data, err := input.ReadFile(name, maxSourceBytes)
	if errors.Is(err, os.ErrNotExist) {
		if target, err := os.Readlink(name); err == nil {
			return nil, fmt.Errorf("%s is a link to %s, which does not exist", name, target)
		}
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
