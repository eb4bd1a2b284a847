package gitops

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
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
	s.noteAll("changed, but not read as values; give the chart as the path, and each with --values",
		s.differing(func(t *tree) map[string]string { return t.spareValues }))
	s.noteAll("changed only in what Flux or Argo CD does, which is not rehearsed", s.changedSettings())
	for _, t := range s.trees {
		for _, u := range t.units {
			if s.whole[u.id] || !s.skipped[u.id] && u.isEmpty() {
				s.notes = append(s.notes, u.notes...)
			}
		}
		s.notes = append(s.notes, t.remarks...)
		s.noteAll("not read, and ignored by Git", t.ignoredFiles)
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

// differing gives the keys whose digests differ between two versions.
func (s *series) differing(digests func(*tree) map[string]string) []string {
	changed := map[string]bool{}
	for i, next := range s.trees[1:] {
		old := s.trees[i]
		for _, t := range []*tree{old, next} {
			for key := range digests(t) {
				if digests(old)[key] != digests(next)[key] {
					changed[key] = true
				}
			}
		}
	}
	return slices.Sorted(maps.Keys(changed))
}

// changedUnusedFiles leaves out a file that is deployed in the end, or that differs only in no longer being so.
func (s *series) changedUnusedFiles() []string {
	first, last := s.trees[0], s.trees[len(s.trees)-1]
	return slices.DeleteFunc(s.differing(func(t *tree) map[string]string { return t.unused }), func(name string) bool {
		if sum, isUnused := last.unused[name]; isUnused {
			return first.unused[name] == "" && fileDigest(first.files.fullName(name)) == sum
		}
		return exists(last.files.fullName(name))
	})
}

// deploying matches the ids of the objects that bear on what is installed.
var deploying = regexp.MustCompile(`^(Kustomization|HelmRelease|Application|HelmChart|Bucket|ArtifactGenerator|(Git|Helm|OCI)Repository) `)

// changedSettings leaves out an object whose change may be what changed a release, or is named as unread.
func (s *series) changedSettings() []string {
	isQuiet := len(s.changed) == 0 && !slices.ContainsFunc(s.unread(), func(u scenario.Unread) bool { return u.Changed })
	return slices.DeleteFunc(s.differing(func(t *tree) map[string]string { return t.settings }), func(id string) bool {
		return deploying.MatchString(id) && !isQuiet
	})
}

// unread gives the last version of each thing that cannot be read, and tells which of them changed.
func (s *series) unread() (all []scenario.Unread) {
	var keys []string
	last, sums := map[string]unread{}, map[string][]string{}
	for i, t := range s.trees {
		for _, u := range slices.Concat(t.unread, s.branchChanges(i)) {
			key := u.id + u.aspect
			if sums[key] == nil {
				sums[key] = make([]string, len(s.trees))
			}
			sums[key][i] = union(sums[key][i], "has "+u.digest)
			if u.isMoot {
				continue
			}
			if _, listed := last[key]; !listed {
				keys = append(keys, key)
			}
			last[key] = u
		}
	}
	isOnePath := !slices.ContainsFunc(s.trees, func(t *tree) bool { return !t.exists || t.GitOps.Value != s.trees[0].GitOps.Value })
	for _, key := range keys {
		u := last[key]
		u.Changed = len(slices.Compact(sums[key])) > 1 && (isOnePath || !u.isOutside)
		named := slices.ContainsFunc(s.trees[0].Skip, u.isNamedBy)
		chosen := s.takesEveryChange() || slices.ContainsFunc(s.trees[0].Only, u.isNamedBy) || u.owner != nil && s.seeds[u.owner.id]
		u.Skipped = named || !chosen || u.owner != nil && s.skipped[u.owner.id]
		// Skipping it by its bare name would skip a release too.
		if slices.ContainsFunc(s.trees[len(s.trees)-1].units, func(other *unit) bool { return other.name == u.Name && other.id != u.id }) {
			u.Name = aliases(u.id)[2]
		}
		all = append(all, u.Unread)
	}
	return all
}

// union adds a line to sorted lines, once. Two things that cannot be read may have one id.
func union(lines, line string) string {
	all := append(strings.Split(lines, "\n"), line)
	slices.Sort(all)
	return strings.Join(slices.Compact(all), "\n")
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
		changes = append(changes, unread{id: u.id, aspect: "branch", owner: u, Unread: scenario.Unread{
			Pos: u.at, Name: u.name, What: fmt.Sprintf("%s moves from %s to %s", u.id, old.tracks, u.tracks),
			Advice: "check the new branch out, and give the old one to --base",
		}})
	}
	return changes
}
