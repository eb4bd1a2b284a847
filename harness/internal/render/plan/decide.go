package plan

import (
	"cmp"
	"reflect"
	"slices"
	"sync"

	release "helm.sh/helm/v4/pkg/release/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/helm"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// decide gives each stage its changes. All are rendered first, since a later CRD may say that a kind has no namespace.
func (p *Plan) decide() {
	state := &State{Kubernetes: p.Cluster.Image.Version, scopes: object.Scopes{}}
	for _, stage := range p.Stages {
		stage.learnScopes(state.scopes)
	}
	for i := range p.Stages {
		state = state.Take(&p.Stages[i])
	}
}

func (s Stage) learnScopes(scopes object.Scopes) {
	scopes.Learn(s.Objects...)
	for _, r := range s.Releases {
		if r.Chart != nil {
			scopes.Learn(r.Chart.SkippedCRDs...)
		}
		scopes.Learn(r.All()...)
	}
}

// decider works out the changes of one stage.
type decider struct {
	*State
	stage *Stage
	// moving gives the keys of the objects that a release of a GitOps tree has once the stage is over.
	moving func() map[object.Key]bool
}

// Take decides what a stage does to a cluster in this state, and gives the state after it.
func (s *State) Take(stage *Stage) *State {
	d := &decider{State: s.clone(), stage: stage}
	d.moving = sync.OnceValue(d.findMoving)
	stage.Before, stage.After, stage.Changes = s, d.State, nil
	stage.learnScopes(d.scopes)
	if len(stage.Hops) > 0 {
		d.Kubernetes = stage.Hops[len(stage.Hops)-1].Version
	}
	// A rollback undoes in the reverse order: what moved goes back, what was added goes, and what was removed returns.
	var later []*source.Release
	for _, r := range stage.Releases {
		if stage.Rollback != nil && s.Releases[r.Name] != nil {
			d.add(d.install(r))
		} else {
			later = append(later, r)
		}
	}
	for _, name := range stage.Removed {
		d.add(d.uninstall(name))
	}
	if stage.Rollback != nil {
		slices.SortStableFunc(later, func(a, b *source.Release) int { return a.Order - b.Order })
	}
	for _, r := range later {
		d.installOrCheck(r)
	}
	if stage.Apply != nil || stage.Delete != nil {
		d.add(d.edit())
	}
	d.findRemade()
	return d.State
}

func (d *decider) add(c *Change) {
	if c != nil {
		d.stage.Changes = append(d.stage.Changes, c)
	}
}

// installOrCheck removes a transient release again, and keeps it out of the state.
func (d *decider) installOrCheck(r *source.Release) {
	if !r.Transient {
		d.add(d.install(r))
		return
	}
	scratch := &decider{State: d.clone(), stage: d.stage, moving: d.moving}
	for _, c := range []*Change{scratch.install(r), scratch.uninstall(r.Name)} {
		c.Differs = false
		d.add(c)
	}
}

func (d *decider) install(next *source.Release) *Change {
	c := &Change{Action: Install, Name: next.Name, Old: d.Releases[next.Name], New: next}
	switch {
	case c.Old == nil:
	case d.stage.deletedByTool[next.Name] || reinstalls(c.Old, next):
		c.Action, c.Removal = Reinstall, d.uninstall(next.Name)
		c.Removal.Requested = false
	default:
		c.Action = Upgrade
	}
	had := d.Owned[next.Name]
	if next.Chart == nil {
		d.setRelease(next.Name, next, d.sync(c))
		d.prune(c, had, func(o *Object) bool { return next.Handling(o.Object).Prune })
		c.compare(d.State)
		return c
	}
	d.chooseMethod(c)
	pre, post := release.HookPreInstall, release.HookPostInstall
	if c.Action == Upgrade && next.Rollback {
		pre, post = release.HookPreRollback, release.HookPostRollback
	} else if c.Action == Upgrade {
		pre, post = release.HookPreUpgrade, release.HookPostUpgrade
	}
	d.send(c, next.Chart.CRDs, FromCRDsFolder)
	d.runHooks(c, pre)
	d.setRelease(next.Name, next, d.send(c, next.Objects, FromTemplates))
	d.helmDelete(c, had)
	d.runHooks(c, post)
	c.compare(d.State)
	return c
}

// chooseMethod follows Helm 4: an install is server-side, and an upgrade keeps the release's method, unless either is
// told otherwise.
func (d *decider) chooseMethod(c *Change) {
	chart := c.New.Chart
	byDefault := c.Action != Upgrade || d.helmMethods[c.Name] == source.ServerSide
	c.Helm = chart.Options
	c.Helm.ServerSide = chart.Helm != helm.V3 && *cmp.Or(chart.WantsServerSide, &byDefault)
	if c.Helm.ServerSide {
		c.Helm.ForceReplace, d.helmMethods[c.Name] = false, source.ServerSide
	} else {
		c.Helm.ForceConflicts, d.helmMethods[c.Name] = false, source.HelmPatch
	}
}

// reinstalls tells whether one release is replaced by the other, as against upgraded to it.
func reinstalls(old, next *source.Release) bool {
	sameContent := func(a, b object.Object) bool { return reflect.DeepEqual(a.Object, b.Object) }
	switch {
	case helmRelease(old) != helmRelease(next):
		return true
	case next.Replace: // an upgrade that changes nothing must not look like one, for having replaced everything
		return !slices.EqualFunc(old.Objects, next.Objects, sameContent)
	}
	return next.Chart != nil && next.Deployed != nil && next.Deployed.Reinstalls != nil && next.Deployed.Reinstalls(old, next)
}

// uninstall gives nil for a release that is not installed.
func (d *decider) uninstall(name string) *Change {
	old, had := d.Releases[name], d.Owned[name]
	if old == nil {
		return nil
	}
	// Deleting a Kustomization or an Application does not say that the data in it may go.
	byTool := d.stage.deletedByTool[name] && old.Chart == nil
	c := &Change{Action: Remove, Name: name, Old: old, Requested: !byTool}
	d.setRelease(name, nil, nil)
	switch {
	case old.Chart != nil:
		d.helmDelete(c, had)
	case byTool:
		d.prune(c, had, func(o *Object) bool { return old.Handling(o.Object).DeleteWithRelease })
	default:
		d.prune(c, had, func(o *Object) bool { return source.HandleAsManifest(o.Object).DeleteWithRelease })
	}
	c.compare(d.State)
	return c
}

func (d *decider) send(c *Change, objects []object.Object, from Origin) (keys []object.Key) {
	for _, rendered := range objects {
		o := d.Place(c.New, rendered, from)
		d.write(c, o)
		keys = append(keys, o.Key)
	}
	return keys
}

func (d *decider) write(c *Change, o *Object) {
	change := ObjectChange{Verb: Update, Old: d.Objects[o.Key], New: o}
	if change.Old == nil {
		change.Verb = Create
	} else if change.Old.Method == o.Method && reflect.DeepEqual(change.Old.Content(), o.Content()) {
		change.Verb = Resend
	}
	c.Objects = append(c.Objects, change)
	d.put(o)
}

func (d *decider) delete(c *Change, o *Object) {
	c.Objects = append(c.Objects, ObjectChange{Verb: Delete, Old: o, Along: d.remove(o)})
}

// sync applies manifests, as kubectl, Flux or Argo CD would. It gives the keys of those that are no hooks.
func (d *decider) sync(c *Change) (keys []object.Key) {
	for _, rendered := range c.New.Objects {
		handling := c.New.Handling(rendered)
		if handling.Hook {
			d.runHook(c, d.Place(c.New, rendered, FromHook), true, handling.DeleteOnSuccess)
			continue
		}
		o := d.Place(c.New, rendered, FromManifests)
		if old := d.Objects[o.Key]; old != nil && handling.Recreates() {
			d.delete(c, old)
		}
		if !handling.CreateOnly || d.Objects[o.Key] == nil {
			d.write(c, o)
		}
		keys = append(keys, o.Key)
	}
	for _, skipped := range c.New.Skipped {
		if key := d.Place(c.New, skipped, FromManifests).Key; d.Objects[key] != nil {
			keys = append(keys, key)
		}
	}
	return keys
}

// runHooks follows Helm, which never deletes a hook that is a CRD.
func (d *decider) runHooks(c *Change, event release.HookEvent) {
	for _, hook := range c.New.Chart.Hooks {
		if mayDelete := !hook.Is(object.CRDKind); source.RunsAt(hook, event) {
			d.runHook(c, d.Place(c.New, hook, FromHook),
				mayDelete && source.HasDeletePolicy(hook, release.HookBeforeHookCreation),
				mayDelete && source.HasDeletePolicy(hook, release.HookSucceeded))
		}
	}
}

func (d *decider) runHook(c *Change, hook *Object, deleteFirst, deleteAfter bool) {
	if old := d.Objects[hook.Key]; old != nil && deleteFirst {
		d.delete(c, old)
	}
	c.Objects = append(c.Objects, ObjectChange{Verb: Create, New: hook})
	if !deleteAfter {
		d.put(hook)
	}
}

// helmDelete deletes whatever has the name by then, even if another component or crds/ has just applied it.
func (d *decider) helmDelete(c *Change, had []object.Key) {
	has := map[object.Key]bool{}
	for _, key := range d.Owned[c.Name] {
		has[key] = true
	}
	for _, key := range had {
		switch o := d.Objects[key]; {
		case o == nil || has[key]:
		case !source.IsKeptByHelm(o.Object):
			d.delete(c, o)
		case !d.IsOwned(key):
			c.Objects = append(c.Objects, ObjectChange{Verb: Orphan, Old: o})
		}
	}
}

// prune deletes what no release has any longer, if the tool would.
// An object that moves between two releases of a tree stays, unless the release that had it is deleted.
func (d *decider) prune(c *Change, had []object.Key, deletes func(*Object) bool) {
	for _, key := range had {
		switch o := d.Objects[key]; {
		case o == nil || d.IsOwned(key):
		case c.New != nil && c.New.Deployed != nil && d.moving()[key]:
		case deletes(o):
			d.delete(c, o)
		default:
			c.Objects = append(c.Objects, ObjectChange{Verb: Orphan, Old: o})
		}
	}
}

func (d *decider) findMoving() map[object.Key]bool {
	keys := map[object.Key]bool{}
	for _, r := range d.stage.Releases {
		for _, o := range r.Objects {
			if r.Deployed != nil && r.Chart == nil {
				keys[d.scopes.Place(o, r.Namespace).Key()] = true
			}
		}
	}
	// The release that takes it over may be left out.
	for _, tree := range d.stage.trees {
		for o := range d.Standing(tree) {
			keys[o.Key] = true
		}
	}
	return keys
}

func (d *decider) findRemade() {
	for _, c := range d.stage.Changes {
		for i, o := range c.Objects {
			c.Objects[i].Remade = o.Verb == Delete && d.stage.deletedByTool[c.Name] && d.Objects[o.Old.Key] != nil
		}
	}
}
