package diff

import (
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/reference"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// treeVersions holds the latest version of each gitops component.
type treeVersions map[string]*gitops.Version

// advance takes a stage in. It gives the trees that the stage moves, as they were and as they become.
func (v treeVersions) advance(stage plan.Stage) (old, next []*gitops.Version) {
	if stage.Rollback != nil {
		clear(v)
	}
	for _, tree := range stage.Trees() {
		if v[tree.Component] != nil {
			old, next = append(old, v[tree.Component]), append(next, tree)
		}
		v[tree.Component] = tree
	}
	return old, next
}

// stack is all that one side has: what a run installs, the charts' hooks, and the rest of its trees.
type stack struct {
	objects map[object.Key]*plan.Object
	kinds   map[string]bool
	sources []reference.Source
}

func stackOf(s *plan.State, trees []*gitops.Version) stack {
	all, byTool := stack{objects: map[object.Key]*plan.Object{}, kinds: map[string]bool{}}, map[object.Key]bool{}
	for _, tree := range trees {
		for o, isByTool := range s.Standing(tree) {
			all.objects[o.Key], byTool[o.Key] = o, isByTool && o.Key.Namespace != ""
		}
	}
	for _, release := range s.Installed() {
		for _, hook := range release.Hooks() {
			o := s.Place(release, hook, plan.FromHook)
			all.objects[o.Key] = o
		}
	}
	maps.Copy(all.objects, s.Objects)
	for _, key := range slices.SortedFunc(maps.Keys(all.objects), object.Key.Compare) {
		all.kinds[key.Kind] = true
		all.sources = append(all.sources, reference.Source{Object: all.objects[key].Object, NeedsNamespace: byTool[key]})
	}
	return all
}

// references finds the names that the step leaves pointing at nothing, and the webhooks that it makes block themselves.
func references(c *change) {
	old, next := stackOf(c.before, c.oldTrees), stackOf(c.after, c.newTrees)
	earlier := reference.Read(old.sources, nil)
	before, after := reference.NewIndex(earlier), reference.NewIndex(reference.Read(next.sources, earlier))
	makers, namespaces := reference.NewMakers(next.sources), map[object.Key]bool{}
	for _, b := range reference.Compare(before, after) {
		switch {
		case b.Cause == finding.TargetMissing && !b.Fails && next.mayComeFromElsewhere(b.Reference, makers):
		case b.To.Kind == "Namespace" && (namespaces[b.To] || c.deletes(b.To)): // it is one fault, however much is in it
		default:
			namespaces[b.To] = true
			c.reportBreak(b, next.objects[b.From], makers)
		}
	}
	known := before.Deadlocks()
	for _, d := range after.Deadlocks() {
		if !slices.ContainsFunc(known, func(old reference.Deadlock) bool { return old.Name == d.Name }) {
			c.report(Risk{
				Kind: finding.Undrainable, Cause: finding.WebhookDeadlock, Status: finding.Warning,
				on: next.objects[d.Workloads[0]], What: "serves a webhook that must approve its own pods",
				Details: []string{d.Quote()}, Advice: reference.DeadlockAdvice,
			})
		}
	}
}

// mayComeFromElsewhere is true of what a program may make, and of a class, an issuer or a gateway if none is rendered.
func (s stack) mayComeFromElsewhere(r reference.Reference, makers reference.Makers) bool {
	isOwn := r.To.Group == "" || r.To.Group == "apps" || r.Field == "dependsOn"
	return makers.MayMake(r) || !isOwn && !s.kinds[r.To.Kind]
}

func (c *change) deletes(key object.Key) bool {
	return slices.ContainsFunc(c.deletions, func(d deletion) bool { return d.Key == key })
}

func (c *change) reportBreak(b reference.Break, from *plan.Object, makers reference.Makers) {
	r := Risk{Kind: finding.Dangling, Cause: b.Cause, on: from, Details: []string{b.What}, identity: b.Identity()}
	r.What = map[finding.Cause]string{
		finding.TargetRemoved: "relies on something that the step takes away",
		finding.TargetMissing: "names something that is not rendered",
		finding.PolicyBlocks:  "names a Service from which a NetworkPolicy now keeps it",
	}[b.Cause]
	// A run installs no declaration, and creates every namespace.
	r.onlyByReading = source.IsForGitOps(from.Object) || b.To.Kind == "Namespace"
	runsOnce := from.Origin == plan.FromHook || from.Key.Kind == "Job"
	if !b.Fails || runsOnce || c.stage.Upgrade == nil && c.stage.Delete != nil ||
		b.Cause != finding.PolicyBlocks && makers.MayMake(b.Reference) {
		r.Status = finding.Warning
	}
	c.report(r)
}
