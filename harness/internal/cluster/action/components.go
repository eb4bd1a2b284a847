package action

import (
	"context"
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

func installStack(ctx context.Context, e *Env) error {
	if err := e.awaitNodes(ctx); err != nil {
		return err
	}
	if err := e.provideStandIns(ctx); err != nil {
		return err
	}
	if err := e.installComponents(ctx); err != nil || e.Network == nil {
		return err
	}
	ctx, cancel := e.WithTimeout(ctx)
	defer cancel()
	return e.Network.Deploy(ctx)
}

// awaitNodes keeps the scheduler from putting every replica on the node that is Ready first.
func (e *Env) awaitNodes(ctx context.Context) error {
	if e.Stage.BringsCNI {
		return nil
	}
	isNode := func(u health.UnhealthyObject) bool { return u.Of.Kind == "Node" }
	_, _, err := e.Wait(ctx, settle.Goal{Only: isNode})
	return err
}

func upgradeComponents(ctx context.Context, e *Env) error {
	e.Step.Upgrade = &evidence.Upgrade{Changed: map[string]int{}, Compares: e.Stage.Compares}
	return e.installComponents(ctx)
}

// installComponents makes the step's changes. Each release gets its chance to be ready before the next.
func (e *Env) installComponents(ctx context.Context) error {
	changes := e.Stage.Changes
	for i, change := range changes {
		if change.Action == plan.Remove {
			if err := e.remove(ctx, change); err != nil {
				return err
			}
			continue
		}
		if err := e.Install(ctx, change); err != nil {
			return err
		}
		if i == len(changes)-1 || isAlongside(change.New, changes[i+1].New) {
			continue // the step's own wait follows
		}
		if err := e.awaitComponent(ctx, change.New); err != nil {
			return err
		}
	}
	return nil
}

// isAlongside reports whether a tool goes on to the next release without waiting. That may be nil.
func isAlongside(release, next *source.Release) bool {
	return release.Deployed != nil && release.Deployed.Alongside && !release.Rollback && next != nil && next.Deployed != nil
}

// awaitComponent fails the step if a transient release, such as a preflight check, does not pass.
func (e *Env) awaitComponent(ctx context.Context, release *source.Release) error {
	own := e.Installer.Components()[release.Name]
	isOwn := func(u health.UnhealthyObject) bool { return u.Gate == release.Name || slices.Contains(own, u.Of) }
	state, _, err := e.Wait(ctx, settle.Goal{Only: isOwn})
	if err != nil || !release.Transient {
		return err
	}
	unhealthy := slices.DeleteFunc(health.Assess(state), func(u health.UnhealthyObject) bool { return !isOwn(u) })
	if len(unhealthy) > 0 {
		err := fmt.Errorf("it did not pass, so the upgrade was not made\n%s", health.Describe(unhealthy))
		return &Failure{Err: err, Component: release.Name}
	}
	return nil
}

// Install installs or upgrades one component.
func (e *Env) Install(ctx context.Context, change *plan.Change) error {
	release := e.fitted(e.Installer.Rendered(ctx, change.New))
	if e.Stage.Fit.Starts(release.Name) {
		if err := e.loadImages(ctx, release.Images()); err != nil {
			return err
		}
	}
	e.Doing("installing %s", release.Name)
	return e.change(ctx, release.Name, e.Installer.Hooks(release), func(ctx context.Context) (int, error) {
		return e.Installer.Install(ctx, change, release)
	})
}

func (e *Env) remove(ctx context.Context, change *plan.Change) error {
	err := e.change(ctx, change.Name, nil, func(ctx context.Context) (int, error) { return e.Installer.Remove(ctx, change) })
	if change.IsTransient() && e.Step.Upgrade != nil {
		delete(e.Step.Upgrade.Changed, change.Name) // it has left nothing changed
	}
	return err
}

// change keeps the proof of an upgrade. Of a component that moves more than once in a step, the last version must run.
func (e *Env) change(ctx context.Context, name string, hooks []evidence.Ref, do func(context.Context) (int, error)) error {
	ctx, cancel := e.WithTimeout(ctx)
	defer cancel()
	before := e.Installer.Components()[name]
	e.Step.Installed = append(slices.Clip(e.Step.Installed), name)
	changed, err := do(ctx)
	if err != nil {
		return &Failure{Err: err, Component: name, Hooks: hooks}
	}
	if up := e.Step.Upgrade; up != nil {
		up.Changed[name] += changed
		up.Want = slices.DeleteFunc(up.Want, func(w evidence.WantedImages) bool { return slices.Contains(before, w.Workload) })
		up.Want = append(up.Want, e.Installer.Workloads(name)...)
	}
	return nil
}
