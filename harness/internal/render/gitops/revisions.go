package gitops

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// revisions is one gitops component, in each version that a scenario gives it.
type revisions struct {
	*session
	choice
	name  string
	trees []*tree
	// names holds the release's name for each release that installs anything, by its id.
	names map[string]string
	// changed holds the ids of the releases whose inputs differ between two versions.
	changed map[string]bool
	// affected holds those of the releases whose roles or policies change, and applyOnly those that the scenario names.
	affected, applyOnly map[string]bool
	orders              map[*tree]*order
}

// decide picks what is installed, and adds that to the reading. takenNames are those that no release may have.
func (s *revisions) decide(ctx context.Context, takenNames map[string]bool, problems *input.Problems) {
	s.checkTrees(problems)
	s.nameReleases(takenNames)
	s.findChanged()
	s.skipped = s.matching(s.trees[0].Skip, "skip", problems)
	s.applyOnly = s.matching(slices.DeleteFunc(slices.Clone(s.trees[0].ApplyOnly), scenario.NamesKind), "applyOnly", problems)
	s.findSelected(problems)
	if len(*problems) > 0 {
		return
	}
	s.choose(ctx)
	s.orders = map[*tree]*order{}
	for _, t := range s.trees {
		s.orders[t] = s.newOrder(t)
		s.refuseClashes(t, problems)
		s.reading.versions[entry{t.step, s.name}] = s.version(t)
	}
	s.describe()
	gaps := s.publishUnread()
	for i, next := range s.trees[1:] {
		s.reading.comparisons = append(s.reading.comparisons, &comparison{revisions: s, old: s.trees[i], next: next, gaps: slices.Clone(gaps)})
	}
}

func (s *revisions) findChanged() {
	s.scopes, s.changed, s.affected = object.Scopes{}, map[string]bool{}, map[string]bool{}
	for _, t := range s.trees {
		for _, rel := range t.releases {
			s.scopes.Learn(rel.objects...)
		}
	}
	for _, t := range s.trees {
		t.index(s.scopes)
	}
	for i, next := range s.trees[1:] {
		old := s.trees[i]
		for _, rel := range old.releases {
			// One whose parent is deleted is deleted too, and then installed anew.
			if !rel.isEmpty() && (next.deletes(rel) || old.wholeDigest(rel.id) != next.wholeDigest(rel.id)) {
				s.changed[rel.id] = true
			}
		}
		for _, rel := range next.releases {
			if !rel.isEmpty() && cmp.Or(old.byID[rel.id], &release{}).isEmpty() {
				s.changed[rel.id] = true
			}
		}
		for _, id := range affected(old, next, s.changed, actsOnPods) {
			s.affected[id] = true
		}
	}
}

func (s *revisions) checkTrees(problems *input.Problems) {
	same := func(a, b []scenario.Text) bool {
		return slices.EqualFunc(a, b, func(a, b scenario.Text) bool { return a.Value == b.Value })
	}
	isInside := func(u unread) bool { return !u.isOutside }
	first, last, empty := s.trees[0], s.trees[len(s.trees)-1], true
	for _, t := range s.trees {
		if !same(t.Only, first.Only) || !same(t.Skip, first.Skip) {
			problems.Add(t.Pos, "an upgrade cannot change only or skip; set them where %s is first installed", s.name)
		}
		empty = empty && !slices.ContainsFunc(t.unread, isInside) && !slices.ContainsFunc(t.releases, func(rel *release) bool { return !rel.isEmpty() })
	}
	s.checkFlaws(!empty, problems)
	if empty && len(last.flaws) == 0 {
		problems.Add(last.GitOps.Pos, "%s holds nothing to install: no chart, kustomization, Kubernetes object, "+
			"HelmRelease or Application", last.GitOps.Value)
	}
}

func isChangedWord(t scenario.Text) bool { return t.Value == scenario.OnlyChanged }

// takesEveryChange reports whether nothing that changed is left out but by skip.
func (s *revisions) takesEveryChange() bool {
	only := s.trees[0].Only
	return len(only) == 0 || slices.ContainsFunc(only, func(t scenario.Text) bool { return isChangedWord(t) || t.Value == "*" })
}

// findSelected finds the releases that are installed for their own sake.
func (s *revisions) findSelected(problems *input.Problems) {
	only := s.trees[0].Only
	if len(only) == 0 {
		only = scenario.Texts(s.trees[0].Pos, "*")
	}
	s.selected = s.matching(slices.DeleteFunc(slices.Clone(only), isChangedWord), "only", problems)
	s.selected[fluxID] = s.selected[fluxID] && (s.changed[fluxID] || !s.takesEveryChange())
	s.required = maps.Clone(s.selected)
	maps.Copy(s.required, s.changed)
	if !slices.ContainsFunc(only, isChangedWord) {
		return
	}
	if len(s.trees) == 1 {
		problems.Add(only[0].Pos, "only: %s needs an upgrade of %s, such as at: null", scenario.OnlyChanged, s.name)
	}
	maps.Copy(s.selected, s.changed)
	for i, next := range s.trees[1:] {
		for _, id := range s.neighbours(s.trees[i], next) {
			s.selected[id] = true
		}
	}
}

func (s *revisions) installs(rel *release) bool {
	return rel != nil && (s.installedFully[rel.id] && (rel.isChart() || rel.deployed.Fault != nil) ||
		slices.ContainsFunc(rel.owned, s.installsObject) || len(s.kindsOf(rel)) > 0)
}

// refuseClashes finds two releases that are meant for different clusters, and would overwrite each other in one.
func (s *revisions) refuseClashes(t *tree, problems *input.Problems) {
	owners := map[object.Key]*release{}
	for _, rel := range s.orders[t].releases {
		if !s.installs(rel) || len(s.kindsOf(rel)) > 0 {
			continue
		}
		var keys []object.Key
		for _, h := range rel.charts() {
			keys = append(keys, object.Ref{Kind: "Release", Namespace: h.Namespace, Name: h.Release}.In("helm.sh"))
		}
		for _, o := range s.objectsOf(rel) {
			if object.IsWorkload(o.Object) {
				keys = append(keys, o.key)
			}
		}
		for _, key := range keys {
			if other := owners[key]; other != nil && other.cluster != rel.cluster {
				problems.Add(rel.at, "%s and %s install the same objects in different clusters; choose one with --only %s, "+
					"or with only in a scenario", other.id, rel.id, s.names[rel.id])
			}
			owners[key] = rel
		}
	}
}

// comparePlain lets a component that has no gitops be accounted for, as a tree with one release.
func (s *session) comparePlain(old, next side) {
	var trees []*tree
	id := rootID
	if next.Helm != nil {
		id = chartID
	}
	for _, v := range []side{old, next} {
		at := s.placeOfCopy(v.At.Value)
		if at == nil || (v.Helm == nil) != (next.Helm == nil) { // it has no local file
			return
		}
		r := &reader{session: s, tree: newTree(v, at)}
		rel := &release{id: id, name: v.Name, at: v.Pos, deployed: source.Deployed{Component: v.Component}}
		r.add(rel)
		for _, ref := range localPaths(v.Component) {
			r.watch(rel, source.Locate(ref))
		}
		trees = append(trees, r.tree)
	}
	one := map[string]bool{id: true}
	s.reading.comparisons = append(s.reading.comparisons, &comparison{old: trees[0], next: trees[1], revisions: &revisions{
		session: s, name: next.Name, trees: trees, names: map[string]string{id: next.Name}, changed: one,
		choice: choice{selected: one, installedFully: one},
	}})
}
