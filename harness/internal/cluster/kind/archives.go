package kind

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"
)

// Images and Kubernetes releases reach the nodes as files in a cache that every node mounts. Getting one out of
// the engine costs several times what importing it does, and the next run, or the next node, need not do it again.
const (
	archiveMount = "/kind/archives"
	// pulledDir, within that cache, is imagecache's.
	pulledDir = "pulled"
	// archiveLife is how long one is kept after its last use.
	archiveLife = 7 * 24 * time.Hour
)

// archive names a file in the cache, and produces it if need be. It replaces other versions of the same thing.
func (c *Cluster) archive(what, version string, produce func(io.Writer) error) (string, error) {
	short := func(text string) string { return fmt.Sprintf("%.8x", sha256.Sum256([]byte(text))) }
	name := short(what) + "-" + short(version)
	file := filepath.Join(c.archives, name)
	if os.Chtimes(file, time.Time{}, time.Now()) == nil {
		return name, nil
	}
	partial, err := renameio.TempFile(c.archives, file)
	if err != nil {
		return "", err
	}
	defer func() { _ = partial.Cleanup() }() // sweep gets what this leaves
	if err := produce(partial); err != nil {
		return "", err
	}
	sweep(c.archives, func(old os.FileInfo) bool {
		superseded, _ := filepath.Match(short(what)+"-*", old.Name()) // the pattern is well formed
		return superseded && old.Name() != name || time.Since(old.ModTime()) > archiveLife
	})
	return name, partial.CloseAtomicallyReplace()
}

// sweep does what it can: a file that stays costs only its space.
func sweep(dir string, unwanted func(os.FileInfo) bool) {
	entries, _ := os.ReadDir(dir)
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && !info.IsDir() && unwanted(info) {
			_ = os.Remove(filepath.Join(dir, entry.Name()))
		}
	}
}

// unpack runs a command on each of the nodes, with an archive's path as its last argument.
func (c *Cluster) unpack(ctx context.Context, nodes []string, archive string, command ...string) error {
	command = append(command[:len(command):len(command)], archiveMount+"/"+archive)
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range nodes {
		group.Go(func() error { return c.exec(ctx, node, nil, nil, command...) })
	}
	return group.Wait()
}
