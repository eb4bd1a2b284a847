package source

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/kube-rehearse/rehearse/harness/internal/input"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

// Chart is a Helm release, ready to install.
type Chart struct {
	Release string
	Version string
	Wait    bool
	// CRDs come from crds/, and are empty when the release skips them.
	CRDs []Object
	// SkippedCRDs are in their place then.
	SkippedCRDs []Object
	Hooks       []Object

	files  []*loader.BufferedFile
	values scenario.Values
}

// Load gives a fresh chart and values, because Helm changes both as it works.
func (c *Chart) Load() (*chart.Chart, scenario.Values, error) {
	loaded, err := loader.LoadFiles(c.files)
	return loaded, runtime.DeepCopyJSON(c.values), err
}

// SameValues reports whether two releases were given the same values.
func (c *Chart) SameValues(other *Chart) bool { return reflect.DeepEqual(c.values, other.values) }

// Target is the cluster that a component is rendered for.
type Target struct {
	Kubernetes string
	// APIs are the GROUP/VERSION and GROUP/VERSION/KIND that earlier components add.
	APIs    []string
	Upgrade bool
	Nodes   int
	// Vars and Authority are the scenario's.
	Vars      scenario.Values
	Authority *Authority
	// Fixes are by component.
	Fixes map[string]Fix
}

func (r *Renderer) helm(ctx context.Context, c scenario.Component, target Target, into *Release) error {
	h := c.Helm
	loaded, err := r.findChart(ctx, h)
	if err != nil {
		return err
	}
	into.Namespace = cmp.Or(h.Namespace, into.Namespace)
	into.Chart = &Chart{Release: cmp.Or(h.Release, c.Name), Version: loaded.Metadata.Version, Wait: h.Wait, values: MergeValues(r.Values(ctx, h), target.Fixes[c.Name].Values)}
	if err := chartutil.ValidateReleaseName(into.Chart.Release); err != nil {
		return fmt.Errorf("release %q: %w", into.Chart.Release, err)
	}
	for _, f := range loaded.Raw {
		into.Chart.files = append(into.Chart.files, &loader.BufferedFile{Name: f.Name, Data: f.Data})
	}
	return into.template(ctx, target, h.SkipCRDs)
}

// Values merges a release's defaults, files and inline values, in that order.
func (r *Renderer) Values(ctx context.Context, h *scenario.Helm) scenario.Values {
	merged := MergeValues(nil, h.Defaults)
	for _, ref := range h.ValuesFiles {
		data, err := r.Read(ctx, Locate(ref))
		if err != nil {
			r.fail(ref.Pos, err)
			continue
		}
		// Helm's own reader would drop all but the first document, even an empty one.
		var problems input.Problems
		eachDocument(Public(Locate(ref)), data, &problems, func(start input.Pos, document json.RawMessage) {
			var values map[string]any
			if json.Unmarshal(document, &values) != nil {
				problems.Add(start, "values must be a map")
			}
			merged = MergeValues(merged, values)
		})
		if len(problems) > 0 {
			r.fail(ref.Pos, problems)
		}
	}
	return MergeValues(merged, h.Values)
}

// MergeValues lays top over base as Helm does, and changes neither.
func MergeValues(base, top scenario.Values) scenario.Values {
	merged := map[string]any{}
	for _, layer := range []scenario.Values{top, base} {
		if layer != nil {
			merged = chartutil.MergeTables(merged, runtime.DeepCopyJSON(layer))
		}
	}
	return merged
}

var sourceComment = regexp.MustCompile(`(?m)^# Source: `)

// template renders as "helm template" does. The cluster's own rendering may differ, where the chart looks things up.
func (rel *Release) template(ctx context.Context, target Target, skipCRDs bool) error {
	loaded, values, err := rel.Chart.Load()
	if err != nil {
		return err
	}
	install := action.NewInstall(&action.Configuration{Log: func(string, ...any) {}})
	install.ClientOnly, install.DryRun, install.IsUpgrade = true, true, target.Upgrade
	install.ReleaseName, install.Namespace = rel.Chart.Release, rel.Namespace
	install.APIVersions = append(install.APIVersions, target.APIs...)
	for gvk := range scheme.Scheme.AllKnownTypes() {
		install.APIVersions = append(install.APIVersions, gvk.GroupVersion().String()+"/"+gvk.Kind)
	}
	if install.KubeVersion, err = chartutil.ParseKubeVersion(target.Kubernetes); err != nil {
		return err
	}
	rendered, err := install.RunWithContext(ctx, loaded, values)
	if err != nil {
		return err
	}
	parse := func(into *[]Object, file, text string) {
		objects, parseErr := Parse(file, []byte(text))
		for i := range objects {
			objects[i].From.Line = 0 // a line of the output means nothing in the template
		}
		*into, err = append(*into, objects...), cmp.Or(err, parseErr)
	}
	for _, part := range sourceComment.Split(rendered.Manifest, -1)[1:] {
		file, text, _ := strings.Cut(part, "\n")
		parse(&rel.Objects, file, text)
	}
	for _, hook := range rendered.Hooks {
		parse(&rel.Chart.Hooks, hook.Path, hook.Manifest)
	}
	// After rendering, which has dropped the subcharts that the values turn off.
	for _, crd := range loaded.CRDObjects() {
		if !skipCRDs {
			parse(&rel.Chart.CRDs, crd.Filename, string(crd.File.Data))
			continue
		}
		skipped, _ := Parse(crd.Filename, crd.File.Data) // nothing installs them, so a fault in one is no problem
		rel.Chart.SkippedCRDs = append(rel.Chart.SkippedCRDs, skipped...)
	}
	return err
}
