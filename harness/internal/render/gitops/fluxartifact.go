package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

type artifactGenerator struct {
	Sources []struct {
		reference
		Alias string
	}
	Artifacts []struct {
		Name string
		Copy []artifactCopy
	}
}

var artifactGeneratorFields = fieldRules{
	read: reflect.TypeFor[artifactGenerator](), harmless: []string{"artifacts.revision", "artifacts.originRevision"},
}

type artifactCopy struct {
	From, To, Strategy string
	Exclude            []string
}

// artifactPath makes the ExternalArtifact that an ArtifactGenerator describes.
func (r *reader) artifactPath(ctx context.Context, rel *release, from object.Object, ref reference, inside string) (string, error) {
	generators := filter(slices.Collect(maps.Keys(r.settings)), func(id object.Ref) bool {
		return id.Kind == "ArtifactGenerator" && id.Namespace == ref.from(from).Namespace
	})
	for _, id := range slices.SortedFunc(slices.Values(generators), func(a, b object.Ref) int { return cmp.Compare(a.Name, b.Name) }) {
		o := r.lookUp(rel, id)
		var spec artifactGenerator
		if err := decodeSpec(o, &spec); err != nil {
			return "", fmt.Errorf("%s: %w", id, err)
		}
		for _, artifact := range spec.Artifacts {
			if artifact.Name != ref.Name {
				continue
			}
			files := map[string][]string{}
			for _, c := range artifact.Copy {
				if err := r.planCopy(ctx, rel, o, spec, c, files); err != nil {
					return "", fmt.Errorf("%s: %w", id, err)
				}
			}
			dir, err := r.writeArtifact(ctx, files)
			rel.isIgnored = nil // the copy has only what the source has
			return filepath.Join(dir, filepath.Join("/", inside)), err
		}
	}
	return "", elsewhereError{where: ref.from(from).String() + ", which no ArtifactGenerator here makes", advice: renderIt}
}

// planCopy adds to files, which holds the originals of each path in the artifact. Several are merged.
func (r *reader) planCopy(
	ctx context.Context, rel *release, generator object.Object, spec artifactGenerator, c artifactCopy, files map[string][]string,
) error {
	alias, pattern, _ := strings.Cut(strings.TrimPrefix(c.From, "@"), "/")
	var ref reference
	for _, s := range spec.Sources {
		if s.Alias == alias && s.Kind != "ExternalArtifact" {
			ref = s.reference
		}
	}
	if ref.Name == "" || c.Strategy == "Extract" {
		return elsewhereError{where: c.From + " in " + generator.String(), advice: renderIt, source: digest(spec)}
	}
	start := fixedStart.FindString(pattern)
	isPattern := start != pattern
	if isPattern {
		start, _ = path.Split(start)
	}
	top, err := r.fluxPath(ctx, rel, generator, ref, start)
	if err != nil {
		return err
	}
	if !exists(top) {
		return fmt.Errorf("the repository has no %s", c.From)
	}
	to := strings.TrimPrefix(c.To, "@artifact")
	if !isPattern && (input.IsFolder(top) || strings.HasSuffix(to, "/")) { // as cp -r does
		to = path.Join(to, path.Base(start))
	}
	isExcluded := func(file string) bool {
		rest := filepath.ToSlash(strings.TrimPrefix(file, top))
		name := path.Join(start, rest)
		return slices.ContainsFunc(c.Exclude, func(exclude string) bool {
			return matchesPath(exclude, name) || matchesPath(exclude, strings.TrimPrefix(rest, "/")) || matchesPath(exclude, path.Base(name))
		})
	}
	entries := []input.Entry{{Path: top}}
	if input.IsFolder(top) {
		entries = search(top, func(dir string) bool { return dir != top && isExcluded(dir) })
	}
	for _, entry := range entries {
		rest := filepath.ToSlash(strings.TrimPrefix(entry.Path, top))
		switch {
		case isExcluded(entry.Path), rel.isIgnored != nil && rel.isIgnored(entry.Path):
		case !entry.IsFolder && isPattern && !matchesPath(pattern, path.Join(start, rest)):
		case errors.Is(entry.Err, input.ErrEmptyFolder):
			r.skipEntry(rel.id, entry)
		case entry.Err != nil:
			return entry.Err
		case !entry.IsFolder:
			target := path.Join("/", to, rest)
			if c.Strategy != "Merge" {
				files[target] = nil
			}
			files[target] = append(files[target], entry.Path)
		}
	}
	return nil
}

// matchesPath lets **/ stand for no folder too.
func matchesPath(pattern, name string) bool {
	return slices.ContainsFunc([]string{pattern, strings.ReplaceAll(pattern, "**/", "")}, func(pattern string) bool {
		compiled, err := glob.Compile(pattern, '/')
		return err == nil && compiled.Match(name)
	})
}

func (r *reader) writeArtifact(ctx context.Context, files map[string][]string) (string, error) {
	contents := map[string][]byte{}
	for name, originals := range files {
		var err error
		if contents[name], err = r.mergeFiles(ctx, originals); err != nil {
			return "", err
		}
	}
	// Named for its originals too, so that each copy has one label.
	dir, err := r.cache.Folder("artifact-"+digest(files, contents), func(dir string) (err error) {
		for name, data := range contents {
			file := filepath.Join(dir, name)
			err = cmp.Or(err, os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, data, 0o600))
		}
		return err
	})
	for name, originals := range files {
		file, original := filepath.Join(dir, name), originals[len(originals)-1]
		r.files.copiedFrom[file] = original
		r.labels.add(file, r.Label(source.Relative(original)))
	}
	return dir, err
}

func (r *reader) mergeFiles(ctx context.Context, files []string) ([]byte, error) {
	if len(files) == 1 {
		return r.fetcher.Read(ctx, files[0])
	}
	var all map[string]any
	for _, file := range files {
		data, err := r.fetcher.Read(ctx, file)
		if err != nil {
			return nil, err
		}
		values, err := source.ParseValues(file, data)
		if err != nil {
			return nil, err
		}
		all = source.MergeValues(all, values)
	}
	return yaml.Marshal(all)
}
