package imagecache

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"sync"
	"time"

	"github.com/gofrs/flock"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/cachedir"
)

const (
	// unusedLife is how long a file is kept after its last use.
	unusedLife = 7 * 24 * time.Hour
	// downloadTimeout bounds one layer, and stallTimeout a silence within it.
	downloadTimeout = time.Hour
	stallTimeout    = 3 * time.Minute
	// poll is how often a lock is tried, and a growing file read.
	poll = 50 * time.Millisecond
)

// store is a folder of files that are named by their digests. Runs share it through a lock on each digest.
type store struct {
	dir     string
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu sync.Mutex
	// downloads holds those that are under way, and those that have succeeded.
	downloads map[v1.Hash]*download
}

// opener gives a stream that fails unless it has the digest that was asked for.
type opener func(context.Context) (io.ReadCloser, error)

// These match the files that a store writes, whole or not yet. Nothing else in its folders is ever deleted.
var (
	blobName   = regexp.MustCompile(`^sha256-[0-9a-f]{64}(\.partial)?$`)
	digestName = regexp.MustCompile(`^([0-9a-f]{64}|\.[0-9a-f]{64}\d+)$`)
)

func openStore(dir string) *store {
	s := &store{dir: dir, downloads: map[v1.Hash]*download{}}
	s.life, s.end = context.WithCancel(context.Background())
	cachedir.Sweep(dir, blobName, unusedLife)
	cachedir.Sweep(s.locks(), digestName, unusedLife)
	cachedir.Sweep(s.tags(), digestName, unusedLife)
	return s
}

func (s *store) locks() string { return filepath.Join(s.dir, "locks") }

func (s *store) close() {
	s.mu.Lock()
	s.end()
	s.mu.Unlock()
	s.running.Wait()
}

// get begins a download, unless there is one. It goes on when its caller stops waiting, since a kubelet asks again.
func (s *store) get(digest v1.Hash, open opener) *download {
	s.mu.Lock()
	defer s.mu.Unlock()
	if d := s.downloads[digest]; d != nil && !d.isLost() {
		return d
	}
	d := &download{path: filepath.Join(s.dir, digest.Algorithm+"-"+digest.Hex), done: make(chan struct{})}
	d.err = s.life.Err()
	if d.err != nil {
		close(d.done)
		return d
	}
	s.downloads[digest] = d
	s.running.Go(func() {
		defer close(d.done)
		d.err = s.fill(d, digest, open)
	})
	return d
}

func (s *store) fill(d *download, digest v1.Hash, open opener) error {
	ctx, cancel := context.WithTimeoutCause(s.life, downloadTimeout,
		fmt.Errorf("%s had not arrived after %s", digest, downloadTimeout))
	defer cancel()
	if err := os.MkdirAll(s.locks(), 0o700); err != nil {
		return err
	}
	lock := flock.New(filepath.Join(s.locks(), digest.Hex))
	defer lock.Close()
	if hasDigest(d.path, digest) {
		return os.Chtimes(d.path, time.Time{}, time.Now())
	}
	d.fromRegistry.Store(true)
	if _, err := lock.TryLockContext(ctx, poll); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	_ = os.Chtimes(lock.Path(), time.Time{}, time.Now()) // or another run may drop it as unused
	if hasDigest(d.path, digest) {
		return nil // another run has fetched it
	}
	_ = os.Remove(d.path) // it is damaged, if it is there
	defer os.Remove(d.partial())
	if err := save(ctx, d.partial(), open); err != nil {
		return err
	}
	return os.Rename(d.partial(), d.path)
}

// hasDigest reads the whole file, because a crash or a CI cache may have cut it short.
func hasDigest(path string, digest v1.Hash) bool {
	hasher, err := v1.Hasher(digest.Algorithm)
	if err != nil {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	_, err = io.Copy(hasher, file)
	return err == nil && hex.EncodeToString(hasher.Sum(nil)) == digest.Hex
}

func save(ctx context.Context, path string, open opener) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stalled := time.AfterFunc(stallTimeout, func() { cancel(fmt.Errorf("the registry sent nothing for %s", stallTimeout)) })
	defer stalled.Stop()
	body, err := open(ctx)
	if err == nil {
		_, err = io.Copy(io.MultiWriter(file, progress{stalled}), body)
		_ = body.Close() // it was only read
	}
	if err != nil {
		err = cmp.Or(context.Cause(ctx), err)
	}
	return errors.Join(err, file.Close())
}

// progress puts a timer off at each write.
type progress struct{ stalled *time.Timer }

func (p progress) Write(data []byte) (int, error) {
	p.stalled.Reset(stallTimeout)
	return len(data), nil
}
