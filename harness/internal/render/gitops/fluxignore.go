package gitops

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/sourceignore"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

const sourceIgnoreFile = sourceignore.IgnoreFile

// openForFlux is open for a GitRepository, which leaves out what .sourceignore and its own ignore name.
func (r *reader) openForFlux(ctx context.Context, rel *release, git gitSource, ignore, inside string) (string, error) {
	found, err := r.open(ctx, rel, git, inside)
	if err != nil {
		return "", err
	}
	root := rootOf(found, inside)
	patterns, loaded := r.files.sourceIgnores[root]
	if !loaded {
		if patterns, err = sourceignore.LoadIgnorePatterns(root, nil); err != nil {
			return "", fmt.Errorf("reading %s: %w", sourceIgnoreFile, err)
		}
		r.files.sourceIgnores[root] = patterns
	}
	r.claim(rel, filepath.Join(root, sourceIgnoreFile))
	if patterns = slices.Concat(patterns, sourceignore.ReadPatterns(strings.NewReader(ignore), nil)); len(patterns) > 0 {
		matcher := sourceignore.NewMatcher(patterns)
		isIgnored := func(file string) bool {
			return matcher.Match(strings.Split(filepath.ToSlash(below(root, file)), "/"), false)
		}
		rel.isIgnored = func(path string) bool {
			if !isWithin(root, path) || !input.IsFolder(path) {
				return isWithin(root, path) && isIgnored(path)
			}
			// An archive has no empty folders.
			return !slices.ContainsFunc(search(path, nil), func(entry input.Entry) bool { return !isIgnored(entry.Path) })
		}
	}
	return found, nil
}

// checkNotIgnored finds a file that a release needs, and that its source leaves out.
func (r *reader) checkNotIgnored(rel *release, paths ...string) error {
	for _, path := range paths {
		if rel.isIgnored != nil && rel.isIgnored(path) {
			return fmt.Errorf("it needs %s, which %s or its source's ignore leaves out", r.files.shortName(path), sourceIgnoreFile)
		}
	}
	return nil
}

// checkChartNotIgnored is for the parts of a local chart that Helm renders.
func (r *reader) checkChartNotIgnored(rel *release, dir string) error {
	if rel.isIgnored == nil {
		return nil
	}
	for _, entry := range search(dir, nil) {
		name := filepath.ToSlash(below(dir, entry.Path))
		isRendered := name == "Chart.yaml" || strings.HasPrefix(name, "templates/") || chartContent.MatchString(name)
		if err := r.checkNotIgnored(rel, entry.Path); err != nil && isRendered && !isForPeople(name) {
			return err
		}
	}
	return nil
}
