package gitops

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// gitSource is a Git repository that a declaration names.
type gitSource struct {
	url string
	// revision is as it was written. pinned: it is a tag or a commit, and not a branch.
	revision string
	pinned   bool
	// isOwn: it is known to be this repository.
	isOwn bool
}

var (
	urlStart = regexp.MustCompile(`^([a-z+]+://)?([^@/]*@)?`)
	hostEnd  = regexp.MustCompile(`:(\d+/)?`)
)

// repositoryName is the same for a repository's HTTPS and SSH URLs.
func repositoryName(url string) string {
	name := hostEnd.ReplaceAllString(urlStart.ReplaceAllString(strings.ToLower(url), ""), "/")
	return strings.TrimSuffix(strings.TrimSuffix(name, "/"), ".git")
}

// isThis reports whether a URL is one of the clone's remotes, a fork of one, or what Flux was bootstrapped from.
func (r *reader) isThis(url string) bool {
	var bootstrap gitRepository
	if o, ok := r.objects[objectID("GitRepository", fluxSystem, fluxSystem)]; ok {
		_ = decodeSpec(o, &bootstrap) // its own Kustomization reports a fault in it
	}
	return slices.ContainsFunc(append([]string{bootstrap.URL}, r.remotes...), func(remote string) bool {
		return remote != "" && repositoryName(remote) == repositoryName(url)
	})
}

// open gives a path in a Git source. A source that cannot be told by its URL is taken for this repository
// if the path is here, as in a fork or a clone with no remote.
func (r *reader) open(ctx context.Context, u *unit, git gitSource, inside string) (string, error) {
	elsewhere := elsewhereError{
		where:  "another Git repository, " + source.Public(git.url),
		advice: "rehearse it in that repository; if it is this one, add its URL with git remote add",
		source: digest(git.url, git.revision),
	}
	found, err := r.locate(inside)
	if err != nil {
		return "", err
	}
	isThis := git.isOwn || r.isThis(git.url)
	hasTag := slices.Contains(r.tags, strings.TrimPrefix(git.revision, "refs/tags/"))
	if !isThis && !r.mayBeThis(git, inside, found, hasTag) {
		return "", elsewhere
	}
	if !git.pinned && !hasTag {
		r.track(u, git)
		return found, nil
	}
	elsewhere.where = fmt.Sprintf("the revision %s, which this clone lacks", git.revision)
	elsewhere.advice = "fetch it, as with git fetch --tags"
	if r.repository == nil {
		return "", elsewhere
	}
	root, err := r.checkout(ctx, *r.repository, git.revision)
	if err != nil {
		return "", elsewhere
	}
	u.notes = append(u.notes, fmt.Sprintf("%s is read at %s, which it is pinned to", u.id, git.revision))
	r.claim(u, found)
	return filepath.Join(root, inside), nil
}

func (r *reader) mayBeThis(git gitSource, inside, found string, hasTag bool) bool {
	hosted := slices.DeleteFunc(slices.Clone(r.remotes), func(url string) bool {
		return !strings.Contains(url, ":") || strings.HasPrefix(url, "file:")
	})
	isFork := slices.ContainsFunc(hosted, func(remote string) bool {
		return path.Base(repositoryName(remote)) == path.Base(repositoryName(git.url))
	})
	switch {
	case isFork:
		return true
	case git.pinned && !hasTag && len(hosted) > 0:
		return false
	case filepath.Join(".", inside) == ".": // every repository has it
		return len(hosted) == 0
	}
	return exists(found)
}

// track keeps the branch that a unit follows. The tree is read whatever it is, so a change of branch goes unread.
func (r *reader) track(u *unit, git gitSource) {
	branch := cmp.Or(git.revision, "HEAD")
	if slices.Contains([]string{"HEAD", "main", "master"}, branch) {
		branch = "its default branch"
	}
	u.tracks = repositoryName(git.url) + " at " + branch
}
