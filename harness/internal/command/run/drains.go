package run

import (
	"context"
	"fmt"
	"reflect"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/action"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/drain"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// scope is how far the drains after a step go. Dry runs follow every step.
type scope struct {
	cordon, evict bool
	change        drain.Change
}

// drainScope decides for the run's last step, which has settled.
func drainScope(run *evidence.Run, mode string, rolesChanged bool) scope {
	step := run.Steps[len(run.Steps)-1]
	s := scope{cordon: mode != scenario.DrainNever}
	before := run.Before(step.Index)
	if before == nil {
		// The upgrade must find the starting stack as it was installed.
		s.evict = s.cordon && run.Planned == 1
		return s
	}
	s.change = drain.Compare(before.State, step.Settled.State)
	// A pod reads its configuration and uses some of its permissions only as it starts.
	changed := s.change.Any || step.Upgrade != nil || rolesChanged
	s.evict = s.cordon && (changed || mode == scenario.DrainAlways)
	return s
}

// rolesChanged reports whether a role or binding is gone or different. A new one takes nothing away.
func rolesChanged(before, after []rbac.Object) bool {
	now := map[rbac.Name]rbac.Object{}
	for _, o := range after {
		now[o.Name] = o
	}
	for _, o := range before {
		if o.Aggregation == nil && !reflect.DeepEqual(o, now[o.Name]) {
			return true
		}
	}
	return false
}

func drainStep(ctx context.Context, env *action.Env, s scope) error {
	refused, err := env.Drainer().DryRun(ctx)
	if err != nil || !s.cordon {
		return err
	}
	moves := func(pod evidence.Pod) bool { return s.evict && s.change.Moves(pod) }
	cordoned, err := env.Drainer().CordonEach(ctx, moves, refused)
	if err != nil || !cordoned {
		return err
	}
	env.Observer.Rejudging()
	env.Step.Drained, err = env.Settle(ctx, settle.Goal{Quiet: min(timing.QuietAfterDrain, env.Stage.Settle)})
	return err
}

func drainOutcome(step *evidence.Step) string {
	evicted, blocked := 0, 0
	for _, d := range step.Drains {
		if d.Kind != evidence.DryRun || step.Drained == nil {
			blocked += len(drain.Blocks(d))
		}
		for _, e := range d.Evictions {
			if d.Kind == evidence.Trial && !e.DryRun && e.Answer.OK() {
				evicted++
			}
		}
	}
	if step.Drained == nil {
		return fmt.Sprintf("dry-run evictions: %d blocked", blocked)
	}
	return fmt.Sprintf("trial drain: %d pods evicted, %d blocked", evicted, blocked)
}
