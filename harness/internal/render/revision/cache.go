package revision

import (
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// A copy that has not been used for this long is deleted when another is made.
const keepUnused = 48 * time.Hour

// Cache is a folder of copies, and holds nothing else. Runs side by side may share it.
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
	dir := filepath.Join(root, name)
	if err := os.Chtimes(dir, time.Now(), time.Now()); err == nil {
		return dir, nil
	}
	c.deleteUnused()
	partial, err := os.MkdirTemp(root, "partial-")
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

func (c Cache) deleteUnused() {
	entries, _ := os.ReadDir(string(c)) // a copy that stays only takes room
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > keepUnused {
			_ = os.RemoveAll(filepath.Join(string(c), entry.Name()))
		}
	}
}
