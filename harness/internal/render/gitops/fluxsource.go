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
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

type gitRepository struct {
	URL string
	Ref struct{ Branch, Tag, Semver, Name, Commit string }
}

// sourceOf gives the object that a reference names.
func (r *reader) sourceOf(from object.Object, ref reference) (object.Object, error) {
	o, ok := r.objects[ref.id(from)]
	if !ok {
		r.lacked = append(r.lacked, ref.id(from))
		return o, fmt.Errorf("its source, %s, is not declared under this path; name the folder of the whole cluster", ref.id(from))
	}
	return o, nil
}

// fluxPath gives the local file or folder for a path in one of Flux's sources.
func (r *reader) fluxPath(ctx context.Context, u *unit, from object.Object, ref reference, inside string) (string, error) {
	if ref.Kind == "ExternalArtifact" {
		return r.artifactPath(ctx, u, from, ref, inside)
	}
	o, err := r.sourceOf(from, ref)
	if ref.Kind == "GitRepository" && err != nil { // flux bootstrap, or a command, made it
		return r.open(ctx, u, gitSource{isOwn: true}, inside)
	}
	if ref.Kind != "GitRepository" {
		elsewhere := elsewhereError{where: ref.id(from), advice: "pull its files, as with flux pull artifact, and rehearse those"}
		if err == nil {
			elsewhere.source = digest(o.Object["spec"])
		}
		return "", elsewhere
	}
	var spec gitRepository
	if err := decodeSpec(o, &spec); err != nil {
		return "", fmt.Errorf("%s: %w", idOf(o), err)
	}
	branch, isBranch := strings.CutPrefix(spec.Ref.Name, "refs/heads/")
	git := gitSource{url: spec.URL, isOwn: ref.Name == fluxSystem, revision: spec.Ref.Branch}
	if isBranch {
		git.revision, spec.Ref.Name = branch, ""
	}
	if fixed := cmp.Or(spec.Ref.Commit, spec.Ref.Name, spec.Ref.Semver, spec.Ref.Tag); fixed != "" {
		git.revision, git.pinned = fixed, true
	}
	return r.open(ctx, u, git, inside)
}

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

type artifactCopy struct {
	From, To, Strategy string
	Exclude            []string
}

// artifactPath makes the ExternalArtifact that an ArtifactGenerator describes.
func (r *reader) artifactPath(ctx context.Context, u *unit, from object.Object, ref reference, inside string) (string, error) {
	for _, id := range slices.Sorted(maps.Keys(r.objects)) {
		o := r.objects[id]
		if o.GetKind() != "ArtifactGenerator" || o.GetNamespace() != cmp.Or(ref.Namespace, from.GetNamespace()) {
			continue
		}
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
				if err := r.planCopy(ctx, u, o, spec, c, files); err != nil {
					return "", fmt.Errorf("%s: %w", id, err)
				}
			}
			dir, err := r.writeArtifact(files)
			return filepath.Join(dir, filepath.Join("/", inside)), err
		}
	}
	return "", elsewhereError{where: ref.id(from) + ", which no ArtifactGenerator here makes", advice: renderIt}
}

// planCopy adds to files, which holds the originals of each path in the artifact. Several are merged.
func (r *reader) planCopy(
	ctx context.Context, u *unit, generator object.Object, spec artifactGenerator, c artifactCopy, files map[string][]string,
) error {
	alias, pattern, _ := strings.Cut(strings.TrimPrefix(c.From, "@"), "/")
	var ref reference
	for _, s := range spec.Sources {
		if s.Alias == alias && s.Kind != "ExternalArtifact" {
			ref = s.reference
		}
	}
	if ref.Name == "" || c.Strategy == "Extract" {
		return elsewhereError{where: c.From + " in " + idOf(generator), advice: renderIt, source: digest(spec)}
	}
	start := fixedStart.FindString(pattern)
	isPattern := start != pattern
	if isPattern {
		start, _ = path.Split(start)
	}
	top, err := r.fluxPath(ctx, u, generator, ref, start)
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
		case isExcluded(entry.Path), !entry.IsFolder && isPattern && !matchesPath(pattern, path.Join(start, rest)):
		case errors.Is(entry.Err, input.ErrEmptyFolder):
			r.passOver(u.id, entry)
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

func (r *reader) writeArtifact(files map[string][]string) (string, error) {
	contents := map[string][]byte{}
	for name, originals := range files {
		var err error
		if contents[name], err = mergeFiles(originals); err != nil {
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
		r.copiedFrom[file] = original
		r.addLabel(file, r.label(source.Relative(original)))
	}
	return dir, err
}

func mergeFiles(files []string) ([]byte, error) {
	if len(files) == 1 {
		return os.ReadFile(files[0])
	}
	var all map[string]any
	for _, file := range files {
		data, err := os.ReadFile(file)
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
