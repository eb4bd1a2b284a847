package outdir

import (
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// MissingShards gives the shards that some reports lack. They may be of several runs, so each shard must be there
// as often as the others.
func MissingShards(reports []result.Report) []result.Shard {
	var all []*stored
	times, most := map[result.Shard]int{}, map[int]int{}
	for _, r := range reports {
		s := &stored{Report: r}
		s.ownShards = s.shardsRunHere()
		all = append(all, s)
		for _, shard := range s.ownShards {
			times[shard]++
			most[shard.Of] = max(most[shard.Of], times[shard])
		}
	}
	missing := absentShards(all)
	for _, of := range slices.Sorted(maps.Keys(most)) {
		for _, shard := range shardsOf(of) {
			if times[shard] > 0 && times[shard] < most[of] {
				missing = append(missing, shard)
			}
		}
	}
	return missing
}

// absentShards gives those that no report has. An earlier merge that missed some has the results of the rest.
func absentShards(reports []*stored) (missing []result.Shard) {
	present, sizes := map[result.Shard]bool{}, map[int]bool{}
	for _, r := range reports {
		for _, shard := range r.ownShards {
			present[shard], sizes[shard.Of] = true, true
		}
		if len(r.MissingShards) == 0 {
			continue
		}
		sizes[r.MissingShards[0].Of] = true
		for _, shard := range shardsOf(r.MissingShards[0].Of) {
			present[shard] = present[shard] || !slices.Contains(r.MissingShards, shard)
		}
	}
	for _, of := range slices.Sorted(maps.Keys(sizes)) {
		missing = append(missing, slices.DeleteFunc(shardsOf(of), func(s result.Shard) bool { return present[s] })...)
	}
	return missing
}

func shardsOf(of int) (shards []result.Shard) {
	for i := range min(of, result.MostShards) {
		shards = append(shards, result.Shard{Index: i + 1, Of: of})
	}
	return shards
}

// shardsRunHere is the report's shard. A merge into a shard's own folder still stands for that shard.
func (r *stored) shardsRunHere() []result.Shard {
	if r.Shard.Of > 0 {
		return []result.Shard{r.Shard}
	}
	if !r.hasCopies() {
		return nil
	}
	var shards []result.Shard
	for _, p := range r.Planned {
		ranHere := func(s result.Scenario) bool { return s.Name == p.Name && s.MergedFrom == "" && !s.NotRun }
		if p.Shard.Of > 0 && slices.ContainsFunc(r.Scenarios, ranHere) {
			shards = append(shards, p.Shard)
		}
	}
	return shards
}
