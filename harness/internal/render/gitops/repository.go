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
	// revision is as it was written. pinned is true if it is a tag or a commit, and not a branch.
	revision string
	pinned   bool
	// isOwn is true if it is known to be this repository.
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
	if o, ok := r.objects[bootstrapSource]; ok {
		_ = decodeSpec(o, &bootstrap) // its own Kustomization reports a fault in it
	}
	return slices.ContainsFunc(append([]string{bootstrap.URL}, r.files.remotes...), func(remote string) bool {
		return remote != "" && repositoryName(remote) == repositoryName(url)
	})
}

// open gives a path in a Git source.
func (r *reader) open(ctx context.Context, rel *release, git gitSource, inside string) (string, error) {
	elsewhere := elsewhereError{
		where:  "another Git repository, " + source.Public(git.url),
		advice: "rehearse it in that repository; if it is this one, add its URL with git remote add",
		source: digest(git.url, git.revision),
	}
	found, err := r.files.locate(inside)
	if err != nil {
		return "", err
	}
	isThis := git.isOwn || r.isThis(git.url)
	hasTag := slices.Contains(r.files.tags, strings.TrimPrefix(git.revision, "refs/tags/"))
	if !isThis && !r.mayBeThis(git, found) {
		if filepath.Join(".", inside) != "." && !git.pinned { // it may yet be a mirror of this one
			elsewhere.mayRead = func(file string) bool { return isWithin(found, file) }
		}
		return "", elsewhere
	}
	if !git.pinned && !hasTag {
		r.track(rel, git)
		return found, nil
	}
	elsewhere.where = fmt.Sprintf("the revision %s, which this clone lacks", git.revision)
	elsewhere.advice = "fetch it, as with git fetch --tags"
	if r.files.repository == nil {
		return "", elsewhere
	}
	pinned, err := r.copyOf(ctx, *r.files.repository, git.revision)
	if err != nil {
		return "", elsewhere
	}
	rel.notes = append(rel.notes, fmt.Sprintf("%s is read at %s, which it is pinned to", rel.id, git.revision))
	r.claim(rel, found)
	return filepath.Join(pinned.Root, inside), nil
}

// mayBeThis is for a source that is none of the remotes. It takes one for this repository if its path is here,
// and the clone is a fork of it or has no remote to tell by.
func (r *reader) mayBeThis(git gitSource, found string) bool {
	hosted := filter(r.files.remotes, func(url string) bool { return strings.Contains(url, ":") && !strings.HasPrefix(url, "file:") })
	isFork := slices.ContainsFunc(hosted, func(remote string) bool {
		return path.Base(repositoryName(remote)) == path.Base(repositoryName(git.url))
	})
	return exists(found) && (isFork || len(hosted) == 0)
}

// track keeps the branch that a release follows. The tree is read whatever it is, so a change of branch goes unread.
func (r *reader) track(rel *release, git gitSource) {
	branch := cmp.Or(git.revision, "HEAD")
	if slices.Contains([]string{"HEAD", "main", "master"}, branch) {
		branch = "its default branch"
	}
	rel.tracks = repositoryName(git.url) + " at " + branch
}
