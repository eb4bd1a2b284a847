package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// DefaultRelease names a chart's release in a comparison of two sides.
const DefaultRelease = "release"

// Sides says how to render the two sides of a diff.
type Sides struct {
	// Repo holds the charts that are given as NAME@VERSION.
	Repo string
	// Release may be empty, for DefaultRelease.
	Namespace, Release string
	Kubernetes         string
	// Values are files for both charts, and Vars files for templates.
	Values, Vars []string
	// OldValues and NewValues are files for one chart, and win over Values.
	OldValues, NewValues []string
	// AsInstalls renders each side as a first install, and so both at once. Otherwise the new is an upgrade of the old.
	AsInstalls bool
	// Only chooses among the releases of GitOps trees. The default is those that change, with what they need.
	Only []string
}

// Between renders an upgrade from one side to another, as a plan with one step. A side is a GitOps tree, manifests,
// a chart, a built-in component as NAME@VERSION, or a scenario as FILE@STEP.
func (m *Machine) Between(ctx context.Context, old, next string, o Sides) (*Scenario, error) {
	s, err := m.betweenPlain(ctx, old, next, o)
	isTree := false
	switch {
	case !mayBeTree(old, o) || !mayBeTree(next, o):
	case err != nil: // a tree has files that are no objects, such as values
		isTree = gitops.HasDeclarations(old) || gitops.HasDeclarations(next)
	default: // a chart or a kustomization may only show its Applications once it is rendered
		isTree = len(s.installersAt(0))+len(s.installersAt(1)) > 0
	}
	if isTree {
		return m.Compare(ctx, o.side(old, o.OldValues), o.side(next, o.NewValues), o.Only)
	}
	return s, err
}

// Since renders an upgrade of a path from a Git revision to the working tree.
func (m *Machine) Since(ctx context.Context, path, revision string, o Sides) (*Scenario, error) {
	if scenario.IsScenario(path) {
		return nil, input.Problems{{Message: path + " is a scenario, which needs no --base: its steps are compared"}}
	}
	old := o.side(path, o.OldValues)
	old.At = revision
	return m.Compare(ctx, old, o.side(path, o.NewValues), o.Only)
}

func (o Sides) side(path string, ownValues []string) Side {
	return Side{
		Path: path, Repo: o.Repo, Release: o.Release, Namespace: o.Namespace, Kubernetes: o.Kubernetes,
		Values: slices.Concat(o.Values, ownValues), Vars: o.Vars,
	}
}

func mayBeTree(given string, o Sides) bool {
	name, version := splitSide(given)
	isBuiltIn := component.All()[name] != nil && version != "" && o.Repo == ""
	return !isBuiltIn && !scenario.IsScenario(name)
}

// betweenPlain takes each side for one release, or a scenario's, and opens no HelmRelease or Application.
func (m *Machine) betweenPlain(ctx context.Context, old, next string, o Sides) (*Scenario, error) {
	o.Release = cmp.Or(o.Release, DefaultRelease)
	before := &side{Sides: o, machine: m, given: old, ownValues: o.OldValues}
	after := &side{Sides: o, machine: m, given: next, ownValues: o.NewValues}
	var failures [2]error
	var group sync.WaitGroup
	group.Go(func() { failures[0] = before.render(ctx) })
	if !o.AsInstalls {
		group.Wait()
		after.replaces = before.releases
	}
	failures[1] = after.render(ctx)
	group.Wait()
	if err := joinFailures(failures[0], failures[1]); err != nil {
		return nil, err
	}
	warnings := slices.Concat(before.warnings, after.warnings)
	if o.Values != nil && !before.tookValues && !after.tookValues {
		warnings = append(warnings, "--values is not used, since neither side is a chart")
	}
	if len(m.Skip) > 0 || len(o.Only) > 0 && !o.AsInstalls {
		warnings = append(warnings, "--only and --skip are not used, since neither side is a GitOps tree")
	}
	// One release on each side is one component, whatever each is called.
	if len(before.releases) == 1 && len(after.releases) == 1 {
		name := after.name()
		before.releases[0].Name, after.releases[0].Name = name, name
	}
	upgrade := plan.Stage{Title: source.Public(old) + " → " + source.Public(next), Releases: after.releases}
	if after.kubernetes != before.kubernetes {
		upgrade.Hops = []kindspec.NodeImage{{Version: after.kubernetes}}
	}
	for _, release := range before.releases {
		if !slices.ContainsFunc(after.releases, func(r *source.Release) bool { return r.Name == release.Name }) {
			upgrade.Removed = append(upgrade.Removed, release.Name)
		}
	}
	p := &plan.Plan{Scenario: &scenario.Scenario{}, Stages: []plan.Stage{{Releases: before.releases}, upgrade}}
	p.Cluster.Image.Version = before.kubernetes
	return &Scenario{Machine: m, Plan: p, Warnings: warnings}, nil
}

// joinFailures names once a fault that both sides have.
func joinFailures(old, next error) error {
	if old != nil && next != nil && old.Error() == next.Error() {
		return old
	}
	return errors.Join(old, next)
}

// side is one of the two, and what it comes to.
type side struct {
	Sides
	machine   *Machine
	given     string
	ownValues []string
	// replaces holds the releases that it is an upgrade of.
	replaces []*source.Release

	tookValues bool
	releases   []*source.Release
	kubernetes kindspec.Version
	warnings   []string
}

// splitSide takes the @VERSION or @STEP off a side that is not a file.
func splitSide(given string) (name, version string) {
	i := strings.LastIndexByte(given, '@')
	if _, err := os.Stat(given); err == nil || source.IsURL(given) || i < 0 {
		return given, ""
	}
	return given[:i], given[i+1:]
}

func (s *side) render(ctx context.Context) (err error) {
	name, version := splitSide(s.given)
	if scenario.IsScenario(name) {
		err = s.renderScenario(ctx, name, version)
	} else {
		err = s.renderComponent(ctx, name, version)
	}
	if err == nil && s.ownValues != nil && !s.tookValues {
		return input.Problems{{Message: "--old-values and --new-values are for charts, and " + source.Public(s.given) + " is not one"}}
	}
	return err
}

func (s *side) renderComponent(ctx context.Context, name, version string) error {
	r := &source.Renderer{Fetcher: s.machine.Fetcher(func(text string) { s.warnings = append(s.warnings, text) })}
	target, err := s.target(ctx, r)
	if err != nil {
		return err
	}
	values := scenario.Texts(input.Pos{}, slices.Concat(s.Values, s.ownValues)...)
	c := scenario.Component{Name: s.Release, Settings: scenario.Settings{Namespace: s.Namespace}}
	switch overrides := component.All()[name]; {
	case overrides != nil && version != "" && s.Repo == "":
		c.Name, c.Version.Value, c.With = name, version, reflect.New(overrides).Interface().(scenario.Overrides)
		*c.With.Common() = scenario.With{Settings: c.Settings, ValuesFiles: values}
		builtIn, _ := component.Of(c)
		result, _ := builtIn.Render(ctx, c, component.Request{Renderer: r, Target: target})
		s.releases, s.tookValues = result.Releases, true
		if len(s.releases) > 0 {
			s.releases[len(s.releases)-1].Version = version
		}
	case version != "" && s.Repo != "", isChart(name):
		upgradesChart := slices.ContainsFunc(s.replaces, func(old *source.Release) bool { return old.Chart != nil })
		c.Helm = &scenario.Helm{Chart: scenario.Text{Value: name}, Version: version, ValuesFiles: values, SkipCRDs: upgradesChart}
		if version != "" && !strings.HasPrefix(name, "oci://") {
			c.Helm.Repo = s.Repo
		}
		s.releases, s.tookValues = []*source.Release{r.Component(ctx, c, target)}, true
	default:
		c.Manifests = []scenario.Text{{Value: s.given}}
		s.releases = []*source.Release{r.Component(ctx, c, target)}
	}
	return cmp.Or(r.Problems.Err(), errors.Join(r.Unreachable...))
}

// name is for a side of one release. The default name of a release says nothing, so a chart goes by its own.
func (s *side) name() string {
	release := s.releases[0]
	if release.Name != DefaultRelease || s.AsInstalls {
		return release.Name
	}
	if release.Chart == nil {
		return "manifests"
	}
	chart, _, err := release.Chart.Load()
	if err != nil {
		return release.Name
	}
	return chart.Name()
}

func isChart(name string) bool {
	return source.IsChartFolder(name) || strings.HasSuffix(name, ".tgz") || strings.HasPrefix(name, "oci://")
}

// target is a cluster that holds only what the side replaces, for a chart to look up and to find APIs in.
func (s *side) target(ctx context.Context, r *source.Renderer) (target source.Target, err error) {
	s.kubernetes, err = kindspec.ParseVersion(s.Kubernetes)
	if err != nil {
		return target, input.Problems{{Message: "--kubernetes: " + err.Error()}}
	}
	target = source.Target{Kubernetes: s.Kubernetes, Nodes: 2, Upgrade: s.replaces != nil, Vars: s.machine.variables()}
	for _, file := range scenario.Texts(input.Pos{}, s.Vars...) {
		target.Files = target.Files.Merged(r.VarsFiles(ctx, file))
	}
	target.Cluster.Installed = map[string]*source.Release{}
	for _, old := range s.replaces {
		target.Cluster.Installed[old.Name] = old
		target.APIs = append(target.APIs, old.APIs()...)
	}
	target.Authority, err = source.NewAuthority()
	return target, err
}

// variables gives those of --set.
func (m *Machine) variables() scenario.Values {
	vars := scenario.Values{}
	for name, text := range m.Set {
		var list []any
		vars[name] = text
		if strings.HasPrefix(text, "[") && yaml.Unmarshal([]byte(text), &list) == nil {
			vars[name] = list
		}
	}
	return vars
}

func (s *side) renderScenario(ctx context.Context, file, step string) error {
	loaded, err := One(ctx, file, s.machine.LoadOptions, nil)
	if err != nil {
		return err
	}
	p := loaded.Plan
	if p.Unreachable != nil {
		return p.Unreachable
	}
	last := len(p.Stages) - 1
	n, err := strconv.Atoi(cmp.Or(step, strconv.Itoa(last)))
	if err != nil || n < 0 || n > last {
		return input.Problems{{Pos: input.Pos{File: file}, Message: fmt.Sprintf("it has steps 0 to %d, not %s", last, step)}}
	}
	s.releases, s.kubernetes, s.warnings = p.Installed(n), p.Cluster.Image.Version, loaded.Warnings
	applied := &source.Release{Name: "apply steps"}
	for _, stage := range p.Stages[:n+1] {
		for _, hop := range stage.Hops {
			s.kubernetes = hop.Version
		}
		applied.Objects = object.Overlay(applied.Objects, stage.Objects)
		if stage.Delete != nil {
			applied = without(applied, stage.Objects)
			for i, release := range s.releases {
				s.releases[i] = without(release, stage.Objects)
			}
		}
	}
	if len(applied.Objects) > 0 {
		s.releases = append(s.releases, applied)
	}
	return nil
}

// without gives a release less the objects of a delete step.
func without(release *source.Release, deleted []object.Object) *source.Release {
	rest := *release
	rest.Objects = slices.DeleteFunc(slices.Clone(release.Objects), func(o object.Object) bool {
		return slices.ContainsFunc(deleted, func(d object.Object) bool {
			return d.Key() == o.Key() || d.GetKind() == o.GetKind() && d.GetName() == o.GetName() &&
				cmp.Or(d.GetNamespace(), "default") == cmp.Or(o.GetNamespace(), release.Namespace)
		})
	})
	return &rest
}
