package helm

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// Limits on one rendering. docs/inputs.md states them.
const (
	maxStack  = 16 << 20
	maxMemory = 1 << 30
	maxOutput = 64 << 20
	maxTime   = time.Minute
)

// ProcessError is a child process that could not start or was killed, through no fault of the chart.
type ProcessError struct{ error }

// Target is the release and the cluster that a chart is rendered for.
type Target struct {
	Release, Namespace string
	IsUpgrade          bool
	Kubernetes         string
	// APIs are the GROUP/VERSION and GROUP/VERSION/KIND that the cluster serves.
	APIs []string
}

// Query is a template's call of lookup. It has no name for a list.
type Query struct{ APIVersion, Kind, Namespace, Name string }

// Lookup answers a query with an object or a list. It gives nil if the object does not exist.
type Lookup func(context.Context, Query) (map[string]any, error)

// Render gives the text of each template. Helm's own dry run is not used: it answers no lookup, and tells a chart that
// every API there ever was is served.
//
// The engine has no limits, and a value that calls tpl on itself overflows the stack, which no Go program survives.
// So the engine runs in a child process, which is this same program (see child.go).
func (p *Prepared) Render(ctx context.Context, target Target, cluster Lookup) (map[string]string, error) {
	c := p.Chart
	if c.KubeVersion != "" && !chartutil.IsCompatibleRange(c.KubeVersion, target.Kubernetes) {
		return nil, fmt.Errorf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s; "+
			"choose another with --kubernetes, or in the scenario", c.KubeVersion, target.Kubernetes)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, fmt.Errorf("chart %s: rendering is past the limit of %s", c.Name, maxTime))
	defer cancel()
	renderer, err := takeProcess()
	if err != nil {
		return nil, ProcessError{fmt.Errorf("starting a process to render chart %s: %w", c.Name, err)}
	}
	keepAlive := context.AfterFunc(ctx, renderer.kill)
	last, err := renderer.converse(ctx, request{p.Major, c, pack(p.Values), target}, cluster)
	var crash string
	if keepAlive() && err == nil && !last.IsSpent {
		renderer.putBack()
	} else {
		crash = renderer.end()
	}
	switch {
	case err == nil && last.Error != "":
		return nil, errors.New(last.Error)
	case err == nil:
		return last.Files, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case strings.Contains(crash, "stack overflow"):
		return nil, p.pastLimit(fmt.Sprintf("templates nest past the limit of %d MiB of stack", maxStack>>20))
	case strings.Contains(crash, outOfMemory):
		return nil, p.pastLimit(fmt.Sprintf("rendering is past the limit of %d GiB of memory", maxMemory>>30))
	}
	return nil, ProcessError{fmt.Errorf("the process that rendered chart %s gave no answer: %s", c.Name, renderer.ProcessState)}
}

// pastLimit names the likely cause, since a process that crashed cannot say which template it was in.
func (p *Prepared) pastLimit(limit string) error {
	c, suspects := p.Chart, callersOfTpl(".Values", p.Values)
	if len(suspects) == 0 {
		return fmt.Errorf("chart %s: %s", c.Name, limit)
	}
	return fmt.Errorf("chart %s: %s; does %s call tpl on itself?", c.Name, limit, strings.Join(suspects[:min(5, len(suspects))], " or "))
}

var callsTpl = regexp.MustCompile(`\{\{[^}]*\btpl\b`)

func callersOfTpl(path string, value any) (paths []string) {
	switch value := value.(type) {
	case string:
		if callsTpl.MatchString(value) {
			return []string{path}
		}
	case []any:
		for i, item := range value {
			paths = append(paths, callersOfTpl(fmt.Sprintf("%s[%d]", path, i), item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			paths = append(paths, callersOfTpl(path+"."+key, value[key])...)
		}
	}
	return paths
}
