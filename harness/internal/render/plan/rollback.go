package plan

import (
	"maps"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// snapshot is all that the builder knows of one component. Its release is nil if it is not installed.
type snapshot struct {
	name    string
	release *source.Release
	history []*semver.Version
	named   bool
	written scenario.Component
}

func (b *builder) snapshots() map[string]snapshot {
	all := map[string]snapshot{}
	for name, release := range b.installed {
		all[name] = snapshot{name, release, slices.Clone(b.history[name]), b.named[name], b.written[name]}
	}
	return all
}

// remember keeps what a stage replaces, for a later rollback.
func (b *builder) remember(stage Stage, before map[string]snapshot) {
	if stage.Rollback != nil {
		return
	}
	moved := slices.Clone(stage.Removed)
	for _, release := range stage.Releases {
		b.releases++
		release.Order = b.releases
		// A preflight check, and a fix's new objects, are releases of no component.
		if b.installed[release.Name] == release {
			moved = append(moved, release.Name)
		}
	}
	if stage.Upgrade == nil {
		return
	}
	for _, name := range moved {
		old := before[name]
		old.name = name
		b.replaced = append(b.replaced, old)
	}
}

// rollback fills a stage with the old releases, and describes how each component moves.
func (b *builder) rollback(r scenario.Rollback, stage *Stage) (moves []string) {
	names := r.Names
	if r.All {
		names = slices.DeleteFunc(b.upgraded(r.Pos), func(name scenario.Text) bool { return slices.Contains(r.Except, name.Value) })
	}
	if len(names) == 0 && !r.IfUpgraded {
		b.Problems.Add(r.Pos, "no component has an upgrade to roll back, and Kubernetes itself cannot be rolled back")
	}
	done := map[string]bool{}
	for _, name := range names {
		if done[name.Value] {
			b.Problems.Add(name.Pos, "the rollback names %s twice; to undo two upgrades, write two steps", name.Value)
			continue
		}
		done[name.Value] = true
		old, found := b.takeReplaced(name.Value)
		if found {
			moves = append(moves, b.restore(old, stage))
		} else if !r.IfUpgraded {
			b.refuseRollback(name)
		}
	}
	return moves
}

// upgraded names the components that have an upgrade to undo, the last to have moved first.
func (b *builder) upgraded(at input.Pos) []scenario.Text {
	var names []string
	for _, old := range slices.Backward(b.replaced) {
		if !slices.Contains(names, old.name) {
			names = append(names, old.name)
		}
	}
	return scenario.Texts(at, names...)
}

func (b *builder) takeReplaced(name string) (snapshot, bool) {
	for i, old := range slices.Backward(b.replaced) {
		if old.name == name {
			b.replaced = slices.Delete(b.replaced, i, i+1)
			return old, true
		}
	}
	return snapshot{}, false
}

func (b *builder) refuseRollback(name scenario.Text) {
	switch {
	case name.Value == "kubernetes":
		b.Problems.Add(name.Pos, "Kubernetes itself cannot be rolled back: kubeadm does not downgrade a cluster")
	case b.installed[name.Value] != nil:
		b.Problems.Add(name.Pos, "%s has no upgrade to roll back", name.Value)
	case name.Value == "all":
		b.Problems.Add(name.Pos, `write "rollback: all", with no list`)
	default:
		hint := input.SuggestOrList(name.Value, slices.Sorted(maps.Keys(b.installed)))
		b.Problems.Add(name.Pos, "the stack has no component %q%s", name.Value, hint)
	}
}

func (b *builder) restore(old snapshot, stage *Stage) (move string) {
	current := b.installed[old.name]
	b.history[old.name], b.named[old.name], b.written[old.name] = old.history, old.named, old.written
	if old.release == nil && current == nil {
		return old.name + " (not installed)"
	}
	if old.release == nil {
		delete(b.installed, old.name)
		stage.Removed = append(stage.Removed, old.name)
		return old.name + " (removed)"
	}
	restored := old.release.RolledBackFrom(current)
	b.installed[old.name] = restored
	stage.Releases = append(stage.Releases, restored)
	if current == nil {
		return old.name + " (installed again)"
	}
	if current.Version != restored.Version && current.Version != "" && restored.Version != "" {
		return old.name + " " + current.Version + " → " + restored.Version
	}
	return describeMove(current, restored)
}
