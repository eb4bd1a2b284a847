package gitops

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore/gitignore"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/render/revision"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// place is where a tree's files are.
type place struct {
	// path is absolute, unless it is remote.
	path     string
	isRemote bool
	// isRenamed is true if the path is the one that the next revision renames.
	isRenamed bool
	// root is what the paths in declarations start from. rootKnown is true once one of them was found there.
	root      string
	rootKnown bool

	repository *revision.Repository
	// repositoryRoot holds the revision's files. It is the root, unless the tree is a copy inside another repository.
	repositoryRoot string
	// copy is nil for files that are read where they are.
	copy          *revision.Copy
	remotes, tags []string

	// built and hashed hold each result, since the tree may be followed twice.
	built  map[string]built
	hashed map[string]hashed
	// sourceIgnores holds the patterns of the .sourceignore files under each root.
	sourceIgnores map[string][]gitignore.Pattern
	// copiedFrom holds the original of each file in a generated artifact.
	copiedFrom map[string]string
	// skippedEntries holds what each search of a folder did not read.
	skippedEntries []skippedEntry
}

func newPlace() *place {
	return &place{
		built: map[string]built{}, hashed: map[string]hashed{},
		sourceIgnores: map[string][]gitignore.Pattern{}, copiedFrom: map[string]string{},
	}
}

// placeOfCopy gives the whole of a repository that has been copied at a revision, or nil if none has.
func (s *session) placeOfCopy(at string) *place {
	for _, key := range slices.SortedFunc(maps.Keys(s.copies), func(a, b [2]string) int { return cmp.Compare(a[0], b[0]) }) {
		if key[1] == at {
			p := newPlace()
			p.repository, p.copy = &revision.Repository{Root: key[0]}, s.copies[key]
			p.root, p.repositoryRoot = p.copy.Root, p.copy.Root
			return p
		}
	}
	return nil
}

func (s *session) findPlace(ctx context.Context, v side) (*place, error) {
	p := newPlace()
	if isRemote(v.GitOps.Value) || v.chart.Repo != "" {
		p.path, p.isRemote = v.GitOps.Value, true
		return p, nil
	}
	written := source.Locate(v.GitOps)
	repository, inside, err := revision.Find(ctx, written)
	if err != nil && v.At.Value != "" {
		return nil, err
	} else if err != nil {
		p.path = absolute(written)
		return p, nil //nolint:nilerr // a path needs no repository unless a revision is asked for
	}
	p.repository, p.remotes, p.tags = &repository, repository.Remotes(ctx), repository.Tags(ctx)
	p.root = repository.Root
	if v.fromCopy {
		if p.copy, err = s.copyOf(ctx, repository, v.At.Value); err != nil {
			return nil, err
		}
		p.root = p.copy.Root
	}
	// Git ignores the path, and it was asked for all the same.
	if v.At.Value == "" && exists(written) && !exists(filepath.Join(p.root, inside)) && repository.Ignores(ctx, inside) {
		p.copy, p.root = nil, repository.Root
	}
	p.repositoryRoot, p.path = p.root, filepath.Join(p.root, inside)
	if input.IsFolder(p.path) {
		p.path = resolved(p.path)
	}
	return p, nil
}

// differences lists what differs between two places, from the folders that top gives.
func differences(ctx context.Context, old, next *place) ([]revision.Difference, error) {
	switch {
	case old.copy != nil && next.copy != nil && *old.repository == *next.repository:
		return old.repository.Differences(ctx, old.copy, next.copy)
	case input.IsFolder(old.path) && input.IsFolder(next.path):
		return revision.Between(old.path, next.path), nil
	}
	return nil, nil
}

// top is the folder that the paths of its differences from another place start from.
func (p *place) top(other *place) string {
	if p.copy != nil && other.copy != nil && *p.repository == *other.repository {
		return p.copy.Root
	}
	return p.path
}

// findOldPath follows a renamed path: to the one that the change deletes, and that had most of the same files.
func (s *session) findOldPath(ctx context.Context, v side, old, next *place) error {
	if !exists(next.path) || next.copy == nil {
		return nil
	}
	changed, err := differences(ctx, old, next)
	if err != nil {
		return err
	}
	inside, votes, files := below(next.root, next.path), map[string]int{}, 0
	deleted := map[string][]string{}
	for _, d := range changed {
		if !exists(filepath.Join(next.root, d.Path)) {
			deleted[filepath.Base(d.Path)] = append(deleted[filepath.Base(d.Path)], d.Path)
		}
	}
	for _, d := range changed {
		if !isWithin(inside, d.Path) {
			continue
		}
		files++
		for _, path := range deleted[filepath.Base(d.Path)] {
			was, hasSameEnd := strings.CutSuffix(path, strings.TrimPrefix(d.Path, inside))
			if hasSameEnd && !exists(filepath.Join(next.root, was)) {
				votes[was]++
			}
		}
	}
	candidates := slices.SortedFunc(maps.Keys(votes), func(a, b string) int { return cmp.Or(votes[b]-votes[a], cmp.Compare(a, b)) })
	if len(candidates) == 0 || 2*votes[candidates[0]] < files {
		s.reading.note(fmt.Sprintf("%s is not in %s, so all that it deploys is new", inside, v.At.Value))
		return nil
	}
	old.path, old.isRenamed = filepath.Join(old.root, candidates[0]), true
	s.reading.note(fmt.Sprintf("%s is not in %s; it was renamed from %s, which is the old side", inside, v.At.Value, candidates[0]))
	return nil
}

// locate gives a path that a declaration names. Outside Git, or in a copy inside another repository, the root is the
// nearest folder above that has the path.
func (p *place) locate(path string) (string, error) {
	path = filepath.Join(".", path)
	if !filepath.IsLocal(path) {
		return "", fmt.Errorf("the path %s leaves the repository", path)
	}
	if p.rootKnown || p.root != "" && exists(filepath.Join(p.root, path)) {
		p.rootKnown = p.rootKnown || path != "."
		return filepath.Join(p.root, path), nil
	}
	for dir := p.path; dir != p.root && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if input.IsFolder(dir) && exists(filepath.Join(dir, path)) {
			p.root, p.rootKnown = dir, path != "."
			return filepath.Join(dir, path), nil
		}
	}
	return filepath.Join(cmp.Or(p.root, p.path), path), nil
}

// shortName gives a file from the path, or else from the root. It is the same at each revision.
func (p *place) shortName(file string) string {
	if isWithin(p.path, file) || p.root == "" {
		return below(p.path, file)
	}
	return below(p.root, file)
}
