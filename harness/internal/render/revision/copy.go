package revision

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// Copy is a folder in the cache that holds the files of a revision, or of the working tree.
type Copy struct {
	Root   string
	commit string
	// edited holds the paths at which the working tree differs from its commit.
	edited []string
	// submodules is by path.
	submodules map[string]submodule
}

type submodule struct {
	// commit is the one that the repository records.
	commit string
	// files is nil if the clone lacks the commit.
	files *Copy
	// checkedOut is set if the working tree has another commit. isAhead is true if that follows the recorded one.
	checkedOut string
	isAhead    bool
}

// Checkout copies the files of a revision.
func (r Repository) Checkout(ctx context.Context, revision string, cache Cache) (*Copy, error) {
	commit, err := r.commit(ctx, revision)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), r.missing(ctx, revision))
	}
	listed, err := r.git(ctx, nil, "ls-tree", "-r", "-d", "-z", commit)
	if err != nil {
		return nil, err
	}
	c := &Copy{commit: commit, submodules: map[string]submodule{}}
	for _, entry := range fields(listed) {
		if rest, isSubmodule := strings.CutPrefix(entry, "160000 commit "); isSubmodule {
			id, path, _ := strings.Cut(rest, "\t")
			s := submodule{commit: id}
			if inner, isThere := r.submodule(path); isThere {
				s.files, _ = inner.Checkout(ctx, id, cache) // Differences names one that is missing, if it matters
			}
			c.submodules[path] = s
		}
	}
	c.Root, err = cache.Folder(c.name(r, ""), func(dir string) error {
		return cmp.Or(r.export(ctx, commit, dir), r.keepLinksTrue(dir), c.addSubmodules(dir))
	})
	return c, err
}

func (r Repository) submodule(path string) (inner Repository, isCheckedOut bool) {
	inner = Repository{filepath.Join(r.Root, path)}
	_, err := os.Lstat(filepath.Join(inner.Root, ".git"))
	return inner, err == nil
}

// name tells apart the copies of two clones, since each has its own filters and submodules.
func (c *Copy) name(r Repository, edits string) string {
	folders := map[string]string{}
	for path, s := range c.submodules {
		folders[path] = cmp.Or(s.files, &Copy{}).Root
	}
	return fmt.Sprintf("%s-%.6x", c.commit, sha256.Sum256(fmt.Append(nil, folders, edits, r.Root)))
}

// export goes through an index of its own. git archive would drop the files that are marked export-ignore.
func (r Repository) export(ctx context.Context, commit, dir string) error {
	scratch, err := os.MkdirTemp("", "rehearse-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	env := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}
	// A sparse checkout must hide no file.
	whole := []string{"-c", "core.sparseCheckout=false", "-c", "index.sparse=false"}
	if _, err := r.git(ctx, env, append(whole, "read-tree", commit)...); err != nil {
		return err
	}
	_, err = r.git(ctx, env, append(whole, "checkout-index", "--all", "--prefix="+dir+string(filepath.Separator))...)
	return err
}

// addSubmodules leaves an empty folder for one that the clone lacks.
func (c *Copy) addSubmodules(dir string) error {
	for path, s := range c.submodules {
		target := filepath.Join(dir, path)
		err := cmp.Or(os.RemoveAll(target), os.MkdirAll(target, 0o700))
		if err == nil && s.files != nil {
			err = linkTree(s.files.Root, target)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// linkTree fills a folder with hard links, which take no room. Nothing writes to the files of a copy.
func linkTree(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		target := filepath.Join(to, strings.TrimPrefix(path, from))
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(target, 0o700)
		case entry.Type().IsRegular() && os.Link(path, target) == nil:
			return nil
		}
		return copyFile(path, target)
	})
}

// keepLinksTrue makes a link that leads into the repository lead into the copy, and any other to where it did.
func (r Repository) keepLinksTrue(dir string) error {
	return filepath.WalkDir(dir, func(link string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		target, err := os.Readlink(link)
		if err != nil {
			return err
		}
		folder := filepath.Join(r.Root, strings.TrimPrefix(filepath.Dir(link), dir))
		wanted := filepath.Join(folder, target)
		if filepath.IsAbs(target) {
			wanted = withRealFolders(target, r.Root)
		}
		inside, _ := filepath.Rel(r.Root, wanted) // both are absolute
		switch {
		case filepath.IsLocal(inside) != filepath.IsAbs(target):
			return nil
		case filepath.IsLocal(inside):
			wanted, _ = filepath.Rel(folder, wanted)
		}
		return cmp.Or(os.Remove(link), os.Symlink(wanted, link))
	})
}

// withRealFolders spells a path with root at its start, if it leads there through a link such as macOS's /tmp.
func withRealFolders(path, root string) string {
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if target, _ := filepath.EvalSymlinks(dir); target == root {
			return filepath.Join(root, strings.TrimPrefix(path, dir))
		}
	}
	return path
}
