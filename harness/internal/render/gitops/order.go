package gitops

import "slices"

// order is that in which one tree's releases are installed.
type order struct {
	releases []*release
	// position holds each one's index.
	position map[*release]int
	// after holds, for each release, those that it cannot do without. awaited holds all of those.
	after   map[*release][]*release
	awaited map[*release]bool
	// follows holds those too that only come first where they can.
	follows map[*release][]*release
}

// newOrder keeps dependsOn and sync waves. Where those allow, a release follows what defines its kinds and has its objects.
func (c *choice) newOrder(t *tree) *order {
	o := &order{position: map[*release]int{}, after: map[*release][]*release{}, awaited: map[*release]bool{}, follows: map[*release][]*release{}}
	for _, rel := range t.releases {
		o.after[rel] = t.needs(rel)
		o.follows[rel] = slices.Clone(o.after[rel])
	}
	for _, rel := range t.releases {
		if rel.isPart() {
			o.prefer(rel, rel.parent)
		}
	}
	for _, rel := range t.releases {
		for _, id := range sortedKeys(c.definers[rel.id]) {
			if o.prefer(rel, t.byID[id]) {
				o.after[rel] = append(o.after[rel], t.byID[id])
			}
		}
	}
	for _, rel := range t.releases {
		o.prefer(rel, rel.parent)
		// A release beside objects whose kinds nothing defines may be an operator that adds its CRDs as it starts.
		if rel.isChart() && rel.parent.split != nil && slices.ContainsFunc(c.objectsOf(rel.parent.split), c.isUndefined) {
			o.prefer(rel.parent.split, rel)
		}
	}
	for _, rel := range t.releases {
		for _, id := range sortedKeys(c.suppliers[rel.id]) {
			o.prefer(rel, t.byID[id])
		}
	}
	placed := map[*release]bool{}
	for _, rel := range t.releases {
		o.place(rel, placed)
		for _, needed := range o.after[rel] {
			o.awaited[needed] = true
		}
	}
	return o
}

// prefer puts rel after another release, unless that must itself follow rel. It reports whether rel now follows it.
func (o *order) prefer(rel, earlier *release) bool {
	if earlier == nil || slices.Contains(o.follows[rel], earlier) {
		return earlier != nil
	}
	if o.reaches(earlier, rel, map[*release]bool{}) {
		return false
	}
	o.follows[rel] = append(o.follows[rel], earlier)
	return true
}

func (o *order) reaches(from, to *release, seen map[*release]bool) bool {
	seen[from] = true
	return from == to || slices.ContainsFunc(o.follows[from], func(next *release) bool {
		return !seen[next] && o.reaches(next, to, seen)
	})
}

func (o *order) place(rel *release, placed map[*release]bool) {
	if placed[rel] {
		return
	}
	placed[rel] = true
	for _, earlier := range o.follows[rel] {
		o.place(earlier, placed)
	}
	o.position[rel], o.releases = len(o.releases), append(o.releases, rel)
}
