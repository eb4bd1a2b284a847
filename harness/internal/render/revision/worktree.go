package revision

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// WorkingTree copies what Git would commit. Ignored files are left out, and those outside a sparse checkout are kept.
// An untracked path for which isLeftOut is true is left out too.
func (r Repository) WorkingTree(ctx context.Context, cache Cache, isLeftOut func(path string) bool) (*Copy, error) {
	head, err := r.Checkout(ctx, "HEAD", cache)
	if err != nil {
		return nil, err
	}
	c := &Copy{commit: head.commit}
	if c.submodules, err = r.checkedOutSubmodules(ctx, cache, isLeftOut); err != nil {
		return nil, err
	}
	status, err := r.git(ctx, nil, "status", "--porcelain", "-z", "--untracked-files=all", "--no-renames", "--ignore-submodules=all")
	if err != nil {
		return nil, err
	}
	edits := []string{"the working tree"}
	for _, entry := range fields(status) {
		state, path := entry[:2], entry[3:]
		file := filepath.Join(r.Root, path)
		_, isSubmodule := c.submodules[path]
		// A path that ends in a slash is some other repository.
		if isSubmodule || state == "??" && (strings.HasSuffix(path, "/") || isLeftOut(file)) {
			continue
		}
		if _, err := os.Lstat(file); err != nil && state[0] != 'D' && state[1] == ' ' {
			return nil, fmt.Errorf("%s is staged, and is outside the sparse checkout; commit it first", path)
		}
		c.edited, edits = append(c.edited, path), append(edits, path, digestOf(file))
	}
	for path := range head.submodules {
		if _, stays := c.submodules[path]; !stays {
			c.edited, edits = append(c.edited, path), append(edits, path)
		}
	}
	c.Root, err = cache.Folder(c.name(r, fmt.Sprint(edits)), func(dir string) error {
		return cmp.Or(linkTree(head.Root, dir), r.copyEdits(c.edited, dir), r.keepLinksTrue(dir), c.addSubmodules(dir))
	})
	return c, err
}

func (r Repository) checkedOutSubmodules(
	ctx context.Context, cache Cache, isLeftOut func(path string) bool,
) (map[string]submodule, error) {
	listed, err := r.git(ctx, nil, "ls-files", "--stage", "-z")
	all := map[string]submodule{}
	for _, entry := range fields(listed) {
		rest, isSubmodule := strings.CutPrefix(entry, "160000 ")
		if !isSubmodule {
			continue
		}
		_, path, _ := strings.Cut(rest, "\t")
		s := submodule{commit: strings.Fields(rest)[0]}
		if inner, isThere := r.submodule(path); isThere {
			if s.files, err = inner.WorkingTree(ctx, cache, isLeftOut); err != nil {
				return nil, fmt.Errorf("the submodule %s: %w", path, err)
			}
			if s.files.commit != s.commit {
				s.checkedOut, s.isAhead = s.files.commit, inner.isAncestor(ctx, s.commit, s.files.commit)
			}
		}
		all[path] = s
	}
	return all, err
}

// copyEdits deletes first, since a file may have become a folder.
func (r Repository) copyEdits(paths []string, dir string) error {
	root, err := os.OpenRoot(dir) // a link in the copy must not lead a deletion out of it
	if err != nil {
		return err
	}
	defer root.Close()
	for _, path := range paths {
		_ = root.RemoveAll(path) // it fails only if a folder on the way is no longer one
		// Git has no empty folders.
		for folder := filepath.Dir(path); folder != "." && isEmptyFolder(root, folder); folder = filepath.Dir(folder) {
			if err := root.Remove(folder); err != nil {
				return err
			}
		}
	}
	for _, path := range paths {
		file := filepath.Join(r.Root, path)
		folder, _ := filepath.EvalSymlinks(filepath.Dir(file))
		if digestOf(file) == "" || folder != filepath.Dir(file) { // Git sees nothing behind a link
			continue
		}
		if err := root.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		// A path may be listed twice: as deleted from the index, and as untracked.
		if err := copyFile(file, filepath.Join(dir, path)); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	return nil
}

func isEmptyFolder(root *os.Root, folder string) bool {
	entries, err := fs.ReadDir(root.FS(), filepath.ToSlash(folder))
	return err == nil && len(entries) == 0
}

// copyFile copies a link as a link, and overwrites nothing.
func copyFile(from, to string) error {
	if target, err := os.Readlink(from); err == nil {
		return os.Symlink(target, to)
	}
	original, err := os.Open(from)
	if err != nil {
		return err
	}
	defer original.Close()
	info, err := original.Stat()
	if err != nil {
		return err
	}
	// A script stays one that can be run.
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|info.Mode()&0o100)
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, original)
	return errors.Join(err, copied.Close())
}

// digestOf is of a file's content, or of a link's target. It is empty for anything else.
func digestOf(path string) string {
	if target, err := os.Readlink(path); err == nil {
		return "a link to " + target
	}
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	sum := sha256.New()
	if file, err := os.Open(path); err == nil {
		defer file.Close()
		_, _ = io.Copy(sum, file) // reading the file for its objects reports a fault
	}
	return fmt.Sprintf("%x", sum.Sum(nil))
}
