package gitops

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/render/revision"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Outcome is what a step of the plan does to one release. Old or New may be nil.
type Outcome struct {
	Old, New *source.Release
	// Differs is true if that changes the cluster.
	Differs bool
}

// comparison is one component's move from a tree to the next.
type comparison struct {
	*revisions
	old, next *tree
	// outcomes is by the releases' names.
	outcomes map[string]Outcome
	// gaps are the changes that are not covered.
	gaps []*unread
}

// changedFile is a difference, with what reads it.
type changedFile struct {
	revision.Difference
	// paths and readers hold its place in each tree, and the ids of the releases that read it there.
	paths   map[*tree]string
	readers map[*tree]map[string]bool
	// saysTheSame is true if it only moved, or changed only in comments and layout.
	saysTheSame bool
	// changes holds the ids of the changed releases that it may have changed.
	changes []string
}

// Account decides what becomes of each file that differs between two revisions. outcomes gives those of a step.
// It adds to Unread the changes that are not covered. Its error is input.Problems.
func (r *Reading) Account(ctx context.Context, outcomes func(step int) map[string]Outcome) error {
	var problems input.Problems
	for _, c := range r.comparisons {
		c.outcomes = outcomes(c.next.step)
		if err := c.account(ctx); err != nil {
			problems.Add(c.next.Pos, "listing what differs: %v", err)
		}
	}
	return problems.Err()
}

func (c *comparison) account(ctx context.Context) error {
	listed, err := differences(ctx, c.old.files, c.next.files)
	if err != nil {
		return err
	}
	files := c.findReaders(listed)
	c.findCauses(files)
	c.checkSetAside()
	var undeployed []string
	for _, f := range files {
		d := c.stateOf(ctx, f, files)
		c.reading.addDifference(d)
		if d.State == result.Elsewhere && c.looksDeployed(f) {
			undeployed = append(undeployed, f.Path)
		}
	}
	c.reading.noteAll("changed, but nothing that was read deploys them", undeployed)
	return nil
}

// addDifference keeps the gravest state of a file that several components or steps account for.
func (r *Reading) addDifference(d result.Difference) {
	gravity := []result.DifferenceState{result.Elsewhere, result.Harmless, result.Rehearsed, result.NotCovered}
	i, found := slices.BinarySearchFunc(r.Differences, d.Path, func(other result.Difference, path string) int {
		return cmp.Compare(other.Path, path)
	})
	if !found {
		r.Differences = slices.Insert(r.Differences, i, d)
	} else if slices.Index(gravity, d.State) > slices.Index(gravity, r.Differences[i].State) {
		r.Differences[i] = d
	}
}

func (c *comparison) findReaders(listed []revision.Difference) (files []*changedFile) {
	for _, d := range listed {
		f := &changedFile{Difference: d, paths: map[*tree]string{}, readers: map[*tree]map[string]bool{}}
		for t, other := range map[*tree]*tree{c.old: c.next, c.next: c.old} {
			// A link stands for its target.
			f.paths[t], f.readers[t] = resolved(filepath.Join(t.files.top(other.files), d.Path)), map[string]bool{}
			for _, id := range slices.Concat(overlapping(t.readBy, f.paths[t]), overlapping(t.watchedBy, f.paths[t])) {
				f.readers[t][id] = true
			}
		}
		files = append(files, f)
	}
	return files
}

// overlapping gives the ids under a path, under the folders that it is in, and under all that is in it.
func overlapping(idsByPath map[string][]string, path string) (ids []string) {
	for dir := path; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		ids = append(ids, idsByPath[dir]...)
	}
	if input.IsFolder(path) {
		for inner, more := range idsByPath {
			if isWithin(path, inner) {
				ids = append(ids, more...)
			}
		}
	}
	return ids
}

func (f *changedFile) isRead() bool {
	for _, ids := range f.readers {
		if len(ids) > 0 {
			return true
		}
	}
	return false
}

// feeds reports whether a file goes into a release: as its own, as its declaration, or as a patch of that.
func (f *changedFile) feeds(id string) bool {
	for t, path := range f.paths {
		own := t.byID[id]
		if own != nil && own.isPart() {
			own = own.parent
		}
		for rel := own; rel != nil; rel = rel.parent {
			if rel.readsAnyFile && !isForPeople(f.Path) {
				return true
			}
			if slices.Contains(rel.uses, path) || f.readers[t][rel.id] && (rel == own || !t.manifestFiles[path]) {
				return true
			}
		}
	}
	return false
}

// findCauses tells each file which of the changed releases it may have changed.
func (c *comparison) findCauses(files []*changedFile) {
	meanings, meaningOf := map[[2]string]bool{}, map[string]string{}
	side := map[*tree]string{c.old: "old", c.next: "new"}
	for _, f := range files {
		for t, path := range f.paths {
			if (f.isRead() || t.Render != nil) && isRegular(path) {
				meaningOf[path] = meaning(path)
				meanings[[2]string{side[t], meaningOf[path]}] = true
			}
		}
	}
	for _, f := range files {
		was, now := meaningOf[f.paths[c.old]], meaningOf[f.paths[c.next]]
		isMove := was == "" && meanings[[2]string{"old", now}] || now == "" && meanings[[2]string{"new", was}]
		f.saysTheSame = was == now || isMove
	}
	for _, id := range sortedKeys(c.changed) {
		feeding := filter(files, func(f *changedFile) bool { return f.feeds(id) })
		causes := filter(feeding, func(f *changedFile) bool { return !f.saysTheSame })
		if len(causes) == 0 { // a comment matters in a file that a ConfigMap is made from
			causes = feeding
		}
		if len(causes) == 0 && c.outcomes[c.names[id]].Differs { // such as a .sourceignore, which no release reads
			causes = filter(files, func(f *changedFile) bool { return !isForPeople(f.Path) })
		}
		for _, f := range causes {
			f.changes = append(f.changes, id)
		}
	}
}

// meaning is the same for two YAML or JSON files that differ only in comments and layout.
func meaning(path string) string {
	data, err := input.ReadFile(path, longestText)
	if documents, parseErr := source.Documents(data); err == nil && parseErr == nil && input.IsDataFile(path) {
		return digest(documents)
	}
	return fileDigest(path) + path
}

// checkSetAside finds the changes among the objects that a release renders, and that no step applies.
func (c *comparison) checkSetAside() {
	for _, id := range sortedKeys(c.changed) {
		rel, outcome := cmp.Or(c.next.byID[id], c.old.byID[id]), c.outcomes[c.names[id]]
		setAside := func(rendered *source.Release) map[object.Key]string {
			sums, rendered := map[object.Key]string{}, cmp.Or(rendered, &source.Release{})
			for _, o := range rendered.Declares {
				if !rel.followed && len(fieldsOf(o)) > 0 {
					sums[o.Key()] = significantFields(o)
				}
			}
			for _, o := range rendered.Skipped {
				if runsOutsideSync(o) {
					sums[o.Key()] = significantFields(o)
				}
			}
			return sums
		}
		was, now := setAside(outcome.Old), setAside(outcome.New)
		var names []string
		for key, sum := range now {
			if was[key] != sum {
				names = append(names, key.String())
			}
			delete(was, key)
		}
		for key := range was {
			names = append(names, key.String())
		}
		if slices.Sort(names); names != nil && outcome.New != nil {
			c.addGap(unread{id: id, owner: rel, Unread: Unread{
				Pos: rel.at, Name: rel.name, What: fmt.Sprintf("%s changes %s, which no step applies", id, strings.Join(names, ", ")),
				Advice: "write such objects to a file at both revisions, and rehearse that", isChangeOnly: true,
			}})
		}
	}
}

func (c *comparison) addGap(gap unread) *unread {
	gap.Changed = true
	c.gaps = append(c.gaps, c.publish(gap))
	return c.gaps[len(c.gaps)-1]
}

func (c *comparison) stateOf(ctx context.Context, f *changedFile, all []*changedFile) result.Difference {
	d := result.Difference{Path: f.Path}
	var leftOut []string
	for _, id := range f.changes {
		if slices.ContainsFunc(c.outcomesOf(id, f), func(o Outcome) bool { return o.Differs }) {
			d.Releases = append(d.Releases, c.names[id])
		} else if !c.installedFully[id] {
			leftOut = append(leftOut, c.names[id])
		}
	}
	gap := c.gapOf(f, all)
	if gap == nil && (leftOut == nil || d.Releases != nil) {
		gap = c.gapInChart(ctx, f, d.Releases != nil)
	}
	switch {
	case gap != nil:
		d.State, d.Reason, d.Skip, d.Accepted = result.NotCovered, gap.What, gap.Name, gap.Skipped
	case leftOut != nil:
		d.State, d.Reason, d.Accepted = result.NotCovered, "only or skip leaves out "+strings.Join(leftOut, ", "), true
	case d.Releases != nil:
		d.State, d.Reason = result.Rehearsed, "it changes what is deployed"
	case !f.isRead():
		d.State, d.Reason = result.Elsewhere, "nothing under the path reads it"
	case f.saysTheSame:
		d.State, d.Reason = result.Harmless, "it only moved, or changed in comments and layout"
	default:
		d.State, d.Reason = result.Harmless, "it was read, and what is deployed stays the same"
	}
	return d
}

// gapOf gives what keeps a file from being covered. One that skip does not accept comes first.
func (c *comparison) gapOf(f *changedFile, all []*changedFile) *unread {
	// Its own file says nothing if the change came by a patch or a variable.
	causes := filter(c.gaps, func(gap *unread) bool {
		return f.touches(gap) || gap.owner != nil && f.feeds(gap.owner.id) && !f.saysTheSame &&
			!slices.ContainsFunc(all, func(other *changedFile) bool { return other.touches(gap) })
	})
	if f.Unknown != "" && f.isRead() {
		return c.addFileGap(f, Unread{What: f.Path + " is " + f.Unknown, Advice: f.Advice})
	}
	if len(causes) == 0 && !f.isRead() && !isForPeople(f.Path) && !isOurs(f.paths[c.next]) {
		causes = c.mayReadGaps(f)
	}
	if i := slices.IndexFunc(causes, func(gap *unread) bool { return !gap.Skipped }); len(causes) > 0 {
		return causes[max(0, i)]
	}
	return nil
}

func (f *changedFile) touches(gap *unread) bool {
	for _, path := range f.paths {
		if slices.ContainsFunc(gap.files, func(file string) bool { return file != "" && (isWithin(file, path) || isWithin(path, file)) }) {
			return true
		}
	}
	return false
}

// mayReadGaps adds a gap for each unread release that may reach a file which nothing else reads.
func (c *comparison) mayReadGaps(f *changedFile) (gaps []*unread) {
	for _, u := range c.next.unread {
		if u.mayRead == nil || !u.mayRead(f.paths[c.next]) {
			continue
		}
		// One gap for each release will do, with the first such file as its example.
		i := slices.IndexFunc(c.gaps, func(gap *unread) bool { return gap.id == u.id && gap.field == u.field })
		if i >= 0 {
			gaps = append(gaps, c.gaps[i])
			continue
		}
		u.What, u.isChangeOnly = fmt.Sprintf("%s, and may read %s", u.What, f.Path), true
		gaps = append(gaps, c.addGap(u))
	}
	return gaps
}

// addFileGap lets skip take a file's name or its path. Skipping each release that reads it accepts it too.
func (c *comparison) addFileGap(f *changedFile, described Unread) *unread {
	path := f.paths[c.next]
	if !exists(path) {
		path = f.paths[c.old]
	}
	described.Name, described.Pos = filepath.Base(f.Path), c.position(input.Pos{File: path, Line: described.Line})
	gap := unread{Unread: described, id: "file " + f.Path}
	for _, t := range []*tree{c.old, c.next} {
		for _, id := range sortedKeys(f.readers[t]) {
			if gap.owner == nil || !c.skipped[id] && (c.skipped[gap.owner.id] || c.selected[id]) {
				gap.owner = t.byID[id]
			}
		}
	}
	return c.addGap(gap)
}

// isForPeople tells prose, pictures, and what is hidden at a repository's root for its own tools.
func isForPeople(path string) bool {
	return strings.HasPrefix(path, ".") && filepath.Base(path) != sourceIgnoreFile || source.IsProse(path) ||
		slices.Contains([]string{"CODEOWNERS", "OWNERS", "NOTES.txt", "renovate.json", "renovate.json5"}, filepath.Base(path)) ||
		input.HasExtension(path, ".md", ".mdx", ".rst", ".adoc", ".png", ".jpg", ".svg")
}

// looksDeployed reports whether a file lies where its author may expect it to be deployed.
func (c *comparison) looksDeployed(f *changedFile) bool {
	path, t := f.paths[c.next], c.next
	if isForPeople(f.Path) || strings.Contains(f.Path, "/.") || !exists(path) || isOurs(path) {
		return false
	}
	for dir := filepath.Dir(path); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if dir == t.files.path || slices.Contains(t.folders, dir) || t.readBy[source.KustomizationIn(dir)] != nil {
			return true
		}
	}
	return false
}
