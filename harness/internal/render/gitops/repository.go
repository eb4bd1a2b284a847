package gitops

import (
	"context"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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
	found, err := r.files.locate(inside)
	if err != nil {
		return "", err
	}
	given, name := r.givenFolder(git.url), repositoryName(git.url)
	isOwnFolder := r.files.repository != nil && given == r.files.repository.Root
	switch {
	case git.isOwn, isOwnFolder, given == "" && r.isThis(git.url):
		return r.openOwn(ctx, rel, git, inside, found)
	case given == "" && r.mayBeThis(git, found):
		r.others.mayBeOwn[name] = true
		return r.openOwn(ctx, rel, git, inside, found)
	}
	root, err := "", error(otherRepository(git))
	if given != "" || !r.others.mayBeOwn[name] && !r.isForkOf(git.url) {
		root, err = r.openOther(ctx, rel, git)
	}
	mayBeMirror := given == "" && filepath.Join(".", inside) != "." && !git.pinned
	if elsewhere, ok := errors.AsType[elsewhereError](err); ok && mayBeMirror {
		elsewhere.mayRead = func(file string) bool { return isWithin(found, file) }
		return "", elsewhere
	} else if mayBeMirror {
		r.nameMirror(rel, git, found)
	}
	return filepath.Join(root, inside), err
}

// rootOf gives the root of the repository in which open found a path.
func rootOf(found, inside string) string {
	return filepath.Clean(strings.TrimSuffix(found, strings.TrimPrefix(filepath.Join("/", inside), "/")))
}

// openOwn is open for this repository. found is the path in the revision at hand.
func (r *reader) openOwn(ctx context.Context, rel *release, git gitSource, inside, found string) (string, error) {
	hasTag := slices.Contains(r.files.tags, strings.TrimPrefix(git.revision, "refs/tags/"))
	if !git.pinned && !hasTag {
		r.track(rel, git)
		return found, nil
	}
	elsewhere := elsewhereError{
		where:  fmt.Sprintf("the revision %s, which this clone lacks", git.revision),
		advice: "fetch it, as with git fetch --tags", source: digest(git.url, git.revision),
	}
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
	return exists(found) && (r.isForkOf(git.url) || len(r.hostedRemotes()) == 0)
}

func (r *reader) hostedRemotes() []string {
	return filter(r.files.remotes, func(url string) bool { return strings.Contains(url, ":") && !strings.HasPrefix(url, "file:") })
}

func (r *reader) isForkOf(url string) bool {
	return slices.ContainsFunc(r.hostedRemotes(), func(remote string) bool {
		return path.Base(repositoryName(remote)) == path.Base(repositoryName(url))
	})
}

func isDefaultBranch(revision string) bool {
	return slices.Contains([]string{"", "HEAD", "main", "master"}, revision)
}

// track keeps the branches that a release follows. The same files are read whatever they are, so a change of branch
// goes unread.
func (r *reader) track(rel *release, git gitSource) {
	branch := git.revision
	if isDefaultBranch(branch) {
		branch = "its default branch"
	}
	all := append(strings.Split(rel.tracks, " and "), repositoryName(git.url)+" at "+branch)
	rel.tracks = strings.TrimPrefix(strings.Join(slices.Compact(slices.Sorted(slices.Values(all))), " and "), " and ")
}
