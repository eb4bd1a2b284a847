package gitops

import (
	"context"
	"errors"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/revision"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Session reads the trees of one scenario. It is not safe for concurrent use.
type Session struct {
	fetcher *source.Fetcher
	cache   revision.Cache
	// labels pairs each copy in the cache with what people know it by.
	labels []string
	// checkouts holds the copy of each repository and revision.
	checkouts map[[2]string]string
	// inflated holds the helmCharts that have been rendered.
	inflated map[string][]object.Object
}

// NewSession keeps copies of old revisions in the folder cache.
func NewSession(fetcher *source.Fetcher, cache string) *Session {
	return &Session{
		fetcher: fetcher, cache: revision.Cache(cache),
		checkouts: map[[2]string]string{}, inflated: map[string][]object.Object{},
	}
}

// Side is a path at a revision, with what is needed to read it.
type Side struct {
	// Component has GitOps, and may have At, Only, Skip and settings.
	scenario.Component
	Kubernetes string
	// Repo, Release and Values are those of the component's PlainChart.
	Repo, Release string
	Values        scenario.Values
	// mayBeGone: an earlier revision has the path, so the working tree need not.
	mayBeGone bool
}

// HasDeclarations reports whether a file or a folder seems to hold objects of Flux or Argo CD.
func HasDeclarations(path string) bool {
	declares := func(entry input.Entry) bool {
		if entry.Err != nil || entry.Hidden || !input.IsDataFile(entry.Path) {
			return false // reading the tree reports a file that cannot be read
		}
		text, _ := input.ReadFile(entry.Path, longestText)
		return gitOpsAPI.Match(input.ToUTF8(text))
	}
	if !input.IsFolder(path) {
		return declares(input.Entry{Path: path})
	}
	return slices.ContainsFunc(search(path, IsChart), declares)
}

var gitOpsAPI = regexp.MustCompile(`apiVersion"?:\s*["']?(argoproj\.io/v1alpha1|[a-z]+\.toolkit\.fluxcd\.io/v)`)

// checkout gives the root of a repository's files at a revision.
func (s *Session) checkout(ctx context.Context, repository revision.Repository, at string) (string, error) {
	key := [2]string{repository.Root, at}
	if dir, ok := s.checkouts[key]; ok {
		return dir, nil
	}
	dir, err := repository.Checkout(ctx, at, s.cache)
	if err == nil {
		s.checkouts[key] = dir
		s.addLabel(dir+string(filepath.Separator), at+":")
		s.addLabel(dir, at+":.")
	}
	return dir, err
}

func (s *Session) addLabel(path, label string) {
	s.labels = append(s.labels, path, label, source.Relative(path), label)
}

// Locate gives where a local path's file is, as it was at a revision.
func (s *Session) Locate(ctx context.Context, path, at string) (string, error) {
	if at == "" || isRemote(path) {
		return path, nil
	}
	repository, inside, err := revision.Find(ctx, path)
	if err != nil {
		return "", err
	}
	root, err := s.checkout(ctx, repository, at)
	return filepath.Join(root, inside), err
}

func isRemote(path string) bool { return source.IsURL(path) || strings.HasPrefix(path, "oci://") }

// label puts REVISION:PATH in the place of each path in the cache.
func (s *Session) label(text string) string {
	if len(s.labels) == 0 || !strings.Contains(text, filepath.Base(string(s.cache))) {
		return text
	}
	return strings.NewReplacer(s.labels...).Replace(text)
}

func (s *Session) labelled(at input.Pos) input.Pos {
	return input.Pos{File: source.Relative(s.label(at.File)), Line: at.Line}
}

// Explain makes problems name the revision that a file is from, and not its copy in the cache.
func (s *Session) Explain(err error) error {
	problems, ok := errors.AsType[input.Problems](err)
	if !ok {
		return err
	}
	var explained input.Problems
	for _, p := range problems {
		explained.Add(input.Pos{File: s.label(p.File), Line: p.Line}, "%s", s.label(p.Message))
	}
	return explained.Err()
}
