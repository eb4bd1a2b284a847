package gitops

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// publishUnread adds to the reading the last version of each thing that cannot be read, and each change that no plan
// shows. It gives those that changed.
func (s *revisions) publishUnread() (gaps []*unread) {
	type key struct{ id, field string }
	var keys []key
	last, files, sums := map[key]unread{}, map[key][]string{}, map[key][][]string{}
	parts, hasNewPart := map[key][]string{}, map[key]bool{}
	for i, t := range s.trees {
		all := t.unread
		if i > 0 {
			all = slices.Concat(all, s.changedSettings(s.trees[i-1], t), changedInputs(s.trees[i-1], t))
		}
		for _, u := range all {
			k := key{u.id, u.field}
			if sums[k] == nil {
				sums[k] = make([][]string, len(s.trees))
			}
			// Two things that cannot be read may have one id.
			sums[k][i] = slices.Compact(slices.Sorted(slices.Values(append(sums[k][i], u.digest))))
			isNew := func(part string) bool { return !slices.Contains(parts[k], part) }
			hasNewPart[k] = hasNewPart[k] || i > 0 && slices.ContainsFunc(u.parts, isNew)
			parts[k] = append(parts[k], u.parts...)
			files[k] = append(files[k], u.files...)
			if _, listed := last[k]; !listed && !u.noEffect {
				keys = append(keys, k)
			}
			if !u.noEffect {
				last[k] = u
			}
		}
	}
	isOnePath := !slices.ContainsFunc(s.trees, func(t *tree) bool {
		return !t.exists || t.GitOps.Value != s.trees[0].GitOps.Value || t.files.isRenamed
	})
	for _, k := range keys {
		u := last[k]
		differs := hasNewPart[k] || len(slices.CompactFunc(sums[k], slices.Equal)) > 1
		u.files, u.Changed = files[k], u.isChangeOnly || differs && (isOnePath || !u.isOutside)
		if published := s.publish(u); u.Changed {
			gaps = append(gaps, published)
		}
	}
	return gaps
}

// publish decides whether only and skip accept a change of something unread, and adds it to the reading.
func (s *revisions) publish(u unread) *unread {
	first, last := s.trees[0], s.trees[len(s.trees)-1]
	chosen := s.takesEveryChange() || slices.ContainsFunc(first.Only, u.isNamedBy) || u.owner != nil && s.selected[u.owner.id]
	u.Skipped = slices.ContainsFunc(first.Skip, u.isNamedBy) || !chosen || u.owner != nil && s.skipped[u.owner.id]
	u.isLeftOut = u.owner != nil && !s.installedFully[u.owner.id]
	// Skipping it by its bare name would skip another release too.
	if slices.ContainsFunc(last.releases, func(other *release) bool { return other.name == u.Name && other.id != u.id && !other.isPart() }) {
		u.Name = aliases(u.id)[2]
	}
	s.reading.Unread = append(s.reading.Unread, u.Unread)
	return &u
}

// changedInputs gives the releases that follow another branch than before, or go without other values.
func changedInputs(old, next *tree) (changes []unread) {
	for _, rel := range next.releases {
		was := old.byID[rel.id]
		add := func(field, what, advice string) {
			changes = append(changes, unread{id: rel.id, field: field, owner: rel, Unread: Unread{
				Pos: rel.at, Name: rel.name, What: what, Advice: advice, isChangeOnly: true,
			}})
		}
		if was == nil {
			continue
		}
		if was.tracks != rel.tracks && was.tracks != "" && rel.tracks != "" {
			add("branch", fmt.Sprintf("%s moves from %s to %s", rel.id, was.tracks, rel.tracks),
				"check the new branch out, and give the old one to --base")
		}
		if isUnbumped(was, rel) && was.isChart() && rel.isChart() && digest(was.deployed.Helm.Values) != digest(rel.deployed.Helm.Values) {
			add("chart", rel.id+" changes its values and its chart, and Flux gives the new values to the old chart", raiseVersion)
		}
		if !slices.Equal(was.unreadInputs, rel.unreadInputs) {
			list := func(names []string) string { return cmp.Or(strings.Join(names, " and "), "none") }
			add("inputs", fmt.Sprintf("%s changes the inputs that cannot be read, from %s to %s", rel.id, list(was.unreadInputs), list(rel.unreadInputs)),
				giveSecret)
		}
	}
	return changes
}
