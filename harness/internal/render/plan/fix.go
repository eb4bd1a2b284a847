package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Candidate is a fix as its author gives it. Paths are relative to the working folder.
type Candidate struct {
	// Manifests are files, folders, templates and URLs.
	Manifests []string
	// Values and Patches are files, each as COMPONENT=PATH.
	Values, Patches []string
	// Step is the one that it goes with. Nil means the last upgrade of a component.
	Step *int
}

// StepIn is the step of a plan that it goes with.
func (c Candidate) StepIn(p *Plan) int { return *cmp.Or(c.Step, new(p.FixStep(len(p.Stages)))) }

// Fix is a candidate, read and shared out among a plan's components. The zero Fix changes nothing.
type Fix struct {
	Step int

	components map[string]source.Fix
	// others belong to no component. Those of an apply step are replaced there too.
	others source.Fix
	// namespace is for those of the others that name none.
	namespace string
	// authority is that of the plan that it is for, so that a run can go on from one rendering to another.
	authority *source.Authority
}

// Again gives the input for another plan of the same scenario, with the same certificate authority.
func (p *Plan) Again() Input {
	in := p.Input
	in.Fix = Fix{authority: p.authority}
	return in
}

// FixName is the component that a fix's new objects make.
const FixName = "the-fix"

// FixStep is the last step up to the given one that upgrades a component; failing that, any upgrade; failing that, 0.
func (p *Plan) FixStep(latest int) int {
	for _, ofComponent := range []bool{true, false} {
		for i := min(latest, len(p.Stages)-1); i > 0; i-- {
			if stage := p.Stages[i]; stage.Upgrade != nil && (stage.Releases != nil || !ofComponent) {
				return i
			}
		}
	}
	return 0
}

// Installed gives the components as they stand after a step, the last to have moved last.
func (p *Plan) Installed(step int) []*source.Release { return p.Stages[step].After.Installed() }

// RBAC gives the roles, bindings and accounts that have been applied by the end of a step.
func (p *Plan) RBAC(step int) (objects []rbac.Object) {
	for _, release := range p.Installed(step) {
		objects = append(objects, release.RBAC()...)
	}
	for _, stage := range p.Stages[:step+1] {
		if stage.Apply != nil {
			objects = rbac.Replace(objects, nil, source.RBAC(stage.Objects, ""))
		} else {
			objects = rbac.Replace(objects, source.RBAC(stage.Objects, ""), nil)
		}
	}
	return objects
}

// ReadFix reads a candidate. Its error is input.Problems, unless a download failed.
func (p *Plan) ReadFix(ctx context.Context, c Candidate, fetcher *source.Fetcher) (Fix, error) {
	r := &source.Renderer{Fetcher: fetcher}
	fix := Fix{Step: c.StepIn(p), components: map[string]source.Fix{}, namespace: metav1.NamespaceDefault, authority: p.authority}
	if fix.Step < 0 || fix.Step >= len(p.Stages) || fix.Step > 0 && p.Stages[fix.Step].Upgrade == nil {
		message := fmt.Sprintf("a fix goes with an upgrade, or with step 0, and step %d is neither", fix.Step)
		return fix, input.Problems{{Pos: p.Scenario.Pos, Message: message}}
	}
	installed, in := p.Installed(fix.Step), source.Inputs{Vars: p.Scenario.Vars}
	var names []string
	for _, release := range installed {
		names, in, fix.namespace = append(names, release.Name), in.With(release.Inputs), release.Namespace
	}
	edit := func(pair string, do func(*source.Release, scenario.Text, *source.Fix)) {
		name, file, ok := strings.Cut(pair, "=")
		if i := slices.Index(names, name); !ok || i < 0 {
			r.Problems.Add(input.Pos{}, "%q is not COMPONENT=PATH with one of %s", pair, strings.Join(names, ", "))
		} else {
			own := fix.components[name]
			do(installed[i], scenario.Text{Value: file}, &own)
			fix.components[name] = own
		}
	}
	for _, pair := range c.Values {
		edit(pair, func(release *source.Release, file scenario.Text, own *source.Fix) {
			if release.ChartVersion() == "" && release.Complete {
				r.Problems.Add(input.Pos{}, "%s is not a Helm chart, and takes no values", release.Name)
			}
			own.Values = r.Values(ctx, &scenario.Helm{Defaults: own.Values, ValuesFiles: []scenario.Text{file}})
		})
	}
	for _, pair := range c.Patches {
		edit(pair, func(release *source.Release, file scenario.Text, own *source.Fix) {
			own.Patches = append(own.Patches, r.Patches(ctx, file)...)
			r.CheckPatches(release, own.Patches)
		})
	}
	objects := r.Manifests(ctx, scenario.Texts(input.Pos{}, c.Manifests...), in)
	r.Check(objects)
	for _, o := range objects {
		if i := slices.IndexFunc(installed, func(release *source.Release) bool { return release.Owns(o) }); i >= 0 {
			edit(names[i]+"=", func(_ *source.Release, _ scenario.Text, own *source.Fix) { own.Objects = append(own.Objects, o) })
		} else {
			fix.others.Objects = append(fix.others.Objects, o)
		}
	}
	if len(r.Problems)+len(r.Unreachable)+len(fix.components)+len(objects) == 0 {
		r.Problems.Add(input.Pos{}, "the fix is empty")
	}
	return fix, cmp.Or(r.Problems.Err(), errors.Join(r.Unreachable...))
}

// applyFix completes the fix's own step. A component that the fix changes is upgraded, even if the step leaves it alone.
// New objects of Kubernetes' own kinds go first, so that no pod or hook starts without them.
func (b *builder) applyFix(ctx context.Context, stage *Stage) {
	for _, name := range slices.Sorted(maps.Keys(b.Fix.components)) {
		switch {
		case slices.ContainsFunc(stage.Releases, func(r *source.Release) bool { return r.Name == name }):
		case b.records[name].tree != nil:
			b.deployed(ctx, b.installed[name].Deployed, stage)
		default:
			b.component(ctx, b.records[name].written, stage)
		}
	}
	release := func(name string, builtIn bool) []*source.Release {
		objects := slices.DeleteFunc(slices.Clone(b.Fix.others.Objects), func(o object.Object) bool { return object.IsBuiltIn(o) != builtIn })
		if len(objects) == 0 {
			return nil
		}
		return []*source.Release{{Name: name, Namespace: b.Fix.namespace, Objects: objects, MakesNamespaces: true}}
	}
	stage.Releases = slices.Concat(release(FixName, true), stage.Releases, release(FixName+"-resources", false))
}
