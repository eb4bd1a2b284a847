package gitops

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// describe adds to the reading each release, and all that is left out.
func (s *revisions) describe() {
	reading := s.reading
	var unneeded, partly, skipped, notRehearsed []string
	for _, u := range s.allUnits() {
		listed := s.listed(u)
		reading.Releases = append(reading.Releases, listed)
		switch {
		case listed.Changed && !s.installedFully[u.id]:
			notRehearsed = append(notRehearsed, listed.Name)
		case s.skipped[u.id]:
			skipped = append(skipped, listed.Name)
		case listed.Partly:
			partly = append(partly, listed.Name)
		case !listed.Installed && !s.installedFully[u.id]:
			unneeded = append(unneeded, listed.Name)
		}
		s.noteLimitsOf(u)
	}
	reading.noteAll("changed, but left out by only or skip, so not rehearsed", notRehearsed)
	reading.noteAll("left out by skip", skipped)
	reading.noteAll("left out, as nothing that is rehearsed needs them", unneeded)
	reading.noteAll("installed only as far as other releases need their objects", partly)
	for _, t := range s.trees {
		for _, u := range t.units {
			if s.installedFully[u.id] || !s.skipped[u.id] && u.isEmpty() {
				reading.note(u.notes...)
			}
		}
		reading.note(t.remarks...)
		reading.Secrets = append(reading.Secrets, t.secrets...)
	}
}

// allUnits gives the last version of each unit that installs anything, in order.
func (s *revisions) allUnits() (units []*unit) {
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

func (s *revisions) listed(u *unit) Listed {
	listed := Listed{Name: s.names[u.id], Origin: u.id, Chart: u.chart, Changed: s.changed[u.id]}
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
		o := s.orders[t]
		after := slices.SortedFunc(slices.Values(o.after[u]), func(a, b *unit) int { return o.position[a] - o.position[b] })
		for _, needed := range slices.Compact(after) {
			if !needed.isEmpty() {
				listed.After = append(listed.After, s.names[needed.id])
			}
		}
	}
	listed.Version = strings.Join(slices.Compact(versions), " → ")
	listed.Chosen = listed.Installed && s.selected[u.id]
	listed.Partly = listed.Installed && !s.installedFully[u.id] && len(s.objectsOf(u)) < len(u.objects)
	return listed
}

var exactVersion = regexp.MustCompile(`^=?v?\d+\.\d+\.\d+([-+_]\S*)?$`)

func (s *revisions) noteLimitsOf(u *unit) {
	note := func(format string, args ...any) { s.reading.note(u.id + " " + fmt.Sprintf(format, args...)) }
	if !s.installedFully[u.id] {
		if fault := cmp.Or(u.deployed.Fault, s.unreadable[u.id]); fault != nil && !s.skipped[u.id] {
			why, _, _ := strings.Cut(s.Label(fault.Error()), "\n")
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
	case next == nil && !last.deletes(u):
		note("is no longer declared, but nothing prunes what it installed, so that stays")
	case next != nil && next.deployed.Helm == nil && !next.prunes && s.losesObjects(next):
		note("does not prune, so the objects that it no longer has stay")
	}
}

func (s *revisions) losesObjects(last *unit) bool {
	first := cmp.Or(s.trees[0].byID[last.id], &unit{})
	return slices.ContainsFunc(first.owned, func(o *owned) bool { return last.byKey[o.key] == nil })
}
