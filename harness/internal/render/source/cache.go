package source

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"regexp"

	"github.com/google/renameio/v2"
)

// remoteFile is something to download.
type remoteFile struct {
	// url names it in the mirror and the cache.
	url    *url.URL
	access access
	get    func() ([]byte, error)
	// check refuses what is not the file that was asked for. It is given every copy, cached ones too.
	check func([]byte) error
	// final: it never changes, so a cached copy spares the download. Any other copy only stands in for a failed one.
	final bool
	// mayBeCut is set by get if the server did not say where the file ends.
	mayBeCut bool
}

var (
	namesVersion = regexp.MustCompile(`\d+\.\d+\.\d+`)
	// Versions such as 0.0.0 and 1.2.3-dev are pushed again and again.
	namesPrerelease = regexp.MustCompile(`(^|[^\d.])0\.0\.0|\d+\.\d+\.\d+[-+]`)
)

func namesRelease(u *url.URL) bool {
	return namesVersion.MatchString(u.Path) && !namesPrerelease.MatchString(u.Path)
}

// fetch takes a file from the mirror if that has it, and else through the cache.
func (f *Fetcher) fetch(file *remoteFile) ([]byte, error) {
	if f.Mirror == "" && !f.isMirrored(file.url) {
		return f.throughCache(file)
	}
	name := f.inMirror(file.url)
	data, err := readFile(name)
	if err != nil {
		return nil, f.notMirrored(file.url, err)
	}
	if err := file.check(data); err != nil {
		return nil, fmt.Errorf("%s, in the mirror: %w", name, err)
	}
	return data, nil
}

// inMirror is empty if there is no mirror.
func (f *Fetcher) inMirror(u *url.URL) string {
	dir := cmp.Or(f.Mirror, f.Stock)
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.FromSlash(path.Join("/", u.Host, u.Path)))
}

func (f *Fetcher) isMirrored(u *url.URL) bool {
	_, err := os.Stat(f.inMirror(u))
	return err == nil
}

func (f *Fetcher) notMirrored(u *url.URL, cause error) error {
	err := fmt.Errorf("%s is not in the mirror: %w", Public(u.String()), cause)
	if f.MayLack {
		return UnreachableError{err}
	}
	return err
}

func (f *Fetcher) throughCache(file *remoteFile) ([]byte, error) {
	key := file.url.String()
	if data, seen := f.seen[key]; seen && file.check(data) == nil {
		return data, nil
	}
	// Another release may have the CA or the login that this one lacks.
	attempt := fmt.Sprint(key, file.access.Entry, file.access.plainHTTP)
	if err := f.failed[attempt]; err != nil {
		return nil, err
	}
	if f.seen == nil {
		f.seen, f.failed = map[string][]byte{}, map[string]error{}
	}
	data, err := f.cachedOrNew(file)
	if err != nil {
		f.failed[attempt] = err
		return nil, err
	}
	f.seen[key] = data
	return data, nil
}

func (f *Fetcher) cachedOrNew(file *remoteFile) ([]byte, error) {
	name := f.cacheFile(file.url)
	cached := func() ([]byte, bool) {
		data, err := os.ReadFile(name)
		if err == nil && file.check(data) == nil {
			return data, true
		}
		if err == nil {
			f.forget(file.url.String())
		}
		return nil, false
	}
	if file.final {
		if data, ok := cached(); ok {
			return data, nil
		}
	}
	data, err := file.download()
	if _, unreachable := errors.AsType[UnreachableError](err); unreachable {
		if data, ok := cached(); ok {
			f.warn("using a cached copy: %v", err)
			return data, nil
		}
	}
	if err != nil || file.mayBeCut {
		return data, err
	}
	return data, store(name, data)
}

func (file *remoteFile) download() ([]byte, error) {
	data, err := file.get()
	if err != nil {
		return nil, err
	}
	if err := file.check(data); err != nil {
		return nil, UnreachableError{fmt.Errorf("downloading %s: %w", Public(file.url.String()), err)}
	}
	return data, nil
}

// forget drops a download that turned out to be unreadable, so that the next run asks again.
func (f *Fetcher) forget(location string) {
	if u, err := url.Parse(location); err == nil && u.Host != "" && f.Mirror == "" {
		_ = os.Remove(f.cacheFile(u)) // it may never have been stored
	}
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
