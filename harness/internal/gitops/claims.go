package gitops

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/input"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/source"
)

// unclaimed gives the parts of the root that nothing else deploys.
func (r *reader) unclaimed(parts []part) (own []part) {
	hasDeclarations := slices.ContainsFunc(parts, func(p part) bool { return slices.ContainsFunc(p.objects, isDeclaration) })
	for _, p := range parts {
		// A plain chart reads its own folder, and the root its own helmfile.
		readers := slices.DeleteFunc(slices.Clone(r.readBy[resolved(p.path)]), func(id string) bool {
			return id == rootID || strings.HasPrefix(id, chartID)
		})
		isBase := slices.ContainsFunc(parts, func(other part) bool { return other.path != p.path && slices.Contains(other.files, p.path) })
		readsItself := func(o source.Object) bool { return isDeclaration(o) && r.isReader(readers, o) }
		switch {
		case isBase, p.isChart && hasDeclarations:
		case len(readers) == 0:
			own = append(own, p)
		case slices.ContainsFunc(p.objects, readsItself):
			p.objects = slices.DeleteFunc(slices.Clone(p.objects), func(o source.Object) bool {
				return !readsItself(o) && (isDeclaration(o) || !source.IsForGitOps(o))
			})
			own = append(own, p)
		}
	}
	return own
}

func (r *reader) isReader(readers []string, o source.Object) bool {
	return slices.Contains(readers, objectID(o.GetKind(), cmp.Or(o.GetNamespace(), r.Namespace, "default"), o.GetName()))
}

// claim records that a unit is made from these files.
func (r *reader) claim(u *unit, files ...string) {
	for _, file := range files {
		file, _ = filepath.Abs(file) // it fails only without a working folder
		file = resolved(file)
		file = cmp.Or(r.copiedFrom[file], file)
		r.readBy[file] = append(r.readBy[file], u.id)
	}
}

// findUnused keeps a digest of each file that nothing read, so that a change in one can be named.
func (r *reader) findUnused(readBy map[string][]string, parts []part) {
	used := map[string]bool{}
	for file := range readBy {
		used[file] = true
	}
	for _, p := range parts {
		for _, file := range p.files {
			used[file] = true
		}
	}
	if !isFolder(r.path) || used[r.path] {
		return
	}
	// scan has reported a folder that cannot be listed.
	_ = walk(r.path, func(path string, isFolder bool) bool {
		if !isFolder && !used[path] && !source.IsProse(path) && !isOurs(path) {
			r.unused[strings.TrimPrefix(path, r.path+string(filepath.Separator))] = fileDigest(path)
		}
		return !used[path]
	})
}

// isOurs is true of the files that init writes.
func isOurs(path string) bool {
	return filepath.Base(path) == "scenario.schema.json" || input.IsDataFile(path) && scenario.IsScenario(path)
}
