package gitops

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

// describe adds to a reading each release, and all that is left out or cannot be read.
func (s *series) describe(reading *scenario.Reading) {
	units := s.allUnits()
	var unneeded, partly, skipped, passedOver []string
	for _, u := range units {
		listed := s.listed(u)
		reading.Releases = append(reading.Releases, listed)
		switch {
		case listed.Changed && !s.whole[u.id]:
			passedOver = append(passedOver, listed.Name)
		case s.skipped[u.id]:
			skipped = append(skipped, listed.Name)
		case listed.Partly:
			partly = append(partly, listed.Name)
		case !listed.Installed && !s.whole[u.id]:
			unneeded = append(unneeded, listed.Name)
		}
		s.noteLimitsOf(u)
	}
	s.noteAll("changed, but left out by only or skip, so not rehearsed", passedOver)
	s.noteAll("left out by skip", skipped)
	s.noteAll("left out, as nothing that is rehearsed needs them", unneeded)
	s.noteAll("installed only as far as other releases need their objects", partly)
	s.noteAll("changed, but nothing that was read deploys them", s.changedUnusedFiles())
	for _, t := range s.trees {
		for _, u := range t.units {
			if s.whole[u.id] || !s.skipped[u.id] && u.isEmpty() {
				s.notes = append(s.notes, u.notes...)
			}
		}
		reading.Secrets = append(reading.Secrets, t.secrets...)
	}
	reading.Note(s.notes...)
	reading.Unread = append(reading.Unread, s.unread()...)
}

// allUnits gives the last version of each unit that installs anything, in order.
func (s *series) allUnits() (units []*unit) {
	seen := map[string]bool{}
	for _, t := range slices.Backward(s.trees) {
		for _, u := range s.orders[t].units {
			if !seen[u.id] && !u.isEmpty() {
				seen[u.id], units = true, append(units, u)
			}
		}
	}
	return units
}

func (s *series) listed(u *unit) scenario.Listed {
	listed := scenario.Listed{Name: s.names[u.id], Origin: u.id, Chart: u.chart, Changed: s.changed[u.id]}
	var versions []string
	for _, t := range s.trees {
		same := t.byID[u.id]
		listed.Installed = listed.Installed || s.installs(same)
		if same != nil && same.version != "" {
			versions = append(versions, same.version)
		}
		if same != u {
			continue
		}
		for _, needed := range s.orders[t].units {
			if slices.Contains(s.orders[t].after[u], needed) && !needed.isEmpty() {
				listed.After = append(listed.After, s.names[needed.id])
			}
		}
	}
	listed.Version = strings.Join(slices.Compact(versions), " → ")
	listed.Chosen = listed.Installed && s.seeds[u.id]
	listed.Partly = listed.Installed && !s.whole[u.id] && len(s.objectsOf(u)) < len(u.objects)
	return listed
}

var exactVersion = regexp.MustCompile(`^=?v?\d+\.\d+\.\d+([-+_]\S*)?$`)

func (s *series) noteLimitsOf(u *unit) {
	note := func(format string, args ...any) { s.notes = append(s.notes, u.id+" "+fmt.Sprintf(format, args...)) }
	if !s.whole[u.id] {
		if u.deployed.Fault != nil && !s.skipped[u.id] {
			why, _, _ := strings.Cut(s.label(u.deployed.Fault.Error()), "\n")
			note("is left out, and could not be read: %s", why)
		}
		return
	}
	for _, h := range u.charts() {
		if h.Version != "" && !exactVersion.MatchString(h.Version) && !isLocal(h) || h.Repo != "" && h.Version == "" {
			note("takes the newest chart that matches %q; your cluster may run an older one", cmp.Or(h.Version, "*"))
		}
	}
	if u.cluster != "" {
		note("is meant for another cluster, and is installed in this one")
	}
	last := s.trees[len(s.trees)-1]
	next := last.byID[u.id]
	switch {
	case next == nil && !last.deletesResourcesOf(u):
		note("is no longer declared, but nothing prunes what it installed, so that stays")
	case next != nil && next.helm == nil && !next.deployed.Prune && s.losesObjects(next):
		note("does not prune, so the objects that it no longer has stay")
	}
}

func (s *series) losesObjects(last *unit) bool {
	has := map[string]bool{}
	for _, o := range last.objects {
		has[last.keyOf(o)] = true
	}
	return slices.ContainsFunc(changedObjects(s.trees[0].byID[last.id], last), func(change placed) bool {
		return !has[change.unit.keyOf(change.Object)]
	})
}

const mostNamed = 20

func (s *series) noteAll(what string, names []string) {
	if len(names) > mostNamed {
		names = append(names[:mostNamed:mostNamed], fmt.Sprintf("and %d more", len(names)-mostNamed))
	}
	if len(names) > 0 {
		s.notes = append(s.notes, what+": "+strings.Join(names, ", "))
	}
}

func (s *series) changedUnusedFiles() []string {
	changed := map[string]bool{}
	for i, next := range s.trees[1:] {
		old := s.trees[i]
		for _, t := range []*tree{old, next} {
			for file := range t.unused {
				if old.unused[file] != next.unused[file] {
					changed[file] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(changed))
}

// unread gives the last version of each thing that cannot be read, and tells which of them changed.
func (s *series) unread() (all []scenario.Unread) {
	var ids []string
	last, sums := map[string]unread{}, map[string][]string{}
	for i, t := range s.trees {
		for _, u := range slices.Concat(t.unread, s.branchChanges(i)) {
			if sums[u.id] == nil {
				ids, sums[u.id] = append(ids, u.id), make([]string, len(s.trees))
			}
			last[u.id], sums[u.id][i] = u, "has "+u.digest
		}
	}
	for _, id := range ids {
		u := last[id]
		u.Changed = len(slices.Compact(sums[id])) > 1
		named := slices.ContainsFunc(s.trees[0].Skip, u.isNamedBy)
		chosen := s.takesEveryChange() || slices.ContainsFunc(s.trees[0].Only, u.isNamedBy) || u.owner != nil && s.seeds[u.owner.id]
		u.Skipped = named || !chosen || u.owner != nil && s.skipped[u.owner.id]
		// Skipping it by its bare name would skip a release too.
		if slices.ContainsFunc(s.trees[len(s.trees)-1].units, func(other *unit) bool { return other.name == u.Name && other.id != id }) {
			u.Name = aliases(id)[2]
		}
		all = append(all, u.Unread)
	}
	return all
}

// branchChanges gives the units of a tree that follow another branch than in the tree before it.
func (s *series) branchChanges(index int) (changes []unread) {
	if index == 0 {
		return nil
	}
	for _, u := range s.trees[index].units {
		old := s.trees[index-1].byID[u.id]
		if old == nil || old.tracks == u.tracks || old.tracks == "" || u.tracks == "" {
			continue
		}
		changes = append(changes, unread{id: u.id + ", its branch", owner: u, Unread: scenario.Unread{
			Pos: u.at, Name: u.name, What: fmt.Sprintf("%s moves from %s to %s", u.id, old.tracks, u.tracks),
			Advice: "check the new branch out, and give the old one to --base",
		}})
	}
	return changes
}
