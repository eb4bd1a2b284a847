package gitops

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// unclaimed gives the parts of the root that nothing else deploys, and whether that is less than all.
func (r *reader) unclaimed(parts []part) (own []part, isLess bool) {
	hasDeclarations := slices.ContainsFunc(parts, func(p part) bool { return slices.ContainsFunc(p.objects, isDeclaration) })
	isBase := map[string]bool{}
	for _, p := range parts {
		for _, file := range p.files {
			isBase[file] = isBase[file] || file != p.path && file != resolved(p.path)
		}
	}
	for _, p := range parts {
		path := resolved(p.path)
		// A plain chart reads its own folder, and the root its own files.
		readers := filter(r.readBy[path], func(id string) bool { return id != rootID && !strings.HasPrefix(id, chartID) })
		readsItself := func(o object.Object) bool {
			return isDeclaration(o) && slices.Contains(readers, object.Scopes(nil).Place(o, r.Namespace).String())
		}
		switch {
		case isBase[path], p.isChart && hasDeclarations:
			isLess = true
		case len(readers) == 0, p.isChart && slices.ContainsFunc(readers, r.isDeclaredByPlainChart):
			own = append(own, p)
		case slices.ContainsFunc(p.objects, readsItself):
			p.objects = filter(p.objects, func(o object.Object) bool { return readsItself(o) || !isDeclaration(o) && source.IsForGitOps(o) })
			own, isLess = append(own, p), true
		default:
			isLess = true
		}
	}
	return own, isLess
}

func (r *reader) isDeclaredByPlainChart(id string) bool {
	for rel := r.byID[id].parent; rel != nil; rel = rel.parent {
		if strings.HasPrefix(rel.id, chartID) {
			return true
		}
	}
	return false
}

// leaveToItsApplication is for a plain chart that declares an Application of itself, as Argo CD's own often does.
// That Application installs it, so the chart is kept only for what it declares.
func (r *reader) leaveToItsApplication(rel *release) {
	if !strings.HasPrefix(rel.id, chartID) || !rel.followed {
		return
	}
	isOwn := func(id string) bool { return id != rel.id && r.byID[id].isUnder(rel) }
	if slices.ContainsFunc(r.readBy[absolute(rel.deployed.Helm.Chart.Value)], isOwn) {
		rel.deployed.Helm, rel.rendered = nil, nil
	}
}

// claim records that a release is made from these files.
func (r *reader) claim(rel *release, files ...string) {
	for _, file := range files {
		file = absolute(file)
		file = cmp.Or(r.files.copiedFrom[file], file)
		r.readBy[file] = append(r.readBy[file], rel.id)
	}
}

// isOurs is true of the files that init writes.
func isOurs(path string) bool {
	return filepath.Base(path) == "scenario.schema.json" || input.IsDataFile(path) && scenario.IsScenario(path)
}

// watch records that a release may be made from these files and folders, and from those that they name.
// It stands for what is made from them, where that is not rendered.
func (r *reader) watch(rel *release, paths ...string) {
	for _, path := range paths {
		h := r.files.hashFilesAndReferences(path)
		rel.files += h.digest
		for _, watched := range h.paths {
			r.watchedBy[watched] = append(r.watchedBy[watched], rel.id)
		}
	}
}
