package suite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/component"
	"github.com/kube-rehearse/rehearse/harness/internal/input"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/source"
)

// Sides says how to render the two sides of an RBAC diff.
type Sides struct {
	// Repo holds the charts that are given as NAME@VERSION.
	Repo               string
	Namespace, Release string
	Kubernetes         string
	// Values are files for charts, and Vars files for templates.
	Values, Vars []string
}

// RBAC renders one side: manifests, a chart, a built-in component as NAME@VERSION, or a scenario as FILE@STEP.
func (m *Machine) RBAC(ctx context.Context, side string, o Sides, warn func(string)) ([]rbac.Object, error) {
	name, version := side, ""
	if _, err := os.Stat(side); err != nil && !source.IsURL(side) {
		if i := strings.LastIndexByte(side, '@'); i >= 0 {
			name, version = side[:i], side[i+1:]
		}
	}
	if scenario.IsScenario(name) {
		return m.ofScenario(ctx, name, version)
	}
	r := &source.Renderer{Fetcher: m.Fetcher(warn)}
	values, vars := scenario.Texts(input.Pos{}, o.Values...), scenario.Texts(input.Pos{}, o.Vars...)
	authority, err := source.NewAuthority()
	if err != nil {
		return nil, err
	}
	target := source.Target{Kubernetes: o.Kubernetes, Nodes: 2, Authority: authority, Vars: r.Values(ctx, &scenario.Helm{ValuesFiles: vars})}
	for variable, text := range m.Set {
		var list []any
		target.Vars[variable] = text
		if strings.HasPrefix(text, "[") && yaml.Unmarshal([]byte(text), &list) == nil {
			target.Vars[variable] = list
		}
	}
	c := scenario.Component{Name: o.Release, Settings: scenario.Settings{Namespace: o.Namespace}}
	_, notAChart := os.Stat(filepath.Join(name, "Chart.yaml"))
	var release *source.Release
	switch overrides := component.All()[name]; {
	case overrides != nil && version != "" && o.Repo == "":
		c.Name, c.Version.Value, c.With = name, version, reflect.New(overrides).Interface().(scenario.Overrides)
		*c.With.Common() = scenario.With{Settings: c.Settings, ValuesFiles: values}
		builtIn, _ := component.Of(c)
		if result, _ := builtIn.Render(ctx, c, component.Request{Renderer: r, Target: target}); result.Releases != nil {
			release = result.Releases[len(result.Releases)-1]
		}
	case version != "" && o.Repo != "", notAChart == nil, strings.HasSuffix(name, ".tgz"), strings.HasPrefix(name, "oci://"):
		c.Helm = &scenario.Helm{Chart: scenario.Text{Value: name}, Version: version, ValuesFiles: values}
		if version != "" && !strings.HasPrefix(name, "oci://") {
			c.Helm.Repo = o.Repo
		}
		release = r.Component(ctx, c, target)
	default:
		c.Manifests = []scenario.Text{{Value: side}}
		release = r.Component(ctx, c, target)
	}
	if err := cmp.Or(r.Problems.Err(), errors.Join(r.Unreachable...)); err != nil {
		return nil, err
	}
	return release.RBAC(), nil
}

func (m *Machine) ofScenario(ctx context.Context, file, step string) ([]rbac.Object, error) {
	s, err := One(ctx, file, m.LoadOptions, nil)
	if err != nil {
		return nil, err
	} else if s.Plan.Unreachable != nil {
		return nil, s.Plan.Unreachable
	}
	last := len(s.Plan.Stages) - 1
	n, err := strconv.Atoi(cmp.Or(step, strconv.Itoa(last)))
	if err != nil || n < 0 || n > last {
		return nil, input.Problems{{Pos: input.Pos{File: file}, Message: fmt.Sprintf("it has steps 0 to %d, not %s", last, step)}}
	}
	return s.Plan.RBAC(n), nil
}
