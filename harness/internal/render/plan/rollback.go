package plan

import (
	"cmp"
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// snapshot is a release as it was before an upgrade. Its release is nil if it was not installed.
type snapshot struct {
	// component is the scenario's name for it: its own, or that of its gitops component.
	component string
	// name is empty in the snapshot that only marks an upgrade of a gitops component, which may move no release.
	name    string
	step    int
	release *source.Release
	record
}

func (b *builder) snapshots() map[string]snapshot {
	all := map[string]snapshot{}
	for name, release := range b.installed {
		all[name] = snapshot{release: release, record: b.records[name]}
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
	for _, tree := range stage.trees {
		b.replaced = append(b.replaced, snapshot{component: tree.Component, step: b.step})
	}
	for _, name := range moved {
		old := before[name]
		old.component, old.name, old.step = name, name, b.step
		if tree := cmp.Or(b.records[name].tree, old.tree); tree != nil {
			old.component = tree.Component
		}
		b.replaced = append(b.replaced, old)
	}
}

// rollback fills a stage with the old releases, and describes how each moves.
func (b *builder) rollback(r scenario.Rollback, stage *Stage) (moves []string) {
	var undone []snapshot
	if r.All {
		undone = b.takeReplaced(func(old snapshot) string { return old.component })
	}
	if r.All && undone == nil && len(b.Held) == 0 {
		b.Problems.Add(r.Pos, "no component has an upgrade to roll back, and Kubernetes itself cannot be rolled back")
	}
	for i, name := range r.Names {
		if slices.ContainsFunc(r.Names[:i], func(earlier scenario.Text) bool { return earlier.Value == name.Value }) {
			b.Problems.Add(name.Pos, "the rollback names %s twice; to undo two upgrades, write two steps", name.Value)
			continue
		}
		more := b.takeReplaced(func(old snapshot) string {
			if old.component == name.Value || old.name == name.Value {
				return name.Value
			}
			return ""
		})
		if undone = append(undone, more...); more == nil && len(b.Held) == 0 {
			b.refuseRollback(name)
		}
	}
	for _, old := range undone {
		if old.name != "" {
			moves = append(moves, b.restore(old, stage))
		}
	}
	return moves
}

// takeReplaced gives what the last upgrade of each group replaced, the last to have moved first.
// groupOf is empty for a snapshot that is to stay.
func (b *builder) takeReplaced(groupOf func(snapshot) string) (taken []snapshot) {
	lastStep := map[string]int{}
	for i, old := range slices.Backward(b.replaced) {
		group := groupOf(old)
		if lastStep[group] = max(lastStep[group], old.step); group != "" && old.step == lastStep[group] {
			taken, b.replaced = append(taken, old), slices.Delete(b.replaced, i, i+1)
		}
	}
	return taken
}

func (b *builder) refuseRollback(name scenario.Text) {
	switch {
	case name.Value == "kubernetes":
		b.Problems.Add(name.Pos, "Kubernetes itself cannot be rolled back: kubeadm does not downgrade a cluster")
	case b.installed[name.Value] != nil || b.releasesOf(name.Value) != nil:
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
	b.records[old.name] = old.record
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
