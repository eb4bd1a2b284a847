package revision

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/cachedir"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// A copy that has not been used for this long is deleted when another is made.
const keepUnused = 48 * time.Hour

// copyName matches the folders that a Cache makes, whole or not yet. Nothing else in it is ever deleted.
var copyName = regexp.MustCompile(`^rehearse-[0-9a-f]{32}(\.\d+)?$`)

// Cache is a folder of copies. Runs side by side may share it.
type Cache string

// Folder gives the copy of this name. If there is none, fill writes it first.
func (c Cache) Folder(name string, fill func(dir string) error) (string, error) {
	if err := os.MkdirAll(string(c), 0o700); err != nil {
		return "", fmt.Errorf("writing the cache: %w", err)
	}
	root, err := filepath.EvalSymlinks(string(c))
	if err != nil {
		return "", err
	}
	name = fmt.Sprintf("rehearse-%.16x", sha256.Sum256([]byte(name)))
	dir := filepath.Join(root, name)
	if err := os.Chtimes(dir, time.Now(), time.Now()); err == nil {
		return dir, nil
	}
	cachedir.Sweep(root, copyName, keepUnused)
	partial, err := os.MkdirTemp(root, name+".")
	if err != nil {
		return "", fmt.Errorf("writing the cache: %w", err)
	}
	defer os.RemoveAll(partial)
	if err := fill(partial); err != nil {
		return "", err
	}
	// Another run may have made the same copy meanwhile.
	if err := os.Rename(partial, dir); err != nil && !input.IsFolder(dir) {
		return "", fmt.Errorf("writing the cache: %w", err)
	}
	return dir, nil
}
