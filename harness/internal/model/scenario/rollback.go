package scenario

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// Rollback names the components that return to what they were before their last upgrade.
type Rollback struct {
	input.Pos
	// All means every component that has been upgraded. Names is empty then.
	All   bool
	Names []Text
}

// AddRollback puts "rollback: all" after the last upgrade of a component.
// It reports whether the scenario now has a rollback there, which may be its own.
func (s *Scenario) AddRollback() bool {
	for i, step := range slices.Backward(s.Steps) {
		if step.Rollback != nil {
			return true
		}
		if step.Upgrade == nil || len(step.Upgrade.Components)+len(step.Upgrade.Removed) == 0 {
			continue
		}
		s.Steps = slices.Insert(s.Steps, i+1, Step{
			Pos: step.Pos, Timeout: step.Timeout, Settle: step.Settle, Drain: step.Drain,
			Rollback: &Rollback{Pos: step.Pos, All: true},
		})
		added := i + 2 // the starting stack is step 0
		renumber(s.Allow, added)
		renumber(s.Expect, added)
		return true
	}
	return false
}

// renumber keeps each matcher on its step, when a step is added before it.
func renumber(matchers []finding.Matcher, added int) {
	for i, m := range matchers {
		if m.Step != nil && *m.Step >= added {
			matchers[i].Step = new(*m.Step + 1)
		}
	}
}

// upgrade decodes one, and keeps the entries that it replaces.
func (d *decoder) upgrade(n *yaml.Node, into *Stack) {
	before := maps.Clone(d.installed)
	d.stack(n, into, "upgrade")
	for key := range entries(n) {
		if key.Value != "kubernetes" {
			d.replaced[key.Value] = append(d.replaced[key.Value], before[key.Value])
		}
	}
}

// rollback also brings the old entries back, for a later upgrade to merge over.
// Its names are checked with the plan, which knows of the components that others bring along.
func (d *decoder) rollback(n *yaml.Node, into *Rollback) {
	into.Pos = d.pos(n)
	if n.Kind == yaml.ScalarNode && n.Value == "all" {
		into.All = true
		for name := range d.replaced {
			d.restore(name)
		}
		return
	}
	if n.Kind == yaml.MappingNode || len(items(n)) == 0 {
		d.problem(n, "rollback takes a list of components, or all")
		return
	}
	d.decode(n, &into.Names, "rollback")
	for _, name := range into.Names {
		d.restore(name.Value)
	}
}

func (d *decoder) restore(name string) {
	last := len(d.replaced[name]) - 1
	if last < 0 {
		return
	}
	d.installed[name] = d.replaced[name][last]
	d.replaced[name] = d.replaced[name][:last]
	if d.installed[name] == nil {
		delete(d.installed, name)
	}
}
