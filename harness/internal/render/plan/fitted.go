package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/reference"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/fit"
)

// Fitted gives the plan as it is carried out in kind. unstarted says, by release, why a cluster did not start it.
func (p *Plan) Fitted(unstarted map[string]string) *Plan {
	stack, accepted := p.stackToFit()
	why := map[string]string{}
	for name := range accepted {
		why[name] = "applyOnly names it"
	}
	for name, obstacles := range stack.Obstacles() {
		why[name] = strings.Join(obstacles, "; ")
	}
	maps.Copy(why, unstarted)

	fitted := *p
	for _, name := range slices.Sorted(maps.Keys(why)) {
		release := stack.Releases[name]
		release.NotStarted = true
		stack.Releases[name] = release
		fitted.Fitting.NotStarted = append(fitted.Fitting.NotStarted, evidence.NotStarted{
			Name: name, Why: evidence.UnscrubbedText(why[name]),
			Accepted: accepted[name], Changed: p.isPartOfChange(name),
		})
	}
	f := fit.New(stack)
	fitted.Cluster, fitted.Stages = f.Cluster, slices.Clone(p.Stages)
	for i := range fitted.Stages {
		fitted.Stages[i].Fit = f
	}
	fitted.Fitting.Adapted = f.Adapted
	fitted.Fitting.NotStarted = append(fitted.Fitting.NotStarted, p.changedKinds(f.UndefinedKinds)...)
	for _, name := range slices.Sorted(maps.Keys(f.Unmet)) {
		need := "only the new revision needs this, so it has no stand-in: " + strings.Join(f.Unmet[name], "; ") +
			" (in " + name + ")"
		fitted.Fitting.Unmet = append(fitted.Fitting.Unmet, evidence.UnscrubbedText(need))
	}
	return &fitted
}

// componentsToFit gives those that are read from Git, or that ask for it, each as it is first written.
func (p *Plan) componentsToFit() map[string]scenario.Component {
	components := map[string]scenario.Component{}
	for _, stack := range p.Scenario.Stacks() {
		for _, c := range stack.Components {
			_, isKnown := components[c.Name]
			asks := c.Fit != nil && *c.Fit || len(c.ApplyOnly) > 0
			if !isKnown && (c.GitOps.Value != "" || p.Compares && c.At.Value != "" || asks) {
				components[c.Name] = c
			}
		}
	}
	return components
}

// stackToFit also gives the releases with pods that applyOnly names.
func (p *Plan) stackToFit() (stack fit.Stack, applyOnly map[string]bool) {
	k := p.Scenario.Stack.Kubernetes
	stack = fit.Stack{
		Cluster: p.Cluster, Releases: map[string]fit.Release{},
		MayAddNodes: k != nil && k.Workers == nil && k.Kind["nodes"] == nil && p.Cluster.Workers() > 0,
	}
	components, named := p.componentsToFit(), map[string]bool{}
	if len(components) == 0 {
		return stack, nil
	}
	for name, c := range components {
		if c.GitOps.Value == "" {
			stack.Releases[name] = fit.Release{Fitted: c.IsFitted()}
			named[name] = len(slices.DeleteFunc(slices.Clone(c.ApplyOnly), scenario.NamesKind)) > 0
		}
	}
	for _, r := range p.Reading.Releases {
		stack.Releases[r.Name] = fit.Release{Fitted: components[r.Component].IsFitted(), KindsOnly: r.KindsOnly}
		named[r.Name] = r.ApplyOnly
	}
	applyOnly = map[string]bool{}
	for i, stage := range p.Stages {
		for _, r := range stage.Releases {
			if release, isFitted := stack.Releases[r.Name]; isFitted {
				release.Namespace = r.Namespace
				stack.Releases[r.Name] = release
			}
			if named[r.Name] && slices.ContainsFunc(r.All(), object.IsWorkload) {
				applyOnly[r.Name] = true
			}
		}
		if i == 0 {
			stack.Start = stage.sent()
		} else {
			stack.Later = append(stack.Later, stage.sent()...)
		}
	}
	start := p.Stages[0]
	for _, tree := range start.trees {
		for o := range start.After.Standing(tree) {
			if start.After.Objects[o.Key] == nil {
				stack.Elsewhere = append(stack.Elsewhere, fit.Object{Object: o.Object})
			}
		}
	}
	return stack, applyOnly
}

// sent gives all that a stage sends to the cluster.
func (s Stage) sent() (objects []fit.Object) {
	for _, c := range s.Changes {
		for _, o := range c.Objects {
			if o.New != nil {
				objects = append(objects, fit.Object{Object: o.New.Object, Release: o.New.Component})
			}
		}
	}
	return objects
}

// isPartOfChange reports whether the steps change a release, or something that its pods would use if they ran.
func (p *Plan) isPartOfChange(name string) bool {
	for _, r := range p.Reading.Releases {
		if r.Name == name && r.Affected {
			return true
		}
	}
	for kind := range p.kindsThatChange() {
		for defined, crd := range p.Stages[0].After.Definitions {
			if defined.String() == kind && crd.Component == name {
				return true
			}
		}
	}
	var own []reference.Source
	for _, o := range p.Stages[0].sent() {
		if o.Release == name && object.IsWorkload(o.Object) {
			own = append(own, reference.Source{Object: o.Object})
		}
	}
	named := map[object.Key]bool{}
	for _, node := range reference.Read(own, nil).Nodes {
		for _, r := range node.Names {
			named[r.To] = true
		}
	}
	touches := func(c *Change) bool {
		isNamed := func(o ObjectChange) bool { return o.Verb != Resend && named[cmp.Or(o.New, o.Old).Key] }
		return c.Differs && (c.Name == name || slices.ContainsFunc(c.Objects, isNamed))
	}
	hasUpgrade := false
	for _, stage := range p.Stages[1:] {
		hasUpgrade = hasUpgrade || stage.Upgrade != nil
		if stage.Hops != nil || slices.ContainsFunc(stage.Changes, touches) {
			return true
		}
	}
	// With no upgrade, the stack itself is what is rehearsed.
	return !hasUpgrade
}

// kindsThatChange gives the kinds, as Kind.group, of the custom objects that the steps create or change.
func (p *Plan) kindsThatChange() map[string]object.Key {
	kinds := map[string]object.Key{}
	for _, stage := range p.Stages[1:] {
		for _, c := range stage.Changes {
			for _, o := range c.Objects {
				changes := o.Verb == Create || o.Verb == Update && !object.SameButForVersion(o.Old.Object, o.New.Object)
				if changes && object.IsCustom(o.New.Object) {
					kinds[o.New.Key.GroupKind().String()] = o.New.Key
				}
			}
		}
	}
	return kinds
}

// changedKinds names those of the kinds with a stand-in for a CRD whose objects change. Nothing judges such a change.
func (p *Plan) changedKinds(undefined []string) (unjudged []evidence.NotStarted) {
	changing := p.kindsThatChange()
	for _, kind := range undefined {
		example, changes := changing[kind]
		if !changes {
			continue
		}
		why := example.String() + " changes, and nothing that is installed defines its kind, so no schema and no " +
			"controller saw that; add its CRD under overlay in a scenario"
		n := evidence.NotStarted{Name: example.Kind, Why: evidence.UnscrubbedText(why), Changed: true}
		for _, c := range p.componentsToFit() {
			for _, entry := range c.ApplyOnly {
				n.Accepted = n.Accepted || finding.Glob(entry.Value, example.Kind, kind)
			}
		}
		unjudged = append(unjudged, n)
	}
	return unjudged
}
