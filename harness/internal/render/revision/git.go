// Package revision reads a Git repository's files as they were, and changes nothing in the repository.
package revision

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

const gitTimeout = 5 * time.Minute

// HookVariables are set by Git for its hooks. They would point a git command for any other folder at the hook's
// repository.
var HookVariables = []string{
	"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX", "GIT_COMMON_DIR", "GIT_IMPLICIT_WORK_TREE",
}

// Environment is that of this process, less the HookVariables.
func Environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(HookVariables, name)
	})
}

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
	late := fmt.Errorf("git %s did not end in %s", strings.Join(args, " "), gitTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, gitTimeout, late)
	defer cancel()
	// No hook runs, and nothing is written beside the index.
	options := []string{
		"-C", r.Root, "-c", "core.hooksPath=" + os.DevNull, "-c", "core.fsmonitor=false",
		"-c", "core.splitIndex=false",
	}
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	// With no terminal, SSH cannot wait for a password. It ends with git.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.Env = slices.Concat(Environment(), []string{"GIT_TERMINAL_PROMPT=0", "GIT_OPTIONAL_LOCKS=0"}, env)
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

func fields(out string) []string { return strings.FieldsFunc(out, func(c rune) bool { return c == 0 }) }

// Remotes gives the URL of each remote.
func (r Repository) Remotes(ctx context.Context) (urls []string) {
	out, _ := r.git(ctx, nil, "config", "--get-regexp", `^remote\..*\.url$`) // it fails when there is none
	for line := range strings.Lines(out) {
		_, url, _ := strings.Cut(strings.TrimSpace(line), " ")
		urls = append(urls, url)
	}
	return urls
}

// YAMLWith gives the YAML files under a folder that hold any of the texts, from that folder.
// isCopy says that the folder is a Copy, and so holds nothing that Git ignores.
func YAMLWith(ctx context.Context, dir string, isCopy bool, texts ...string) ([]string, error) {
	args := []string{"grep", "--no-index", "--files-with-matches", "--null", "--no-color", "--fixed-strings"}
	if !isCopy {
		args = append(args, "--exclude-standard")
	}
	for _, text := range texts {
		args = append(args, "-e", text)
	}
	args = append(args, "--", ":(icase)*.yaml", ":(icase)*.yml")
	// The cache may lie in some other repository.
	out, err := Repository{dir}.git(ctx, []string{"GIT_CEILING_DIRECTORIES=" + filepath.Dir(dir)}, args...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return nil, nil // no file matches
	}
	return fields(out), err
}

// Ignores reports whether Git ignores a path from the root, or all that is in it.
func (r Repository) Ignores(ctx context.Context, path string) bool {
	_, err := r.git(ctx, nil, "check-ignore", "--no-index", "--", path, filepath.Join(path, "any.yaml"))
	return err == nil
}
