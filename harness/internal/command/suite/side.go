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

	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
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
	// Kubernetes may be empty, for the default.
	Kubernetes string
	// Values are files for both charts, and Vars files for templates.
	Values, Vars []string
	// OldValues and NewValues are files for one chart, and win over Values.
	OldValues, NewValues []string
	// AsInstalls renders each side as a first install. Otherwise the new is an upgrade of the old.
	AsInstalls bool
	// Only chooses among the releases of GitOps trees. The default is those that change, with what they need.
	Only []string
}

// chart gives the settings for a path that is one chart.
func (o Sides) chart(ownValues []string) scenario.Helm {
	return scenario.Helm{Repo: o.Repo, Release: o.Release, ValuesFiles: texts(slices.Concat(o.Values, ownValues)...)}
}

// Since renders an upgrade of a path from a Git revision to the working tree. A chart may have several cells.
func (m *Machine) Since(ctx context.Context, path, revision string, o Sides) ([]*Scenario, error) {
	if scenario.IsScenario(path) {
		return nil, input.Problems{{Message: path + " is a scenario, which needs no --base: its steps are compared"}}
	}
	if cells, err := m.cells(ctx, path, revision, o); cells != nil || err != nil {
		return cells, err
	}
	s := &Scenario{Machine: m}
	return []*Scenario{s}, s.render(ctx, m.comparison(path, path, revision, o), m.Fetcher(nil))
}

// Between renders an upgrade from one side to another, as a plan with one step. A side is a GitOps tree, manifests,
// a chart, a built-in component as NAME@VERSION, or a scenario as FILE@STEP.
func (m *Machine) Between(ctx context.Context, old, next string, o Sides) (*Scenario, error) {
	s := &Scenario{Machine: m}
	fetcher := m.Fetcher(func(text string) { s.Warnings = append(s.Warnings, text) })
	mayBeTrees := mayBeTree(old, o) && mayBeTree(next, o)
	if mayBeTrees && (m.declares(ctx, fetcher, old, o, o.OldValues) || m.declares(ctx, fetcher, next, o, o.NewValues)) {
		return s, s.render(ctx, m.comparison(old, next, "", o), fetcher)
	}
	before, oldErr := s.side(ctx, old, o, o.OldValues)
	after, nextErr := s.side(ctx, next, o, o.NewValues)
	if oldErr != nil && nextErr != nil && oldErr.Error() == nextErr.Error() {
		return nil, oldErr
	} else if err := errors.Join(oldErr, nextErr); err != nil {
		return nil, err
	}
	if o.Values != nil && !takesValues(before) && !takesValues(after) {
		s.Warnings = append(s.Warnings, "--values is not used, since neither side is a chart")
	}
	if len(m.Skip) > 0 || len(o.Only) > 0 && !o.AsInstalls {
		s.Warnings = append(s.Warnings, "--only and --skip are not used, since neither side is a GitOps tree")
	}
	var err error
	s.Plan, err = plan.Between(ctx, plan.Pair{
		Title: source.Public(old) + " → " + source.Public(next), Old: before, New: after,
		Vars: m.variables(), VarsFiles: texts(o.Vars...), AsInstalls: o.AsInstalls, Unnamed: DefaultRelease,
		Helm: scenario.HelmDefaults{Major: m.Helm},
	}, m.forPlan(fetcher))
	return s, err
}

func mayBeTree(given string, o Sides) bool {
	name, version := splitSide(given)
	isBuiltIn := component.All()[name] != nil && version != "" && o.Repo == ""
	return !isBuiltIn && !scenario.IsScenario(name)
}

// splitSide takes the @VERSION or @STEP off a side that is not a file.
func splitSide(given string) (name, version string) {
	i := strings.LastIndexByte(given, '@')
	if _, err := os.Stat(given); err == nil || source.IsURL(given) || i < 0 {
		return given, ""
	}
	return given[:i], given[i+1:]
}

func takesValues(side plan.Side) bool {
	return side.Component.Helm != nil || side.Component.With != nil
}

// side says what one of the two arguments stands for.
func (s *Scenario) side(ctx context.Context, given string, o Sides, ownValues []string) (side plan.Side, err error) {
	if name, step := splitSide(given); scenario.IsScenario(name) {
		side, err = s.scenarioSide(ctx, name, step)
	} else if side.Kubernetes, err = kindspec.ParseVersion(s.Machine.KubernetesOr(o.Kubernetes)); err != nil {
		err = input.Problems{{Message: "--kubernetes: " + err.Error()}}
	} else {
		side.Component = o.component(given, ownValues)
	}
	if err == nil && ownValues != nil && !takesValues(side) {
		err = input.Problems{{Message: "--old-values and --new-values are for charts, and " + source.Public(given) + " is not one"}}
	}
	return side, err
}

func (o Sides) component(given string, ownValues []string) scenario.Component {
	name, version := splitSide(given)
	values := o.chart(ownValues).ValuesFiles
	c := scenario.Component{Name: cmp.Or(o.Release, DefaultRelease), Settings: scenario.Settings{Namespace: o.Namespace}}
	isInRegistry := strings.HasPrefix(name, "oci://")
	switch overrides := component.All()[name]; {
	case overrides != nil && version != "" && o.Repo == "":
		c.Name, c.Version.Value, c.With = name, version, reflect.New(overrides).Interface().(scenario.Overrides)
		*c.With.Common() = scenario.With{Settings: c.Settings, ValuesFiles: values}
	case version != "" && o.Repo != "", isInRegistry, source.IsChartFolder(name), strings.HasSuffix(name, ".tgz"):
		c.Helm = &scenario.Helm{Chart: scenario.Text{Value: name}, Version: version, ValuesFiles: values}
		if version != "" && !isInRegistry {
			c.Helm.Repo = o.Repo
		}
	default:
		c.Manifests = texts(given)
	}
	return c
}

func (s *Scenario) scenarioSide(ctx context.Context, file, step string) (plan.Side, error) {
	loaded, err := One(ctx, file, s.Machine.LoadOptions, nil)
	if err != nil {
		return plan.Side{}, err
	}
	stages := loaded.Plan.Stages
	last := len(stages) - 1
	n, err := strconv.Atoi(cmp.Or(step, strconv.Itoa(last)))
	if err != nil || n < 0 || n > last {
		return plan.Side{}, input.Problems{{Pos: input.Pos{File: file}, Message: fmt.Sprintf("it has steps 0 to %d, not %s", last, step)}}
	}
	s.Warnings = append(s.Warnings, loaded.Warnings...)
	return plan.Side{State: stages[n].After, Kubernetes: stages[n].After.Kubernetes}, loaded.Plan.Unreachable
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
