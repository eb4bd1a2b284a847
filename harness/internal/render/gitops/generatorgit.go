package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

type gitGenerator struct {
	ownTemplate
	ownValues
	RepoURL, Revision, PathParamPrefix string
	Directories, Files                 []gitPattern
	// RequeueAfterSeconds only says how often Argo CD looks.
	RequeueAfterSeconds int
}

type gitPattern struct {
	Path    string
	Exclude bool
}

// git gives parameters for each folder that matches, or for each entry of each file that does.
func (e *expansion) git(ctx context.Context, g gitGenerator) (all []parameters, err error) {
	if len(g.Directories)+len(g.Files) == 0 {
		return nil, errors.New("a git generator needs directories or files")
	}
	found, err := e.matching(ctx, g)
	if err != nil {
		return nil, err
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		entries, folder, file := []map[string]any{nil}, name, ""
		if len(g.Directories) == 0 {
			folder, file = path.Dir(name), path.Base(name)
			if entries, err = e.entriesIn(ctx, found[name]); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
		for _, entry := range entries {
			p := e.inForm(entry)
			maps.Copy(p, e.pathParameters(g.PathParamPrefix, folder, file))
			if p, err = e.withValues(ctx, p, g.ownValues); err != nil {
				return nil, err
			}
			all = append(all, p)
		}
	}
	return all, nil
}

// matching gives where each match is, by its path in the repository. An exclusion wins, wherever it is in the list.
func (e *expansion) matching(ctx context.Context, g gitGenerator) (map[string]string, error) {
	patterns, wantsFolders := g.Directories, len(g.Directories) > 0
	matches := func(pattern, name string) bool {
		matched, _ := path.Match(pattern, name) // Argo CD too skips a bad pattern
		return matched
	}
	if !wantsFolders {
		patterns, matches = g.Files, matchesAsGit
	}
	found := map[string]string{}
	for _, pattern := range filter(patterns, func(p gitPattern) bool { return !p.Exclude }) {
		git, inside := argoSource{RepoURL: g.RepoURL, TargetRevision: g.Revision}.git(), fixedFolder(pattern.Path)
		start, err := e.open(ctx, e.set.release, git, inside)
		if err != nil {
			return nil, err
		}
		root := rootOf(start, inside)
		err = filepath.WalkDir(start, func(file string, entry fs.DirEntry, err error) error {
			name := filepath.ToSlash(below(root, file))
			switch {
			case errors.Is(err, fs.ErrNotExist): // a folder that is missing has no match
			case err != nil:
				return err
			case file == root:
			case entry.IsDir() && (entry.Name() == ".git" || wantsFolders && strings.HasPrefix(entry.Name(), ".")):
				return filepath.SkipDir
			case entry.IsDir() == wantsFolders && matches(pattern.Path, name):
				found[name] = file
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	maps.DeleteFunc(found, func(name, _ string) bool {
		return slices.ContainsFunc(patterns, func(p gitPattern) bool { return p.Exclude && matches(p.Path, name) })
	})
	return found, nil
}

// matchesAsGit is Argo CD's default for files, which it lists with git ls-files. There a * matches a slash too.
func matchesAsGit(pattern, name string) bool {
	pattern = path.Clean(pattern)
	compiled, err := glob.Compile(pattern)
	return err == nil && compiled.Match(name) || strings.HasPrefix(name, pattern+"/")
}

// entriesIn reads a file that holds one map, or a list of them.
func (e *expansion) entriesIn(ctx context.Context, file string) (entries []map[string]any, err error) {
	e.claim(e.set.release, file)
	data, err := e.fetcher.Read(ctx, file)
	if err != nil {
		return nil, err
	}
	var one map[string]any
	if yaml.Unmarshal(data, &one) == nil {
		entries = append(entries, one)
	} else if yaml.Unmarshal(data, &entries) != nil {
		return nil, errors.New("it is not YAML or JSON with a map, or a list of maps")
	}
	for _, entry := range entries {
		secret.Learn(entry)
	}
	return entries, nil
}

// pathParameters takes an empty file for a folder.
func (e *expansion) pathParameters(prefix, folder, file string) parameters {
	parts := map[string]any{"basename": path.Base(folder), "basenameNormalized": normalize(path.Base(folder))}
	if file != "" {
		parts["filename"], parts["filenameNormalized"] = file, normalize(file)
	}
	var segments []any
	for segment := range strings.SplitSeq(folder, "/") {
		segments = append(segments, segment)
	}
	if e.spec.GoTemplate {
		parts["path"], parts["segments"] = folder, segments
		if prefix != "" {
			parts = map[string]any{"path": parts}
		}
		return parameters{cmp.Or(prefix, "path"): parts}
	}
	name := strings.TrimPrefix(prefix+".path", ".")
	p := e.inForm(map[string]any{name: parts})
	p[name] = folder
	for i, segment := range segments {
		p[fmt.Sprintf("%s[%d]", name, i)] = segment
	}
	return p
}
