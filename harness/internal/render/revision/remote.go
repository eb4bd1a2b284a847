package revision

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/Masterminds/semver/v3"
)

// Remote is some other Git repository. The user's own Git reaches it, with the user's own logins and settings.
type Remote struct {
	// location is a URL or an absolute path.
	location string
	// refs holds the commit of each branch and tag by its full name, and that of HEAD.
	refs map[string]string
}

var (
	// gitURL leaves out Git's remote helpers, since a repository's text must not choose a program to run.
	gitURL      = regexp.MustCompile(`^((https?|ssh|git|file)://[^-]|\w[\w.-]*@\w[\w.-]*:[^:]|/)`)
	fullCommit  = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)
	shortCommit = regexp.MustCompile(`^[0-9a-f]{7,39}$`)
)

// Rewritten gives a URL as this clone's url.*.insteadOf settings have it. It reaches no server.
func (r Repository) Rewritten(ctx context.Context, url string) string {
	if !gitURL.MatchString(url) {
		return url // OpenRemote refuses it
	}
	rewritten, _ := r.git(ctx, nil, "ls-remote", "--get-url", "--", url) // with no answer, it stays as written
	return cmp.Or(rewritten, url)
}

// OpenRemote lists the branches and tags at a URL, or in the clone at an absolute path.
func OpenRemote(ctx context.Context, location string) (*Remote, error) {
	if !gitURL.MatchString(location) {
		return nil, errors.New("that is not a URL of HTTPS, SSH or Git")
	}
	// It runs outside any repository, whose settings would be for other remotes.
	listed, err := Repository{string(filepath.Separator)}.git(ctx, nil, "ls-remote", "--", location,
		"HEAD", "refs/heads/*", "refs/tags/*", "refs/remotes/origin/*")
	r := &Remote{location, map[string]string{}}
	for line := range strings.Lines(listed) {
		// A tag's own commit comes after the tag, and so replaces it.
		commit, name, _ := strings.Cut(strings.TrimSpace(line), "\t")
		r.refs[strings.TrimSuffix(name, asGiven)] = commit
	}
	return r, err
}

// resolve takes a branch, a tag, a commit, or a range of versions. An empty one is the default branch.
func (r *Remote) resolve(revision string) (commit string) {
	revision = cmp.Or(revision, "HEAD")
	for _, start := range []string{"", "refs/tags/", "refs/heads/", "refs/remotes/origin/"} {
		commit = cmp.Or(commit, r.refs[start+revision])
	}
	if commit != "" || fullCommit.MatchString(revision) || shortCommit.MatchString(revision) {
		return cmp.Or(commit, revision)
	}
	wanted, err := semver.NewConstraint(revision)
	if err != nil {
		return ""
	}
	var newest *semver.Version
	for name, tagged := range r.refs {
		tag, isTag := strings.CutPrefix(name, "refs/tags/")
		version, err := semver.NewVersion(tag)
		if !isTag || err != nil || !wanted.Check(version) {
			continue
		}
		if newest == nil || cmp.Or(version.Compare(newest), cmp.Compare(tag, newest.Original())) > 0 {
			newest, commit = version, tagged
		}
	}
	return commit
}

// Checkout gives a folder in the cache with the files of a revision. It fetches them only if they are not there.
func (r *Remote) Checkout(ctx context.Context, revision string, cache Cache) (string, error) {
	commit := r.resolve(revision)
	if commit == "" {
		return "", fmt.Errorf("it has no branch or tag %q", cmp.Or(revision, "HEAD"))
	}
	return cache.Folder("remote "+r.location+" "+commit, func(dir string) error {
		scratch, err := os.MkdirTemp("", "rehearse-fetch-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(scratch)
		clone := Repository{scratch}
		if err := r.fetch(ctx, clone, commit); err != nil {
			return err
		}
		return cmp.Or(clone.export(ctx, commit, dir), dropLinksOutside(dir))
	})
}

// fetch takes the whole history only if the one commit cannot be had. No server finds a commit by a short name.
func (r *Remote) fetch(ctx context.Context, into Repository, commit string) error {
	if _, err := into.git(ctx, nil, "init", "--quiet", "--template="); err != nil {
		return err
	}
	fetch := []string{"-c", "maintenance.auto=false", "fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}
	if _, err := into.git(ctx, nil, append(fetch, "--depth=1", "--", r.location, commit)...); err == nil {
		return nil
	}
	all := []string{"--", r.location, "refs/heads/*:refs/remotes/other/*", "refs/tags/*:refs/tags/*"}
	if _, err := into.git(ctx, nil, append(fetch, all...)...); err != nil {
		return err
	}
	if _, err := into.commit(ctx, commit); err != nil {
		return cmp.Or(context.Cause(ctx), fmt.Errorf("it has no commit %s", commit))
	}
	return nil
}

// dropLinksOutside keeps another repository from reading this machine's files. Flux and Argo CD refuse such links too.
func dropLinksOutside(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type()&fs.ModeSymlink == 0 {
			return err
		}
		if _, leadsOut := root.Stat(path); leadsOut != nil {
			return root.Remove(path)
		}
		return nil
	})
}
