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
	for _, rel := range s.allReleases() {
		listed := s.listed(rel)
		reading.Releases = append(reading.Releases, listed)
		switch {
		case listed.Changed && !s.installedFully[rel.id]:
			notRehearsed = append(notRehearsed, listed.Name)
		case s.skipped[rel.id]:
			skipped = append(skipped, listed.Name)
		case listed.KindsOnly: // The result lists it as adapted.
		case listed.Partly:
			partly = append(partly, listed.Name)
		case !listed.Installed && !s.installedFully[rel.id]:
			unneeded = append(unneeded, listed.Name)
		}
		s.noteLimitsOf(rel)
	}
	reading.noteAll("changed, but left out by only or skip, so not rehearsed", notRehearsed)
	reading.noteAll("left out by skip", skipped)
	reading.noteAll("left out, as nothing that is rehearsed needs them", unneeded)
	reading.noteAll("installed only as far as other releases need their objects", partly)
	for _, t := range s.trees {
		for _, rel := range t.releases {
			if s.installedFully[rel.id] || !s.skipped[rel.id] && rel.isEmpty() {
				reading.note(rel.notes...)
			}
		}
		reading.note(t.remarks...)
	}
}

// allReleases gives the last version of each release that installs anything, in order.
func (s *revisions) allReleases() (releases []*release) {
	seen := map[string]bool{}
	for _, t := range slices.Backward(s.trees) {
		for _, rel := range s.orders[t].releases {
			if !seen[rel.id] && !rel.isEmpty() {
				seen[rel.id], releases = true, append(releases, rel)
			}
		}
	}
	return releases
}

func (s *revisions) listed(rel *release) Listed {
	listed := Listed{Name: s.names[rel.id], Origin: rel.id, Chart: rel.chart, Changed: s.changed[rel.id]}
	var versions []string
	for _, t := range s.trees {
		same := t.byID[rel.id]
		listed.Installed = listed.Installed || s.installs(same)
		if same != nil && same.version != "" {
			versions = append(versions, same.version)
		}
		if same != rel {
			continue
		}
		o := s.orders[t]
		after := slices.SortedFunc(slices.Values(o.after[rel]), func(a, b *release) int { return o.position[a] - o.position[b] })
		for _, needed := range slices.Compact(after) {
			if !needed.isEmpty() {
				listed.After = append(listed.After, s.names[needed.id])
			}
		}
	}
	listed.Version = strings.Join(slices.Compact(versions), " → ")
	listed.Chosen = listed.Installed && s.selected[rel.id]
	listed.Partly = listed.Installed && !s.installedFully[rel.id] && (rel.isChart() || len(s.objectsOf(rel)) < len(rel.objects))
	givesKinds := slices.ContainsFunc(objectsIn(rel.owned), isKindOrClass) || rel.isChart()
	listed.KindsOnly = listed.Partly && s.isKindsOnly(rel.id) && givesKinds
	listed.Component, listed.Affected, listed.ApplyOnly = s.name, s.affected[rel.id], s.applyOnly[rel.id]
	return listed
}

var exactVersion = regexp.MustCompile(`^=?v?\d+\.\d+\.\d+([-+_]\S*)?$`)

func (s *revisions) noteLimitsOf(rel *release) {
	note := func(format string, args ...any) { s.reading.note(rel.id + " " + fmt.Sprintf(format, args...)) }
	if !s.installedFully[rel.id] {
		if fault := cmp.Or(rel.deployed.Fault, s.unreadable[rel.id]); fault != nil && !s.skipped[rel.id] {
			why, _, _ := strings.Cut(s.Label(fault.Error()), "\n")
			note("is left out, and could not be read: %s", why)
		}
		return
	}
	for _, h := range rel.charts() {
		if h.Version != "" && !exactVersion.MatchString(h.Version) && !isLocal(h) || h.Repo != "" && h.Version == "" {
			note("takes the newest chart that matches %q; your cluster may run an older one", cmp.Or(h.Version, "*"))
		}
	}
	if rel.cluster != "" {
		note("is meant for another cluster, and is installed in this one")
	}
	last := s.trees[len(s.trees)-1]
	next := last.byID[rel.id]
	switch {
	case next == nil && !last.deletes(rel):
		note("is no longer declared, but nothing prunes what it installed, so that stays")
	case next != nil && next.deployed.Helm == nil && !next.prunes && s.losesObjects(next):
		note("does not prune, so the objects that it no longer has stay")
	}
}

func (s *revisions) losesObjects(last *release) bool {
	first := cmp.Or(s.trees[0].byID[last.id], &release{})
	return slices.ContainsFunc(first.owned, func(o *owned) bool { return last.byKey[o.key] == nil })
}
