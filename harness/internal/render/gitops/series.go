package gitops

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// series is one gitops component, in each version that a scenario gives it.
type series struct {
	name  string
	at    input.Pos
	trees []*tree
	*choice
	// names holds the component's name for each unit that installs anything, by its id.
	names map[string]string
	// changed holds the ids of the units that differ between two versions.
	changed map[string]bool
	orders  map[*tree]*order
	notes   []string

	// used counts the trees that steps have installed. current is nil when none is.
	used    int
	current *tree
	history []upgrade
	// rolledBack holds the releases that went back by their own names, and so are not as current has them.
	rolledBack map[string]bool
}

// hadAtRevision reports whether the last version so far is the same path at some revision, which has it. s may be nil.
func (s *series) hadAtRevision(path scenario.Text) bool {
	if s == nil {
		return false
	}
	last := s.trees[len(s.trees)-1]
	return last.At.Value != "" && last.GitOps.Value == path.Value && last.exists
}

// decide picks what is installed, and says so in the scenario's reading.
func (s *series) decide(ctx context.Context, e *expansion) {
	s.checkTrees(&e.problems)
	s.nameUnits(e.names)
	s.changed = map[string]bool{}
	for i, t := range s.trees[1:] {
		for _, u := range slices.Concat(s.trees[i].units, t.units) {
			if s.trees[i].fingerprint(u.id) != t.fingerprint(u.id) {
				s.changed[u.id] = true
			}
		}
	}
	skipped := s.matching(s.trees[0].Skip, "skip", &e.problems)
	seeds := s.findSeeds(&e.problems)
	if len(e.problems) > 0 {
		return
	}
	s.choice = e.choose(ctx, s.trees, seeds, skipped)
	// Another component of the scenario may define any kind.
	s.dropUndefined(len(allComponents(&e.spec)) == len(s.trees))
	s.orders = map[*tree]*order{}
	for _, t := range s.trees {
		s.orders[t] = s.newOrder(t)
		s.refuseClashes(t, &e.problems)
	}
	s.describe(e.reading)
}

func (s *series) checkTrees(problems *input.Problems) {
	same := func(a, b []scenario.Text) bool {
		return slices.EqualFunc(a, b, func(a, b scenario.Text) bool { return a.Value == b.Value })
	}
	isInside := func(u unread) bool { return !u.isOutside }
	first, last, empty := s.trees[0], s.trees[len(s.trees)-1], true
	for _, t := range s.trees {
		if !same(t.Only, first.Only) || !same(t.Skip, first.Skip) {
			problems.Add(t.Pos, "an upgrade cannot change only or skip; set them where %s is first installed", s.name)
		}
		empty = empty && !slices.ContainsFunc(t.unread, isInside) && !slices.ContainsFunc(t.units, func(u *unit) bool { return !u.isEmpty() })
	}
	if empty {
		problems.Add(last.GitOps.Pos, "%s holds nothing to install: no chart, kustomization, Kubernetes object, "+
			"HelmRelease or Application", last.GitOps.Value)
	}
}

// nameUnits gives each unit its own name, if no other has it. Charts choose first.
func (s *series) nameUnits(taken map[string]bool) {
	s.names = map[string]string{}
	var charts, others []*unit
	for _, t := range slices.Backward(s.trees) {
		for _, u := range t.units {
			if _, listed := s.names[u.id]; listed || u.isEmpty() {
				continue
			}
			s.names[u.id] = ""
			if u.isChart() {
				charts = append(charts, u)
			} else {
				others = append(others, u)
			}
		}
	}
	sharing := map[string]int{}
	for _, u := range charts {
		sharing[u.name]++
	}
	for _, u := range slices.Concat(charts, others) {
		choices := []string{u.name, u.name + "-manifests"}
		if u.isPart() {
			choices = []string{u.name, u.name + "-resources"}
		} else if u.isChart() {
			choices = []string{u.name, cmp.Or(u.namespace, "default") + "-" + u.name}
		}
		if u.isChart() && sharing[u.name] > 1 {
			choices = choices[1:]
		}
		name, last := choices[0], choices[len(choices)-1]
		for n := 1; taken[name]; n++ {
			name = last
			if n > 1 {
				name = fmt.Sprintf("%s-%d", last, n)
			}
		}
		s.names[u.id], taken[name] = scenario.SafeName(name), true
	}
}

// aliases gives NAME, NAMESPACE/NAME and KIND/NAME for an id.
func aliases(id string) []string {
	kind, name, _ := strings.Cut(id, " ")
	return []string{path.Base(cmp.Or(name, kind)), name, kind + "/" + path.Base(name)}
}

func (s *series) isNamedBy(pattern string, u *unit) bool {
	return u != nil && (finding.Glob(pattern, append(aliases(u.id), u.name, s.names[u.id])...) ||
		u.parent != nil && u.parent.id != rootID && s.isNamedBy(pattern, u.parent))
}

// matching gives the ids of the units that the patterns name, and of all that those declare.
func (s *series) matching(patterns []scenario.Text, field string, problems *input.Problems) map[string]bool {
	ids := map[string]bool{}
	for _, pattern := range patterns {
		matched := false
		var known []string
		for _, t := range s.trees {
			for _, u := range t.units {
				if s.isNamedBy(pattern.Value, u) {
					ids[u.id], matched = true, true
				}
				known = append(known, cmp.Or(s.names[u.id], u.name))
			}
			matched = matched || slices.ContainsFunc(t.unread, func(u unread) bool { return u.isNamedBy(pattern) })
		}
		if !matched {
			known = slices.Compact(slices.Sorted(slices.Values(known)))
			problems.Add(pattern.Pos, "%s %q names no release%s", field, pattern.Value, input.SuggestOrList(pattern.Value, known))
		}
	}
	return ids
}

func (u unread) isNamedBy(pattern scenario.Text) bool {
	return finding.Glob(pattern.Value, append(aliases(u.id), u.Name)...)
}

func isChangedWord(t scenario.Text) bool { return t.Value == scenario.OnlyChanged }

// takesEveryChange reports whether nothing that changed is left out but by skip.
func (s *series) takesEveryChange() bool {
	only := s.trees[0].Only
	return len(only) == 0 || slices.ContainsFunc(only, func(t scenario.Text) bool { return isChangedWord(t) || t.Value == "*" })
}

// findSeeds gives the ids of the units that are installed for their own sake.
func (s *series) findSeeds(problems *input.Problems) map[string]bool {
	only := s.trees[0].Only
	if len(only) == 0 {
		only = scenario.Texts(s.at, "*")
	}
	seeds := s.matching(slices.DeleteFunc(slices.Clone(only), isChangedWord), "only", problems)
	seeds[fluxID] = seeds[fluxID] && (s.changed[fluxID] || !s.takesEveryChange())
	if !slices.ContainsFunc(only, isChangedWord) {
		return seeds
	}
	if len(s.trees) == 1 {
		problems.Add(only[0].Pos, "only: %s needs an upgrade of %s, such as at: null", scenario.OnlyChanged, s.name)
	}
	for id := range s.changed {
		seeds[id] = true
		for i, t := range s.trees[1:] {
			for _, other := range affected(s.trees[i], t, id) {
				seeds[other] = true
			}
		}
	}
	return seeds
}

// fingerprint is empty for a unit that the tree lacks, or that installs nothing.
func (t *tree) fingerprint(id string) string {
	u := t.byID[id]
	if u == nil || u.isEmpty() {
		return ""
	}
	return u.fingerprint(t.component(u, "", u.objects))
}

// installed gives the units of a tree that are installed, wholly or in part, in their order.
func (s *series) installed(t *tree) []*unit {
	if t == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(s.orders[t].units), func(u *unit) bool { return !s.installs(u) })
}

func (s *series) installs(u *unit) bool {
	return u != nil && (s.whole[u.id] && (u.isChart() || u.deployed.Fault != nil) || len(s.objectsOf(u)) > 0)
}

// refuseClashes finds two releases that are meant for different clusters, and would overwrite each other in one.
func (s *series) refuseClashes(t *tree, problems *input.Problems) {
	owners := map[string]*unit{}
	for _, u := range s.installed(t) {
		var keys []string
		for _, h := range u.charts() {
			keys = append(keys, h.Namespace+"/"+h.Release)
		}
		for _, o := range s.objectsOf(u) {
			if isWorkload(o) {
				keys = append(keys, u.keyOf(o))
			}
		}
		for _, key := range keys {
			if other := owners[key]; other != nil && other.cluster != u.cluster {
				problems.Add(u.at, "%s and %s install the same objects in different clusters; choose one with --only %s, "+
					"or with only in a scenario", other.id, u.id, s.names[u.id])
			}
			owners[key] = u
		}
	}
}
