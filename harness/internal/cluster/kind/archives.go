package kind

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/google/renameio/v2"
	"golang.org/x/sync/errgroup"

	"github.com/kube-rehearse/rehearse/harness/internal/model/cachedir"
)

// Images and Kubernetes releases reach the nodes as files in a cache that every node mounts. Getting one out of
// the engine costs several times what importing it does, and the next run, or the next node, need not do it again.
const (
	archiveMount = "/kind/archives"
	// pulledDir is imagecache's. It lies beside mountedDir, so that no pod can read what earlier runs pulled.
	mountedDir, pulledDir = "archives", "pulled"
	// archiveLife is how long one is kept after its last use.
	archiveLife = 7 * 24 * time.Hour
)

// archiveName matches the archives, whole or not yet, and the locks beside them. No other file is ever deleted.
var archiveName = regexp.MustCompile(`^[0-9a-f]{16}(-[0-9a-f]{16}|\.lock)$|^\.[0-9a-f]{16}-[0-9a-f]{16}\d+$`)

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
	defer func() { _ = partial.Cleanup() }() // Sweep gets what this leaves
	if err := produce(partial); err != nil {
		return "", err
	}
	cachedir.Sweep(c.archives, archiveName, archiveLife)
	// Another run may have made this version meanwhile, and may be reading it.
	if _, err := os.Stat(file); err != nil {
		cachedir.Sweep(c.archives, regexp.MustCompile(`^`+short(what)+`-[0-9a-f]{16}$`), 0)
	}
	return name, partial.CloseAtomicallyReplace()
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
