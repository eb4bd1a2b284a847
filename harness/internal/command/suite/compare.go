package suite

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/diff"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// TreeName is the component that stands for a PATH which has no scenario.
const TreeName = "repository"

// comparison is an upgrade from one path or revision to another. It installs what changed, or what only names, and
// what that needs.
func (m *Machine) comparison(old, next, base string, o Sides) plan.Input {
	if len(o.Only) == 0 {
		o.Only = []string{scenario.OnlyChanged}
	}
	in := m.asItStands(next, o)
	spec := in.Scenario
	upgrade := scenario.Stack{Components: spec.Stack.Components}
	spec.Stack.Components = []scenario.Component{m.tree(old, base, o)}
	spec.Steps = []scenario.Step{{Pos: spec.Pos, Timeout: spec.Timeout, Settle: spec.Settle, Drain: spec.Drain, Upgrade: &upgrade}}
	in.Compares, in.Charts = true, []scenario.Helm{o.chart(o.OldValues), o.chart(o.NewValues)}
	return in
}

// asItStands only installs one path.
func (m *Machine) asItStands(path string, o Sides) plan.Input {
	absolute, _ := filepath.Abs(source.Public(path)) // it fails only without a working folder
	name := strings.TrimLeft(strings.TrimSuffix(filepath.Base(absolute), ".yaml"), "./")
	name = scenario.SafeName(cmp.Or(name, TreeName))
	vars := scenario.Values{}
	for variable, value := range m.Set {
		vars[variable] = value
	}
	return plan.Input{Charts: []scenario.Helm{o.chart(nil)}, Scenario: &scenario.Scenario{
		Pos: input.Pos{File: source.Public(path)}, Name: scenario.Text{Value: name}, Base: name, Vars: vars,
		Timeout: scenario.DefaultTimeout, Settle: scenario.DefaultSettle, Drain: scenario.DrainAuto,
		Stack: scenario.Stack{
			Kubernetes: &scenario.Kubernetes{Version: m.KubernetesOr(o.Kubernetes)},
			Components: []scenario.Component{m.tree(path, "", o)},
		},
	}}
}

func texts(values ...string) []scenario.Text { return scenario.Texts(input.Pos{}, values...) }

// tree takes an empty revision for the working tree.
func (m *Machine) tree(path, revision string, o Sides) scenario.Component {
	c := scenario.Component{
		Name: TreeName, GitOps: scenario.Text{Value: path}, At: scenario.Text{Value: revision},
		Only: texts(o.Only...), Skip: texts(m.Skip...), StrictVariables: new(!m.NoStrictVariables),
		ApplyOnly: texts(m.ApplyOnly...), Fit: new(!m.NoFit),
		Settings: scenario.Settings{Namespace: o.Namespace, VarsFiles: texts(o.Vars...)},
		Sources:  map[string]scenario.Text{},
	}
	if m.Render != "" {
		c.Render = scenario.ShellCommand(m.Render)
	}
	for url, dir := range m.Sources {
		c.Sources[url] = scenario.Text{Value: dir}
	}
	return c
}

// declares reports whether a path is a Flux or Argo CD tree.
func (m *Machine) declares(ctx context.Context, fetcher *source.Fetcher, path string, o Sides, ownValues []string) bool {
	c := m.tree(path, "", o)
	c.Vars = m.variables()
	revisions := m.forPlan(fetcher).Revisions
	return gitops.Declares(ctx, fetcher, revisions, c, o.chart(ownValues), m.KubernetesOr(o.Kubernetes))
}

// read gives the scenarios at the paths, or the one that a tree stands for.
func (m *Machine) read(ctx context.Context, fetcher *source.Fetcher, paths, only []string) (inputs []plan.Input, err error) {
	refuse := func(format string, args ...any) ([]plan.Input, error) {
		return nil, input.Problems{{Message: fmt.Sprintf(format, args...)}}
	}
	o := Sides{Release: m.Release, Namespace: m.Namespace, Kubernetes: m.Kubernetes, Values: m.Values, Only: only}
	if m.Base == "" && (len(paths) != 1 || scenario.HoldsScenario(paths[0]) || !m.declares(ctx, fetcher, paths[0], o, nil)) {
		if flags := m.comparisonFlags(nil); flags != nil {
			return refuse("%s goes with --base; a scenario has its own settings", flags[0])
		}
		read, err := scenario.Load(paths, m.Set, component.All(), only...)
		for _, spec := range read {
			inputs = append(inputs, plan.Input{Scenario: spec, Compares: spec.ComparesRevisions()})
		}
		return inputs, err
	}
	switch {
	case len(paths) != 1:
		return refuse("--base takes one PATH, not %d", len(paths))
	case scenario.IsScenario(paths[0]):
		return refuse("--base takes a chart, a kustomization, manifests or a GitOps tree, and %s is a scenario; "+
			"give its components at: REVISION", paths[0])
	case m.Base != "":
		return m.inputsSince(ctx, paths[0], o)
	case !m.AllowTree:
		return refuse("%s is not a scenario; to rehearse a change to what it deploys, add --base REVISION", paths[0])
	}
	return []plan.Input{m.asItStands(paths[0], o)}, nil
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
	add("--render", o.Render)
	for _, url := range slices.Sorted(maps.Keys(o.Sources)) {
		add("--source", source.Public(url)+"="+o.Sources[url])
	}
	if o.NoStrictVariables {
		words = append(words, "--no-strict-variables")
	}
	add("--apply-only", o.ApplyOnly...)
	if o.NoFit {
		words = append(words, "--no-fit")
	}
	if o.Base != "" {
		add("--only", only...)
	}
	return words
}

// NoChange reports whether the scenario compares two revisions that install the same. It then needs no cluster.
func (s *Scenario) NoChange() bool {
	// A declaration may be at fault though no object changes. Only a run makes a finding of that.
	return s.Plan.NoChange() && !s.isVariant && len(diff.ForRun(s.Plan)) == 0
}

// NoChangeNote is the reason for a pass with no cluster.
const NoChangeNote = "no change in what is deployed, so no cluster was made"

func (s *Scenario) unchanged(options RunOptions) result.Scenario {
	spec := s.Plan.Scenario
	return result.Scenario{
		Name: spec.Name.Value, File: spec.File, Of: spec.Base, Matrix: spec.Cell, Verdict: finding.Pass,
		Strict: options.Strict, Rerun: s.rerun(options.Strict), Notes: slices.Concat([]string{NoChangeNote}, s.Warnings, s.accounting()),
		Findings: []finding.Finding{}, Errors: []string{}, NotReproduced: []string{}, Steps: []result.Step{},
		Images: map[string]string{}, Differences: s.Plan.Reading.Differences,
	}
}

// accounting gives a note that counts what became of the changed files, if there are any.
func (s *Scenario) accounting() []string {
	return slices.DeleteFunc([]string{result.CountDifferences(s.Plan.Reading.Differences)}, func(note string) bool { return note == "" })
}
