package suite

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Side is one of two things to compare.
type Side struct {
	// Path is a GitOps tree, a kustomization, manifests or a chart. A chart may be oci://NAME@VERSION, or NAME@VERSION in Repo.
	Path string
	// At is a Git revision. Empty means the working tree.
	At                       string
	Repo, Release, Namespace string
	Kubernetes               string
	// Values are files for a chart, and Vars are files of variables.
	Values, Vars []string
}

// TreeName is the component that stands for a PATH which has no scenario.
const TreeName = "repository"

// Compare renders an upgrade from one side to the other. It installs what changed, or what only names, and what that needs.
func (m *Machine) Compare(ctx context.Context, old, next Side, only []string) (*Scenario, error) {
	s := &Scenario{Machine: m}
	return s, s.render(ctx, m.comparison(old, next, only), m.Fetcher(nil))
}

func (m *Machine) comparison(old, next Side, only []string) *scenario.Scenario {
	if len(only) == 0 {
		only = []string{scenario.OnlyChanged}
	}
	spec := m.asItStands(next, only)
	upgrade := scenario.Stack{Components: spec.Stack.Components}
	spec.Stack.Components, spec.Compares = []scenario.Component{m.component(old, only)}, true
	spec.Steps = []scenario.Step{{Pos: spec.Pos, Timeout: spec.Timeout, Settle: spec.Settle, Drain: spec.Drain, Upgrade: &upgrade}}
	return spec
}

// asItStands gives a scenario that only installs one side.
func (m *Machine) asItStands(side Side, only []string) *scenario.Scenario {
	path, _ := filepath.Abs(source.Public(side.Path)) // it fails only without a working folder
	name := strings.TrimLeft(strings.TrimSuffix(filepath.Base(path), ".yaml"), "./")
	name = scenario.SafeName(cmp.Or(name, TreeName))
	vars := scenario.Values{}
	for variable, value := range m.Set {
		vars[variable] = value
	}
	return &scenario.Scenario{
		Pos: input.Pos{File: source.Public(side.Path)}, Name: scenario.Text{Value: name}, Base: name, Vars: vars,
		Timeout: scenario.DefaultTimeout, Settle: scenario.DefaultSettle, Drain: scenario.DrainAuto,
		Stack: scenario.Stack{
			Kubernetes: &scenario.Kubernetes{Version: cmp.Or(side.Kubernetes, scenario.DefaultKubernetes)},
			Components: []scenario.Component{m.component(side, only)},
		},
	}
}

func (m *Machine) component(side Side, only []string) scenario.Component {
	texts := func(values []string) []scenario.Text { return scenario.Texts(input.Pos{}, values...) }
	return scenario.Component{
		Name: TreeName, GitOps: scenario.Text{Value: side.Path}, At: scenario.Text{Value: side.At},
		Only: texts(only), Skip: texts(m.Skip),
		PlainChart: &scenario.Helm{Repo: side.Repo, Release: side.Release, ValuesFiles: texts(side.Values)},
		Settings:   scenario.Settings{Namespace: side.Namespace, VarsFiles: texts(side.Vars)},
	}
}

// read gives the scenarios at the paths, or the one that a tree stands for.
func (m *Machine) read(paths, only []string) ([]*scenario.Scenario, error) {
	refuse := func(format string, args ...any) ([]*scenario.Scenario, error) {
		return nil, input.Problems{{Message: fmt.Sprintf(format, args...)}}
	}
	if m.Base == "" && (len(paths) != 1 || scenario.HoldsScenario(paths[0]) || !gitops.HasDeclarations(paths[0])) {
		if flags := m.comparisonFlags(nil); flags != nil {
			return refuse("%s goes with --base; a scenario has its own settings", flags[0])
		}
		return scenario.Load(paths, m.Set, component.All(), only...)
	}
	switch {
	case len(paths) != 1:
		return refuse("--base takes one PATH, not %d", len(paths))
	case scenario.IsScenario(paths[0]):
		return refuse("--base takes a chart, a kustomization, manifests or a GitOps tree, and %s is a scenario; "+
			"give its components at: REVISION", paths[0])
	case m.Base == "" && !m.AllowTree:
		return refuse("%s is not a scenario; to rehearse a change to what it deploys, add --base REVISION", paths[0])
	}
	next := Side{Path: paths[0], Release: m.Release, Namespace: m.Namespace, Kubernetes: m.Kubernetes, Values: m.Values}
	if m.Base == "" {
		return []*scenario.Scenario{m.asItStands(next, only)}, nil
	}
	old := next
	old.At = m.Base
	return []*scenario.Scenario{m.comparison(old, next, only)}, nil
}

// comparisonFlags gives the options of a comparison as they would be typed.
func (o LoadOptions) comparisonFlags(only []string) (words []string) {
	add := func(flag string, values ...string) {
		for _, value := range values {
			if value != "" {
				words = append(words, flag, value)
			}
		}
	}
	add("--base", o.Base)
	add("--kubernetes", o.Kubernetes)
	add("--namespace", o.Namespace)
	add("--release", o.Release)
	add("--values", o.Values...)
	add("--skip", o.Skip...)
	if o.Base != "" {
		add("--only", only...)
	}
	return words
}

// build renders a scenario, whose gitops components and revisions are read first.
func (s *Scenario) build(ctx context.Context, spec *scenario.Scenario, fetcher *source.Fetcher) (*plan.Plan, error) {
	s.written = spec
	session := gitops.NewSession(fetcher, filepath.Join(cacheDir(), "revisions"))
	expanded, err := session.Expand(ctx, spec)
	if err != nil {
		return nil, session.Explain(err)
	}
	p, err := plan.BuildWith(ctx, expanded, s.Machine.Config, fetcher, s.fix)
	reading := expanded.Reading
	if reading == nil || p == nil {
		return p, err
	}
	s.Warnings = slices.Concat(s.Warnings, reading.Limits(), p.UnmatchedPatches())
	if expanded != spec { // a variant shares the reading of the scenario that it was made from
		reading.NoChange = reading.Compares && err == nil && p.Unreachable == nil && reading.Refusal() == nil && !p.Changes()
	}
	var problems input.Problems
	problems.Gather(err)
	if !s.Machine.AllowUnread {
		problems.Gather(reading.Refusal())
	}
	return p, session.Explain(problems.Err())
}

// NoChange reports whether the scenario compares two revisions that install the same. It then needs no cluster.
func (s *Scenario) NoChange() bool {
	return s.Plan.Scenario.Reading != nil && s.Plan.Scenario.Reading.NoChange && !s.isVariant
}

// NoChangeNote is the reason for a pass with no cluster.
const NoChangeNote = "no change in what is deployed, so no cluster was made"

func (s *Scenario) unchanged(options RunOptions) result.Scenario {
	spec := s.Plan.Scenario
	return result.Scenario{
		Name: spec.Name.Value, File: spec.File, Of: spec.Base, Matrix: spec.Cell, Verdict: finding.Pass,
		Strict: options.Strict, Rerun: s.rerun(options.Strict), Notes: append([]string{NoChangeNote}, s.Warnings...),
		Findings: []finding.Finding{}, Errors: []string{}, NotReproduced: []string{}, Steps: []result.Step{},
		Images: map[string]string{},
	}
}
