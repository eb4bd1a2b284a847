package gitops

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/revision"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// session reads the trees of one scenario. It is not safe for concurrent use.
type session struct {
	*labels
	reading *Reading
	fetcher *source.Fetcher
	cache   revision.Cache
	// copies holds that of each repository and revision.
	copies map[[2]string]*revision.Copy
	// bases holds the revisions that the working tree is compared with.
	bases map[string]bool
	// inflated holds the helmCharts that have been rendered, and parsed the objects of each file's text.
	inflated, parsed map[string][]object.Object
	others           otherRepositories
}

func newSession(fetcher *source.Fetcher, cache revision.Cache) *session {
	l := &labels{cacheName: filepath.Base(string(cache)), labelled: map[string]string{}, originals: map[string]string{}}
	return &session{
		labels: l, fetcher: fetcher, cache: cache,
		reading: &Reading{labels: l, components: map[entry]scenario.Component{}, versions: map[entry]*Version{}},
		copies:  map[[2]string]*revision.Copy{}, bases: map[string]bool{},
		inflated: map[string][]object.Object{}, parsed: map[string][]object.Object{}, others: newOtherRepositories(),
	}
}

// copyOf gives a repository's files at a revision. An empty one is the working tree.
func (s *session) copyOf(ctx context.Context, repository revision.Repository, at string) (c *revision.Copy, err error) {
	key := [2]string{repository.Root, at}
	if s.copies[key] != nil {
		return s.copies[key], nil
	}
	if s.bases[at] {
		var note string
		if at, note = repository.Base(ctx, at); note != "" {
			s.reading.note(note)
		}
	}
	if at == "" {
		c, err = repository.WorkingTree(ctx, s.cache, func(path string) bool { return isInReport(repository.Root, path) })
	} else {
		c, err = repository.Checkout(ctx, at, s.cache)
	}
	if err != nil {
		return nil, err
	}
	s.copies[key] = c
	s.addCopy(c.Root, repository.Root, at)
	return c, nil
}

// locateAt gives where a local path's file is in the copy of a revision.
func (s *session) locateAt(ctx context.Context, path, at string) (string, error) {
	repository, inside, err := revision.Find(ctx, path)
	if err != nil {
		return "", err
	}
	c, err := s.copyOf(ctx, repository, at)
	if err != nil {
		return "", err
	}
	return filepath.Join(c.Root, inside), nil
}

func isRemote(path string) bool { return source.IsURL(path) || strings.HasPrefix(path, "oci://") }
