// Package component holds the built-in components. Each is one file, which turns a version into that project's
// documented install and upgrade.
package component

import (
	"cmp"
	"context"
	"reflect"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Request asks for one version of a built-in component.
type Request struct {
	*source.Renderer
	source.Target
	Name    string
	At      input.Pos
	Version *semver.Version
	// History holds the versions installed so far, oldest first. It is empty for an install.
	History []*semver.Version
}

// Result is what to install.
type Result struct {
	// Needs are other built-in components, which come first unless the scenario names them itself.
	Needs []scenario.Component
	// Releases are installed in order. The last is the one that stays.
	Releases []*source.Release
}

// BuiltIn is a registered component.
type BuiltIn struct {
	// Network holds kind's networking settings, for a CNI.
	Network scenario.Values

	overrides reflect.Type
	render    func(context.Context, Request, scenario.Overrides) Result
}

var builtIns = map[string]BuiltIn{}

// register adds a component, whose `with` is decoded into O.
func register[O any, P interface {
	*O
	scenario.Overrides
}](name string, network scenario.Values, render func(context.Context, Request, O) Result) {
	builtIns[name] = BuiltIn{network, reflect.TypeFor[O](), func(ctx context.Context, r Request, given scenario.Overrides) Result {
		with, _ := given.(P) // nil where the scenario has no overrides
		return render(ctx, r, *cmp.Or(with, new(O)))
	}}
}

// All tells the scenario's decoder of the components.
func All() scenario.BuiltIns {
	all := scenario.BuiltIns{}
	for name, b := range builtIns {
		all[name] = b.overrides
	}
	return all
}

// Allowances are those of every component, for when it is not known which are installed, or where.
func Allowances() []finding.Matcher { return []finding.Matcher{ciliumLeases("*")} }

// Of gives the built-in component that an entry of a stack asks for, if it does.
func Of(c scenario.Component) (BuiltIn, bool) {
	b, known := builtIns[c.Name]
	return b, known && c.Version.Value != "" && c.Helm == nil && c.Manifests == nil
}

// Render gives what to install, and the version. Faults go to the request's Renderer.
func (b BuiltIn) Render(ctx context.Context, c scenario.Component, r Request) (Result, *semver.Version) {
	var err error
	if r.Version, err = semver.StrictNewVersion(strings.TrimPrefix(c.Version.Value, "v")); err != nil {
		r.Problems.Add(c.Version.Pos, "%s needs a whole version, such as 1.2.3, not %q", c.Name, c.Version.Value)
		return Result{}, nil
	}
	r.Name, r.At = c.Name, c.Version.Pos
	return b.render(ctx, r, c.With), r.Version
}

func (r Request) problem(format string, args ...any) { r.Problems.Add(r.At, format, args...) }

// atLeast compares the minor version alone, so that a release candidate counts as its release.
func atLeast(v *semver.Version, major, minor uint64) bool {
	return cmp.Or(cmp.Compare(v.Major(), major), cmp.Compare(v.Minor(), minor)) >= 0
}

// installed is the version that an upgrade starts from, or else the requested one.
func (r Request) installed() *semver.Version {
	if len(r.History) == 0 {
		return r.Version
	}
	return r.History[len(r.History)-1]
}

// first is the version of the first install.
func (r Request) first() *semver.Version {
	if len(r.History) == 0 {
		return r.Version
	}
	return r.History[0]
}

func (r Request) refs(locations ...string) []scenario.Text {
	return scenario.Texts(r.At, locations...)
}

// manifests renders the published files, or the user's in their place.
func (r Request) manifests(ctx context.Context, with scenario.With, published []scenario.Text) *source.Release {
	if with.Chart.Value != "" || with.Values != nil || with.ValuesFiles != nil {
		r.Problems.Add(with.Pos, "%s is installed from manifests here, and takes no chart or values; use patches", r.Name)
	}
	if with.Manifests != nil {
		published = with.Manifests
	}
	return r.Component(ctx, scenario.Component{Pos: r.At, Name: r.Name, Manifests: published, Settings: with.Settings}, r.Target)
}

// chart renders the published chart, or the user's in its place. The user's values win over defaults.
func (r Request) chart(ctx context.Context, with scenario.With, published scenario.Helm, defaults scenario.Values) *source.Release {
	if with.Manifests != nil {
		r.Problems.Add(with.Pos, "%s is installed from a chart here, and takes no manifests; use chart or overlay", r.Name)
	}
	h := published
	h.Chart.Pos, h.Namespace = r.At, cmp.Or(with.Namespace, h.Namespace)
	h.Defaults, h.Values, h.ValuesFiles = defaults, with.Values, with.ValuesFiles
	if with.Chart.Value != "" {
		h.Chart, h.Repo = with.Chart, ""
	}
	return r.Component(ctx, scenario.Component{Pos: r.At, Name: r.Name, Helm: &h, Settings: with.Settings}, r.Target)
}

func only(release *source.Release) Result { return Result{Releases: []*source.Release{release}} }
