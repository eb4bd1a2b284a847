package gitops

import (
	"cmp"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// unclaimed gives the parts of the root that nothing else deploys.
func (r *reader) unclaimed(parts []part) (own []part) {
	hasDeclarations := slices.ContainsFunc(parts, func(p part) bool { return slices.ContainsFunc(p.objects, isDeclaration) })
	for _, p := range parts {
		// A plain chart reads its own folder, and the root its own helmfile.
		readers := slices.DeleteFunc(slices.Clone(r.readBy[resolved(p.path)]), func(id string) bool {
			return id == rootID || strings.HasPrefix(id, chartID)
		})
		isBase := slices.ContainsFunc(parts, func(other part) bool { return other.path != p.path && slices.Contains(other.files, resolved(p.path)) })
		readsItself := func(o object.Object) bool { return isDeclaration(o) && r.isReader(readers, o) }
		switch {
		case isBase, p.isChart && hasDeclarations:
		case len(readers) == 0:
			own = append(own, p)
		case slices.ContainsFunc(p.objects, readsItself):
			p.objects = slices.DeleteFunc(slices.Clone(p.objects), func(o object.Object) bool {
				return !readsItself(o) && (isDeclaration(o) || !source.IsForGitOps(o))
			})
			own = append(own, p)
		}
	}
	return own
}

func (r *reader) isReader(readers []string, o object.Object) bool {
	return slices.Contains(readers, objectID(o.GetKind(), cmp.Or(o.GetNamespace(), r.Namespace, "default"), o.GetName()))
}

// claim records that a unit is made from these files.
func (r *reader) claim(u *unit, files ...string) {
	for _, file := range files {
		file = absolute(file)
		file = cmp.Or(r.copiedFrom[file], file)
		r.readBy[file] = append(r.readBy[file], u.id)
	}
}

// usedFiles gives the files and chart folders that something read.
func (r *reader) usedFiles(parts []part) map[string]bool {
	used := map[string]bool{}
	for file := range r.readBy {
		used[file] = true
	}
	for _, p := range parts {
		for _, file := range p.files {
			used[file] = true
		}
	}
	return used
}

// findUnused keeps a digest of each file that nothing read, so that a change in one can be named.
// It looks under the path, and in the folders elsewhere that the tree deploys.
func (r *reader) findUnused(used map[string]bool) {
	dirs := slices.Clone(r.folders)
	for file := range used {
		if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(file)) {
			dirs = append(dirs, filepath.Dir(file))
		}
	}
	// Not an artifact, or a revision that a source is pinned to.
	dirs = slices.DeleteFunc(dirs, func(dir string) bool { return r.root == "" || !isWithin(r.root, dir) })
	if input.IsFolder(r.path) {
		dirs = append(dirs, r.path)
	}
	slices.Sort(dirs)
	searched := ""
	for _, dir := range dirs {
		if searched != "" && isWithin(searched, dir) {
			continue
		}
		searched = dir
		for _, entry := range search(dir, func(dir string) bool { return used[dir] }) {
			path := entry.Path
			isUsed := used[path] || used[resolved(path)]
			isFile := entry.Err == nil && !entry.IsFolder
			if isFile && !entry.Hidden && !isUsed && !source.IsProse(path) && !isOurs(path) {
				r.unused[r.shortName(path)] = fileDigest(path)
			}
		}
	}
}

// shortName gives a file from the path, or else from the root. It is the same at each revision.
func (p *place) shortName(file string) string {
	if isWithin(p.path, file) || p.root == "" {
		return below(p.path, file)
	}
	return below(p.root, file)
}

// fullName undoes shortName.
func (p *place) fullName(name string) string {
	if file := filepath.Join(p.path, name); exists(file) {
		return file
	}
	return filepath.Join(p.root, name)
}

var chartFile = regexp.MustCompile(`^((templates|crds|charts|files)/|(Chart|values|requirements)\.yaml$|values\.schema\.json$)`)

// findSpareValues keeps a digest of each file such as values-prod.yaml in a plain chart, which Helm reads only if told to.
func (r *reader) findSpareValues() {
	var given []string
	for _, ref := range cmp.Or(r.PlainChart, &scenario.Helm{}).ValuesFiles {
		given = append(given, absolute(source.Locate(ref)))
	}
	r.spareValues = map[string]string{}
	for _, u := range r.units {
		if !strings.HasPrefix(u.id, chartID) || u.helm == nil || !isLocal(*u.helm) {
			continue
		}
		dir := u.helm.Chart.Value
		for _, entry := range search(dir, nil) {
			mayBeValues := !entry.Hidden && input.IsDataFile(entry.Path) && !chartFile.MatchString(filepath.ToSlash(below(dir, entry.Path)))
			if mayBeValues && entry.Err == nil && !slices.Contains(given, resolved(entry.Path)) && !isOurs(entry.Path) {
				r.spareValues[below(r.path, entry.Path)] = fileDigest(entry.Path)
			}
		}
	}
}

// findSettings lets a change be named that is only for Flux or Argo CD, such as an Alert or an interval.
func (r *reader) findSettings() {
	r.settings = map[string]string{}
	for id, o := range r.objects {
		if source.IsForGitOps(o) {
			r.settings[id] = digest(o.Object["spec"])
		}
	}
}

// isOurs is true of the files that init writes.
func isOurs(path string) bool {
	return filepath.Base(path) == "scenario.schema.json" || input.IsDataFile(path) && scenario.IsScenario(path)
}
