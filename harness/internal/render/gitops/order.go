package gitops

import "slices"

// order is that in which one tree's units are installed.
type order struct {
	units []*unit
	// position holds each one's index.
	position map[*unit]int
	// after holds, for each unit, those that it cannot do without. awaited holds all of those.
	after   map[*unit][]*unit
	awaited map[*unit]bool
	// follows holds those too that only come first where they can.
	follows map[*unit][]*unit
}

// newOrder keeps dependsOn and sync waves. Where those allow, a unit follows what defines its kinds and has its objects.
func (c *choice) newOrder(t *tree) *order {
	o := &order{position: map[*unit]int{}, after: map[*unit][]*unit{}, awaited: map[*unit]bool{}, follows: map[*unit][]*unit{}}
	for _, u := range t.units {
		o.after[u] = t.needs(u)
		o.follows[u] = slices.Clone(o.after[u])
	}
	for _, u := range t.units {
		if u.isPart() {
			o.prefer(u, u.parent)
		}
	}
	for _, u := range t.units {
		for _, id := range sortedKeys(c.definers[u.id]) {
			if o.prefer(u, t.byID[id]) {
				o.after[u] = append(o.after[u], t.byID[id])
			}
		}
	}
	for _, u := range t.units {
		o.prefer(u, u.parent)
		// A release beside objects whose kinds nothing defines may be an operator that adds its CRDs as it starts.
		if u.isChart() && u.parent.split != nil && slices.ContainsFunc(c.objectsOf(u.parent.split), c.isUndefined) {
			o.prefer(u.parent.split, u)
		}
	}
	for _, u := range t.units {
		for _, id := range sortedKeys(c.suppliers[u.id]) {
			o.prefer(u, t.byID[id])
		}
	}
	placed := map[*unit]bool{}
	for _, u := range t.units {
		o.place(u, placed)
		for _, needed := range o.after[u] {
			o.awaited[needed] = true
		}
	}
	return o
}

// prefer puts u after another unit, unless that must itself follow u. It reports whether u now follows it.
func (o *order) prefer(u, earlier *unit) bool {
	if earlier == nil || slices.Contains(o.follows[u], earlier) {
		return earlier != nil
	}
	if o.reaches(earlier, u, map[*unit]bool{}) {
		return false
	}
	o.follows[u] = append(o.follows[u], earlier)
	return true
}

func (o *order) reaches(from, to *unit, seen map[*unit]bool) bool {
	seen[from] = true
	return from == to || slices.ContainsFunc(o.follows[from], func(next *unit) bool {
		return !seen[next] && o.reaches(next, to, seen)
	})
}

func (o *order) place(u *unit, placed map[*unit]bool) {
	if placed[u] {
		return
	}
	placed[u] = true
	for _, earlier := range o.follows[u] {
		o.place(earlier, placed)
	}
	o.position[u], o.units = len(o.units), append(o.units, u)
}
