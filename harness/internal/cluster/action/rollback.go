package action

import (
	"context"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// rollback undoes in the reverse of an upgrade's order: what moved goes back, what was added goes, and what was removed returns.
func rollback(ctx context.Context, e *Env) error {
	if len(e.Stage.Releases)+len(e.Stage.Removed) == 0 {
		return nil // bisect has taken its upgrades away
	}
	e.Step.Upgrade = &evidence.Upgrade{Changed: map[string]int{}, Compares: e.Stage.Compares}
	var moved, returning []*source.Release
	for _, release := range e.Stage.Releases {
		if e.Installer.Has(release.Name) {
			moved = append(moved, release)
		} else {
			returning = append(returning, release)
		}
	}
	slices.SortStableFunc(returning, func(a, b *source.Release) int { return a.Order - b.Order })
	if err := e.installInOrder(ctx, moved); err != nil {
		return err
	}
	for _, name := range e.Stage.Removed {
		if err := e.remove(ctx, name); err != nil {
			return err
		}
	}
	return e.installInOrder(ctx, returning)
}
