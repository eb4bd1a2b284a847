package action

import (
	"context"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// DeleteCustomObjects deletes the scenario's own custom objects after its last step, to see that they go.
// If none has a finalizer, nothing could hold one, and they are left.
func (e *Env) DeleteCustomObjects(ctx context.Context) error {
	last := e.Run.Before(e.Step.Index + 1).Inventory
	custom := map[evidence.Key]evidence.Object{}
	for _, o := range last.Objects {
		if o.Custom {
			custom[o.Key()] = o
		}
	}
	var own []object.Object
	anyFinalizer := false
	for _, d := range e.Installer.Declared() {
		if o, exists := custom[d.Key()]; exists && !d.BuiltIn {
			own = append(own, d.Object)
			anyFinalizer = anyFinalizer || len(o.Finalizers) > 0
		}
	}
	if !anyFinalizer {
		return nil
	}
	slices.Reverse(own)

	recovery, next := settle.NewRecovery(e.Limits.Settle, e.Timeout, time.Now()), time.Now()
	state, _, err := e.Poll(ctx, func(ctx context.Context, sample settle.Sample) (bool, error) {
		if sample.At.Before(next) {
			return false, nil
		}
		// Again each time, since a webhook may refuse one for as long as another exists.
		own = e.Installer.DeleteWithoutWaiting(ctx, own)
		next = time.Now().Add(timing.Inventory)
		var names []string
		for _, o := range own {
			names = append(names, o.String())
		}
		e.Doing("waiting for %d custom objects to be deleted", len(own))
		return !recovery.WorthWaiting(time.Now(), names), nil
	})
	if err != nil {
		return err
	}
	inventory, err := e.Observer.Inventory(ctx, state)
	if err != nil {
		return err
	}
	seen, err := e.Observe(ctx, state)
	if err != nil {
		return err
	}
	seen.Inventory, e.Step.Cleanup = inventory, seen
	return nil
}
