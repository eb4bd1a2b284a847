package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/render/revision"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// otherRepositories holds the answer for each repository and revision, so that both sides read the same files, and
// wait only once for a server that is down.
type otherRepositories struct {
	remotes map[string]openedRemote
	folders map[[2]string]checkedOut
	// mayBeOwn holds the names of those that were taken for this repository at some revision. They are never
	// fetched, since the fetched files would hide a folder that the change deletes.
	mayBeOwn map[string]bool
}

type openedRemote struct {
	*revision.Remote
	err error
}

type checkedOut struct {
	dir string
	err error
}

func newOtherRepositories() otherRepositories {
	return otherRepositories{map[string]openedRemote{}, map[[2]string]checkedOut{}, map[string]bool{}}
}

// givenFolder gives the folder that sources has for a URL, if it has one.
func (t *tree) givenFolder(url string) string {
	for _, given := range slices.Sorted(maps.Keys(t.Sources)) {
		if repositoryName(given) == repositoryName(url) {
			return absolute(source.Locate(t.Sources[given]))
		}
	}
	return ""
}

// checkSources finds a folder that is missing, before it could pass for a repository that cannot be read.
func (t *tree) checkSources(problems *input.Problems) {
	for _, url := range slices.Sorted(maps.Keys(t.Sources)) {
		if dir := t.Sources[url]; !input.IsFolder(source.Locate(dir)) {
			problems.Add(dir.Pos, "the source for %s, %s, is not a folder", source.Public(url), dir.Value)
		}
	}
}

// openOther gives the root of another repository: from the folder that sources gives, from the mirror, or fetched.
func (r *reader) openOther(ctx context.Context, rel *release, git gitSource) (string, error) {
	dir, url := r.givenFolder(git.url), source.Public(git.url)
	if dir == "" {
		dir = r.inMirror(git.url)
	}
	isClone := exists(filepath.Join(dir, ".git")) && dir != ""
	isBare := exists(filepath.Join(dir, "HEAD")) && input.IsFolder(filepath.Join(dir, "objects")) && dir != ""
	if dir != "" && !isBare && (!isClone || isDefaultBranch(git.revision)) {
		// Every revision would be read from the same files, so a move to another is not covered.
		r.track(rel, git)
		r.remark(fmt.Sprintf("%s is read from %s, as that folder is now", url, source.Relative(dir)))
		return dir, nil
	}
	result := checkedOut{err: errors.New("the mirror lacks it")}
	if dir != "" || r.fetcher.Mirror == "" {
		result = r.checkOut(ctx, cmp.Or(dir, git.url), git)
	}
	if result.err != nil {
		why, _, _ := strings.Cut(result.err.Error(), "\n")
		elsewhere := otherRepository(git)
		elsewhere.where += " (" + why + ")"
		if dir != "" {
			elsewhere.advice = "fetch that revision into " + source.Relative(dir)
		}
		return "", elsewhere
	}
	if !git.pinned {
		r.remark(fmt.Sprintf("%s is read as its %s is now, on both sides", url, cmp.Or(git.revision, "default branch")))
	}
	return result.dir, nil
}

func otherRepository(git gitSource) elsewhereError {
	url := source.Public(git.url)
	return elsewhereError{
		where: "another Git repository, " + url, source: digest(git.url, git.revision),
		advice: "give a clone of it with --source " + url + "=DIR, or under sources in a scenario; " +
			"if it is this one, add its URL with git remote add",
	}
}

// inMirror gives the folder HOST/PATH or HOST/PATH.git of the mirror, if there is one.
func (s *session) inMirror(url string) string {
	for _, mirror := range []string{s.fetcher.Mirror, s.fetcher.Stock} {
		for _, name := range []string{repositoryName(url), repositoryName(url) + ".git"} {
			dir := filepath.Join(mirror, name)
			// The mirror may hold a folder of that name for a project's downloads.
			isRepository := exists(filepath.Join(dir, ".git")) || exists(filepath.Join(dir, "HEAD"))
			if mirror != "" && filepath.IsLocal(name) && isRepository {
				return absolute(dir)
			}
		}
	}
	return ""
}

func (r *reader) checkOut(ctx context.Context, location string, git gitSource) checkedOut {
	key := [2]string{location, git.revision}
	if result, done := r.others.folders[key]; done {
		return result
	}
	remote, done := r.others.remotes[location]
	if !done {
		rewritten := location
		if r.files.repository != nil {
			rewritten = r.files.repository.Rewritten(ctx, location)
		}
		remote.Remote, remote.err = revision.OpenRemote(ctx, rewritten)
		r.others.remotes[location] = remote
	}
	result := checkedOut{err: remote.err}
	if remote.err == nil {
		result.dir, result.err = remote.Checkout(ctx, git.revision, r.cache)
	}
	if result.err == nil {
		r.addCopy(result.dir, "", repositoryName(git.url)+"@"+cmp.Or(git.revision, "HEAD"))
	}
	r.others.folders[key] = result
	return result
}

func (t *tree) remark(note string) {
	if !slices.Contains(t.remarks, note) {
		t.remarks = append(t.remarks, note)
	}
}

// nameMirror is for a path that this repository has too. The other may be a mirror of it, which a merge would update.
func (r *reader) nameMirror(rel *release, git gitSource, found string) {
	r.unread = append(r.unread, unread{
		id: rel.id, field: "mirror", owner: rel, noEffect: true,
		mayRead: func(file string) bool { return isWithin(found, file) },
		Unread: Unread{
			Pos: rel.at, Name: rel.name, Advice: otherRepository(git).advice,
			What: rel.id + " comes from " + otherRepository(git).where + ", which may be a mirror of this one",
		},
	})
}
