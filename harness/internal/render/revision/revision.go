// Package revision reads a Git repository's files as they were, and changes nothing in the repository.
package revision

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

const gitTimeout = 5 * time.Minute

// Repository is a working tree.
type Repository struct {
	// Root is absolute, with no link in it.
	Root string
}

// Find gives the repository that a path is in, and the path from its root. The path need not exist.
func Find(ctx context.Context, path string) (Repository, string, error) {
	dir, err := filepath.Abs(path)
	if err != nil {
		return Repository{}, "", err
	}
	rest := ""
	for !input.IsFolder(dir) {
		dir, rest = filepath.Dir(dir), filepath.Join(filepath.Base(dir), rest)
	}
	out, err := Repository{dir}.git(ctx, nil, "rev-parse", "--show-toplevel", "--show-prefix")
	if errors.Is(err, exec.ErrNotFound) {
		return Repository{}, "", errors.New("reading a revision needs git, which is not on the PATH")
	} else if err != nil {
		return Repository{}, "", fmt.Errorf("%s is not in a Git repository that can be read: %w", path, err)
	}
	root, prefix, _ := strings.Cut(out, "\n")
	return Repository{root}, filepath.Join(".", throughLinks(root, dir, prefix), rest), nil
}

// throughLinks gives a folder's path from the root as it was written, since a link in the repository may lead
// elsewhere at another revision. prefix is that path with no link in it.
func throughLinks(root, dir, prefix string) string {
	for link := dir; link != filepath.Dir(link); link = filepath.Dir(link) {
		target, err := os.Readlink(link)
		if err != nil || filepath.IsAbs(target) {
			continue
		}
		parent, _ := filepath.EvalSymlinks(filepath.Dir(link)) // it holds the link
		inside, err := filepath.Rel(root, parent)
		if err == nil && filepath.IsLocal(inside) && filepath.IsLocal(filepath.Join(inside, target)) {
			prefix = filepath.Join(inside, strings.TrimPrefix(dir, filepath.Dir(link)))
		}
	}
	return prefix
}

func (r Repository) git(ctx context.Context, env []string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, gitTimeout, fmt.Errorf("git %s did not end in %s", args[0], gitTimeout))
	defer cancel()
	// No hook runs, nothing is written beside the index, and a sparse checkout hides no file.
	options := []string{
		"-C", r.Root, "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false",
		"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c", "index.sparse=false",
	}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Env = append(append(os.Environ(), "GIT_TERMINAL_PROMPT=0"), env...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil && stderr.Len() > 0 {
		err = errors.New(strings.TrimPrefix(strings.TrimSpace(stderr.String()), "fatal: "))
	}
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), err)
	}
	return strings.TrimSuffix(string(out), "\n"), nil
}

func (r Repository) commit(ctx context.Context, revision string) (string, error) {
	return r.git(ctx, nil, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+"^{commit}")
}

// Tags gives the names of the clone's tags.
func (r Repository) Tags(ctx context.Context) []string {
	out, _ := r.git(ctx, nil, "for-each-ref", "--format=%(refname:strip=2)", "refs/tags") // a missing tag is reported where it is used
	return strings.Fields(out)
}

// IsTracked reports whether a file is in the index of the repository that it lies in.
func IsTracked(ctx context.Context, file string) bool {
	_, err := Repository{filepath.Dir(file)}.git(ctx, nil, "ls-files", "--error-unmatch", "--", ":(literal)"+filepath.Base(file))
	return err == nil
}

// Ignored gives the untracked files and folders that Git ignores, as absolute paths.
func (r Repository) Ignored(ctx context.Context) (paths []string) {
	// If it fails, nothing is left out.
	out, _ := r.git(ctx, nil, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	for _, name := range fields(out) {
		paths = append(paths, filepath.Join(r.Root, name))
	}
	return paths
}

func fields(out string) []string { return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }) }

// Submodule gives the commit that a path from the root is pinned to, or nothing if it is no submodule.
// An empty revision is the index.
func (r Repository) Submodule(ctx context.Context, revision, path string) string {
	id, _ := r.git(ctx, nil, "rev-parse", "--quiet", "--verify", "--end-of-options", revision+":"+filepath.ToSlash(path))
	return id
}

// YAMLWith gives the YAML files that hold any of the texts, from the root. An empty revision is the working tree.
func (r Repository) YAMLWith(ctx context.Context, revision string, texts ...string) (files []string, err error) {
	args := []string{"grep", "--files-with-matches", "--null", "--no-color", "--no-recurse-submodules", "--fixed-strings"}
	for _, text := range texts {
		args = append(args, "-e", text)
	}
	where := "--untracked"
	if revision != "" {
		if where, err = r.commit(ctx, revision); err != nil {
			return nil, err
		}
	}
	out, err := r.git(ctx, nil, append(args, where, "--", ":(icase)*.yaml", ":(icase)*.yml")...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil, nil // no file matches
	}
	for _, file := range fields(out) {
		files = append(files, strings.TrimPrefix(file, where+":"))
	}
	return files, err
}

// Remotes gives the URL of each remote.
func (r Repository) Remotes(ctx context.Context) (urls []string) {
	out, _ := r.git(ctx, nil, "config", "--get-regexp", `^remote\..*\.url$`) // it fails when there is none
	for line := range strings.Lines(out) {
		_, url, _ := strings.Cut(strings.TrimSpace(line), " ")
		urls = append(urls, url)
	}
	return urls
}

// Checkout gives a folder in the cache that holds the files of a revision.
func (r Repository) Checkout(ctx context.Context, revision string, cache Cache) (string, error) {
	commit, err := r.commit(ctx, revision)
	if err != nil {
		return "", cmp.Or(context.Cause(ctx), r.missing(ctx, revision))
	}
	submodules, err := r.submodules(ctx, commit)
	if err != nil {
		return "", err
	}
	// Each clone has its own filters and submodules, so two may not share a copy.
	key := fmt.Sprintf("%s-%.6x", commit, sha256.Sum256(fmt.Append(nil, r.Root, submodules)))
	return cache.Folder(key, func(dir string) error {
		err := r.export(ctx, commit, dir)
		for path, pinned := range submodules {
			err = cmp.Or(err, Repository{filepath.Join(r.Root, path)}.export(ctx, pinned, filepath.Join(dir, path)))
		}
		return err
	})
}

func (r Repository) missing(ctx context.Context, revision string) error {
	shallow, _ := r.git(ctx, nil, "rev-parse", "--is-shallow-repository") // only for the advice
	if shallow == "true" {
		return fmt.Errorf("this clone is shallow, and lacks the revision %q; fetch it with git fetch --unshallow origin "+
			"'+refs/heads/*:refs/remotes/origin/*', or give actions/checkout fetch-depth: 0", revision)
	}
	if _, err := r.commit(ctx, "origin/"+revision); err == nil {
		return fmt.Errorf("the repository has no revision %q; did you mean %q?", revision, "origin/"+revision)
	}
	return fmt.Errorf("the repository has no revision %q; check its name, or git fetch it", revision)
}

// export goes through an index of its own. git archive would drop the files that are marked export-ignore.
func (r Repository) export(ctx context.Context, commit, dir string) error {
	scratch, err := os.MkdirTemp("", "rehearse-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	env := []string{"GIT_INDEX_FILE=" + filepath.Join(scratch, "index")}
	if _, err := r.git(ctx, env, "read-tree", commit); err != nil {
		return err
	}
	_, err = r.git(ctx, env, "checkout-index", "--all", "--prefix="+dir+string(filepath.Separator))
	return err
}

// submodules gives the commit of each submodule that this clone has fetched. The others are left as empty folders.
func (r Repository) submodules(ctx context.Context, commit string) (map[string]string, error) {
	out, err := r.git(ctx, nil, "ls-tree", "-r", "-d", "-z", commit)
	pinned := map[string]string{}
	for entry := range strings.SplitSeq(out, "\x00") {
		rest, isSubmodule := strings.CutPrefix(entry, "160000 commit ")
		if !isSubmodule {
			continue
		}
		id, path, _ := strings.Cut(rest, "\t")
		if _, err := (Repository{filepath.Join(r.Root, path)}).commit(ctx, id); err == nil {
			pinned[path] = id
		}
	}
	return pinned, err
}
