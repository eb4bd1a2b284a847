package outdir

import (
	"path/filepath"
	"reflect"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// A merged report holds copies of results. A later merge may come upon it beside the reports that it was made from,
// and must then neither count a result twice nor let an old copy hide a newer result.

// origin is the real path of the folder that a result was first written to.
func (r *stored) origin(s result.Scenario) string {
	return filepath.Join(r.path, filepath.FromSlash(s.MergedFrom))
}

// covers reports whether r has a result of that name, or was to have one.
func (r *stored) covers(name string) bool {
	return slices.ContainsFunc(r.Scenarios, func(s result.Scenario) bool { return s.Name == name }) ||
		slices.ContainsFunc(r.Planned, func(p result.Planned) bool { return p.Name == name && p.Shard == r.Shard })
}

func (r *stored) hasCopies() bool {
	return slices.ContainsFunc(r.Scenarios, func(s result.Scenario) bool { return s.MergedFrom != "" })
}

// isUnmarkedMerge recognises a merge of shards by a release that did not write mergedFrom.
func (r *stored) isUnmarkedMerge() bool {
	sharded := slices.ContainsFunc(r.Planned, func(p result.Planned) bool { return p.Shard.Of > 0 })
	return sharded && r.Shard.Of == 0 && !r.hasCopies()
}

// outdated names the copies in r that must give way: those whose source is being merged again,
// and all of them if r is only the last merge's output, which the search came upon.
func (r *stored) outdated(all []*stored, out string) map[string]bool {
	names, unmarked := map[string]bool{}, r.isUnmarkedMerge()
	for _, s := range r.Scenarios {
		if s.MergedFrom == "" && !unmarked {
			continue
		}
		isSource := func(other *stored) bool {
			if unmarked {
				return other.Shard.Of > 0 && (r.path == out || input.IsBelow(other.path, r.path)) && other.covers(s.Name)
			}
			return other.path == r.origin(s) && other.covers(s.Name)
		}
		if r.path == out && !r.named || slices.ContainsFunc(all, isSource) {
			names[s.Name] = true
		}
	}
	return names
}

// withoutOutdated drops outdated copies, and the reports that held nothing else.
func withoutOutdated(all []*stored, out string) []*stored {
	var kept []*stored
	for _, r := range all {
		outdated, current := r.outdated(all, out), *r
		current.ownShards = r.shardsRunHere()
		current.Trials = nil
		for _, t := range r.Trials {
			if !slices.ContainsFunc(t.Runs, func(name string) bool { return outdated[name] }) {
				current.Trials = append(current.Trials, t)
				continue
			}
			// The trial was made again, perhaps with fewer runs.
			for _, name := range t.Runs {
				outdated[name] = true
			}
		}
		current.Scenarios = slices.DeleteFunc(slices.Clone(r.Scenarios), func(s result.Scenario) bool {
			return outdated[s.Name]
		})
		hasResult := slices.ContainsFunc(current.Scenarios, func(s result.Scenario) bool { return !r.isPlaceholder(s) })
		if len(outdated) == 0 || hasResult {
			kept = append(kept, &current)
		}
	}
	return kept
}

// isPlaceholder reports whether s only stands for a planned scenario. Completed makes those anew.
func (r *stored) isPlaceholder(s result.Scenario) bool {
	return s.NotRun && slices.ContainsFunc(r.Planned, func(p result.Planned) bool { return p.Name == s.Name })
}

// sameResult ignores what a merge or a baseline adds to a result.
func sameResult(a, b result.Scenario) bool {
	for _, s := range []*result.Scenario{&a, &b} {
		s.Fill()
		s.MergedFrom, s.Evidence, s.Change, s.Fixed = "", "", "", nil
		for i := range s.Findings {
			s.Findings[i].Change = ""
		}
	}
	return reflect.DeepEqual(a, b)
}
