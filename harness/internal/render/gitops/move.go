package gitops

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// upgrade is what a rollback of a gitops component undoes.
type upgrade struct {
	from *tree
	// moved names the releases that it changed, in order.
	moved []string
}

// move adds to a stack the releases that differ between the current tree and the next. A nil tree removes them all.
func (s *series) move(next *tree, stack *scenario.Stack) {
	old := s.current
	var components []scenario.Component
	var removed []string
	units := s.installed(next)
	for i, u := range units {
		c := s.component(old, next, u)
		if i == len(units)-1 {
			c.Ready = next.Ready // what it waits for may come from any release
		}
		if old == nil || s.rolledBack[c.Name] || !s.installs(old.byID[u.id]) || s.differs(old, next, u.id) {
			components = append(components, c)
		}
	}
	for _, u := range slices.Backward(s.installed(old)) {
		switch {
		case next == nil:
			removed = append(removed, s.names[u.id])
		case s.installs(next.byID[u.id]), next.isUnread(u.id):
		case next.byID[u.id] != nil && u.helm == nil: // it is still declared, and has nothing left
			components = append(components, s.component(old, next, next.byID[u.id]))
		case !next.deletesResourcesOf(u):
		case u.helm != nil:
			removed = append(removed, s.names[u.id])
		default:
			gone := &scenario.Deployed{Tool: u.deployed.Tool, Gone: true, Prune: true, Moved: movedFrom(u, next)}
			components = append(components, scenario.Component{
				Pos: u.at, Name: s.names[u.id], Deployed: gone, Settings: scenario.Settings{Namespace: u.namespace},
			})
		}
	}
	done := upgrade{from: old, moved: slices.Clone(removed)}
	for _, c := range components {
		done.moved = append(done.moved, c.Name)
	}
	stack.Components, stack.Removed = append(stack.Components, components...), append(stack.Removed, removed...)
	s.current, s.history = next, append(s.history, done)
	clear(s.rolledBack)
}

func (s *series) differs(old, next *tree, id string) bool {
	sum := func(t *tree) string {
		u := t.byID[id]
		return u.fingerprint(t.component(u, "", s.objectsOf(u)))
	}
	return s.changed[id] && sum(old) != sum(next)
}

// component gives a unit of the next tree as it is installed. old may be nil.
func (s *series) component(old, next *tree, u *unit) scenario.Component {
	c := next.component(u, s.names[u.id], s.objectsOf(u))
	c.Deployed.Alongside = !s.orders[next].awaited[u]
	if old != nil && old.byID[u.id] != nil {
		c.Deployed.Moved = movedFrom(old.byID[u.id], next)
	}
	return c
}

// movedFrom gives the keys of a unit's objects that another unit has in the next tree.
func movedFrom(u *unit, next *tree) map[string]bool {
	had, moved := map[string]bool{}, map[string]bool{}
	for _, o := range u.objects {
		had[u.keyOf(o)] = true
	}
	for _, other := range next.units {
		for _, o := range other.objects {
			if key := other.keyOf(o); had[key] && other.id != u.id {
				moved[key] = true
			}
		}
	}
	return moved
}

// isUnread reports whether the tree declares a unit whose content is not known.
func (t *tree) isUnread(id string) bool {
	return slices.ContainsFunc(t.unread, func(u unread) bool { return u.id == id })
}

// deletesResourcesOf reports whether its tool deletes what a unit installed, now that this tree lacks the unit.
func (t *tree) deletesResourcesOf(u *unit) bool {
	switch {
	case u.parent == nil || u.kept || !u.cascades || t.isUnread(u.parent.id):
		return false
	case t.byID[u.parent.id] == nil:
		return t.deletesResourcesOf(u.parent)
	}
	parent := t.byID[u.parent.id]
	return parent.deployed.Fault == nil && (parent.deployed.Prune || parent.helm != nil)
}

// undo gives the releases that the last upgrade moved, the last to have moved first.
func (s *series) undo() []string {
	if len(s.history) == 0 {
		return nil
	}
	last := s.history[len(s.history)-1]
	s.current, s.history = last.from, s.history[:len(s.history)-1]
	clear(s.rolledBack)
	slices.Reverse(last.moved)
	return last.moved
}

// undoOne follows a rollback that names one release, which may not be of this series.
func (s *series) undoOne(name string) {
	for i, done := range slices.Backward(s.history) {
		if at := slices.Index(done.moved, name); at >= 0 {
			s.history[i].moved = slices.Delete(done.moved, at, at+1)
			s.rolledBack[name] = true
			return
		}
	}
}
