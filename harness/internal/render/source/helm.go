package source

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"reflect"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common/util"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/helm"
	"github.com/kube-rehearse/rehearse/harness/internal/render/jinja"
)

// Chart is a Helm release, ready to install.
type Chart struct {
	Release string
	// Name and Version are the chart's own.
	Name, Version string
	Helm          helm.Major
	// Options are for its install or upgrade. It is for the plan to set ServerSide.
	helm.Options
	// WantsServerSide is nil if the release leaves the method to Helm.
	WantsServerSide *bool
	// CRDs come from crds/, and are empty when the release skips them.
	CRDs []object.Object
	// SkippedCRDs are in their place then.
	SkippedCRDs []object.Object
	Hooks       []object.Object
	// Unrendered has an error for each template that only the cluster can render. Its objects are missing from the release.
	Unrendered []error

	// Documents holds the text of each object that the templates render.
	Documents []helm.Document

	// overlooked names the templates of which Helm drops an object.
	overlooked []string

	files      []*helm.File
	values     scenario.Values
	skipCRDs   bool
	skipSchema bool
	// fetcher is for the schemas that values.schema.json refers to.
	fetcher *Fetcher
	target  Target
	// LooksUp is true if a template called lookup. lookedUp holds what it found of the scenario's other objects.
	LooksUp  bool
	lookedUp []map[string]any
	// markers gets those that a rendering for ChangedLines reaches.
	markers map[string]bool
}

// Inputs gives the chart's files, and a copy of the values, since Helm changes those as it works.
func (c *Chart) Inputs() ([]*helm.File, scenario.Values) {
	return c.files, runtime.DeepCopyJSON(c.values)
}

// SameValues reports whether two releases were given the same values, and looked up the same objects of others.
func (c *Chart) SameValues(other *Chart) bool {
	return reflect.DeepEqual(c.values, other.values) && reflect.DeepEqual(c.lookedUp, other.lookedUp)
}

// IsProse reports whether a file is for people, and deploys nothing.
func IsProse(file string) bool {
	return slices.Contains([]string{"README.md", "CHANGELOG.md", "LICENSE"}, path.Base(file))
}

func (c *Chart) sameFiles(other *Chart) bool {
	contents := func(files []*helm.File) map[string][]byte {
		byName := map[string][]byte{}
		for _, f := range files {
			if !IsProse(f.Name) {
				byName[f.Name] = f.Data
			}
		}
		return byName
	}
	return reflect.DeepEqual(contents(c.files), contents(other.files))
}

// Target is the cluster that a component is rendered for.
type Target struct {
	Kubernetes string
	// APIs are the GROUP/VERSION and GROUP/VERSION/KIND that earlier components add.
	APIs    []string
	Upgrade bool
	// IsStart is true for the starting stack.
	IsStart bool
	Nodes   int
	// Vars and Authority are the scenario's.
	Vars      scenario.Values
	Authority *Authority
	// Files are those of --vars.
	Files jinja.Definitions
	// Fixes are by component.
	Fixes   map[string]Fix
	Cluster Cluster
	// Helm is for the releases that name no version of it.
	Helm helm.Major

	// noLookups answers every lookup with nothing, as helm template does.
	noLookups bool
}

func (r *Renderer) helm(ctx context.Context, c scenario.Component, target Target, into *Release) error {
	h := c.Helm
	loaded, err := r.findChart(ctx, h)
	if err != nil {
		return err
	}
	into.Namespace = cmp.Or(h.Namespace, into.Namespace)
	into.Chart = &Chart{
		Release: cmp.Or(h.Release, c.Name), Name: loaded.Name(), Version: loaded.Metadata.Version,
		Helm: cmp.Or(helm.Major(h.Major), target.Helm, helm.Default), WantsServerSide: h.ServerSide,
		Options:  helm.Options{Wait: h.Wait, ForceConflicts: h.ForceConflicts},
		values:   MergeValues(r.Values(ctx, h), target.Fixes[c.Name].Values),
		skipCRDs: h.SkipCRDs, skipSchema: h.SkipSchema, target: target, fetcher: r.Fetcher,
	}
	if h.KubeVersion != "" {
		into.Chart.target.Kubernetes = "v" + strings.TrimPrefix(h.KubeVersion, "v")
	}
	if err := chartutil.ValidateReleaseName(into.Chart.Release); err != nil {
		return fmt.Errorf("release %q: %w", into.Chart.Release, err)
	}
	into.Chart.files = repackage(loaded, h)
	if err := cmp.Or(context.Cause(ctx), into.template(ctx)); err != nil {
		return into.nameHelm3(ctx, err)
	}
	r.nameWhatIsLeftOut(h.Chart.Pos, into)
	return nil
}

// repackage gives a chart's files, changed as Flux changes them before Helm sees them.
func repackage(loaded *chart.Chart, h *scenario.Helm) []*helm.File {
	files := slices.Clone(loaded.Raw)
	replace := func(name string, data []byte) {
		files = slices.DeleteFunc(files, func(file *helm.File) bool { return file.Name == name })
		files = append(files, &helm.File{Name: name, Data: data})
	}
	if h.ChartValues != nil {
		data, _ := json.Marshal(h.ChartValues) // they came from JSON
		replace(chartutil.ValuesfileName, data)
	}
	if h.BuildMetadata != "" {
		metadata := *loaded.Metadata
		version, _, _ := strings.Cut(metadata.Version, "+")
		metadata.Version = version + "+" + h.BuildMetadata
		data, _ := json.Marshal(metadata)
		replace(chartutil.ChartfileName, data)
	}
	return files
}

// nameHelm3 adds to Helm 4's error that Helm 3 would render the chart, if that is so.
func (rel *Release) nameHelm3(ctx context.Context, err error) error {
	probe := *rel
	probe.Chart = new(*rel.Chart)
	probe.Chart.Helm = helm.V3
	if rel.Chart.Helm == helm.V3 || probe.template(ctx) != nil {
		return err
	}
	return fmt.Errorf("%w; Helm 3 can render this chart: use --helm 3", err)
}

func (r *Renderer) nameWhatIsLeftOut(at input.Pos, rel *Release) {
	for _, err := range rel.Chart.Unrendered {
		r.unread(at, err)
	}
	for _, file := range rel.Chart.overlooked {
		r.warnOnce(input.Pos{File: file}, errors.New("a --- seems to be missing between two objects, so Helm installs only one of them"))
	}
	if len(rel.All())+len(rel.Chart.SkippedCRDs)+len(rel.Chart.Unrendered) == 0 {
		r.warnOnce(at, fmt.Errorf("release %s renders no object", rel.Chart.Release))
	}
	for _, o := range rel.All() {
		// For a cluster, Plan.Unserved finds these, and leaves out the hooks that never run.
		if message := misspelling(o); message != "" && !r.ForCluster {
			r.Problems.Add(o.From, "%s", message)
		}
	}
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
		values, err := ParseValues(Public(Locate(ref)), data)
		if err != nil {
			r.forget(Locate(ref))
			r.fail(ref.Pos, err)
		}
		merged = MergeValues(merged, values)
	}
	return MergeValues(merged, h.Values)
}

// MergeValues lays top over base as Helm does, and changes neither.
func MergeValues(base, top scenario.Values) scenario.Values {
	merged := map[string]any{}
	for _, layer := range []scenario.Values{top, base} {
		if layer != nil {
			merged = util.MergeTables(merged, runtime.DeepCopyJSON(layer))
		}
	}
	return merged
}
