package run

import (
	"context"
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/check"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/source"
)

func (r *runner) startingStack(ctx context.Context) error {
	if err := r.components(ctx); err != nil || !r.plan.CheckNetwork {
		return err
	}
	ctx, cancel := r.within(ctx)
	defer cancel()
	return r.observer.DeployProbes(ctx)
}

// components installs or upgrades a step's components in order. Each gets its chance to be ready before the next.
func (r *runner) components(ctx context.Context) error {
	step := r.current()
	stage := r.stage()
	for _, name := range stage.Removed {
		if err := r.remove(ctx, name); err != nil {
			return err
		}
	}
	for i, release := range stage.Releases {
		if err := r.install(ctx, release); err != nil {
			return err
		} else if i == len(stage.Releases)-1 {
			break
		}
		own := r.installer.Components()[release.Name]
		isOwn := func(a check.Ailment) bool { return a.Gate == release.Name || slices.Contains(own, a.Of) }
		state, _, err := r.await(ctx, wait{only: isOwn})
		if err != nil {
			return err
		} else if !release.Transient {
			continue
		}
		if ill := slices.DeleteFunc(check.Health(state), func(a check.Ailment) bool { return !isOwn(a) }); len(ill) > 0 {
			return actionError{error: fmt.Errorf("it did not pass, so the upgrade was not made\n%s", check.Describe(ill)), component: release.Name}
		}
		if err := r.remove(ctx, release.Name); err != nil {
			return err
		}
		delete(step.Upgrade.Changed, release.Name) // it has left nothing changed
	}
	return nil
}

func (r *runner) install(ctx context.Context, release *source.Release) error {
	if err := r.loadImages(ctx, release.Images()); err != nil {
		return err
	}
	r.doing("step %d: installing %s", r.current().Index, release.Name)
	return r.change(ctx, release.Name, r.installer.Hooks(release), func(ctx context.Context) (int, error) { return r.installer.Install(ctx, release) })
}

func (r *runner) remove(ctx context.Context, name string) error {
	return r.change(ctx, name, nil, func(ctx context.Context) (int, error) { return r.installer.Remove(ctx, name) })
}

// change keeps the proof of an upgrade. Of a component that moves more than once in a step, the last version must run.
func (r *runner) change(ctx context.Context, name string, hooks []evidence.Ref, do func(context.Context) (int, error)) error {
	ctx, cancel := r.within(ctx)
	defer cancel()
	before := r.installer.Components()[name]
	changed, err := do(ctx)
	if err != nil {
		return actionError{error: err, component: name, hooks: hooks}
	}
	if up := r.current().Upgrade; up != nil {
		up.Changed[name] += changed
		up.Want = slices.DeleteFunc(up.Want, func(w evidence.WantedImages) bool { return slices.Contains(before, w.Workload) })
		up.Want = append(up.Want, r.installer.Workloads(name)...)
	}
	return nil
}

// loadImages asks the engine each time, because a run step may have built an image since.
func (r *runner) loadImages(ctx context.Context, images []string) error {
	for image, id := range r.cluster.LocalImages(ctx, images) {
		r.doing("loading %s", image)
		if err := r.cluster.LoadImage(ctx, image, id); err != nil {
			return err
		}
		if r.evidence.Images[image] = id; !slices.Contains(r.installer.Loaded, image) {
			r.installer.Loaded = append(r.installer.Loaded, image)
		}
	}
	return nil
}

// stageImages copies the later steps' images onto the nodes while the starting stack settles.
func (r *runner) stageImages(ctx context.Context) {
	images := r.plan.Images()
	r.staging.Go(func() {
		for image, id := range r.cluster.LocalImages(ctx, images) {
			_ = r.cluster.LoadImage(ctx, image, id) // the step that needs it tries again, and reports
		}
	})
}
