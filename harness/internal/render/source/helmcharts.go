package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	release "helm.sh/helm/v4/pkg/release/v1"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// Decode fills a struct from free-form data.
func Decode(content map[string]any, into any) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	err = json.Unmarshal(data, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be a %s", wrong.Field, wrong.Value)
	}
	return err
}

// Err gives all that the renderer has found wrong. Bad input comes before a failed download.
func (r *Renderer) Err() error { return cmp.Or(r.Problems.Err(), errors.Join(r.Unreachable...)) }

// ChartFile reads a file that is packed in a chart. Its error is os.ErrNotExist if the chart lacks it.
func (f *Fetcher) ChartFile(ctx context.Context, h scenario.Helm, name string) ([]byte, error) {
	loaded, err := f.findChart(ctx, &h)
	if err != nil {
		return nil, err
	}
	for _, file := range loaded.Raw {
		if file.Name == filepath.ToSlash(filepath.Clean(name)) {
			return file.Data, nil
		}
	}
	return nil, fmt.Errorf("%s in chart %s: %w", name, loaded.Name(), os.ErrNotExist)
}

// ParseValues merges the documents of a values file. Helm's own reader would drop all but the first, even an empty one.
func ParseValues(file string, data []byte) (scenario.Values, error) {
	var problems input.Problems
	merged := scenario.Values{}
	eachDocument(file, data, &problems, func(start input.Pos, document json.RawMessage) {
		var values map[string]any
		if err := json.Unmarshal(document, &values); err != nil {
			problems.Add(start, "values must be a map")
		}
		merged = MergeValues(merged, values)
	})
	return merged, problems.Err()
}

// templateOnly renders a chart as helm template does: never as an upgrade, and with no cluster to look anything up in.
func (r *Renderer) templateOnly(ctx context.Context, name string, h scenario.Helm, target Target) *Release {
	rel := &Release{Namespace: "default"}
	target.Upgrade, target.noLookups = false, true
	target.Kubernetes = cmp.Or(target.Kubernetes, scenario.DefaultKubernetes)
	r.fail(h.Chart.Pos, r.helm(ctx, scenario.Component{Name: name, Helm: &h}, target, rel))
	return rel
}

// IsHelmHook reports whether Helm keeps an object apart from its release.
func IsHelmHook(o object.Object) bool { return o.Annotation(release.HookAnnotation) != "" }

func splitHooks(objects []object.Object) (others, hooks []object.Object) {
	for _, o := range objects {
		if IsHelmHook(o) {
			hooks = append(hooks, o)
		} else {
			others = append(others, o)
		}
	}
	return others, hooks
}

// inflate renders an entry of a kustomization's helmCharts.
func (b *Build) inflate(ctx context.Context, file string, chart types.HelmChart, home string) ([]object.Object, error) {
	at := input.Pos{File: file}
	h := scenario.Helm{
		Chart: scenario.Text{Pos: at, Value: chart.Name}, Repo: chart.Repo, Version: chart.Version,
		Release: cmp.Or(chart.ReleaseName, chart.NameTemplate, "release-name"), Namespace: chart.Namespace,
		SkipCRDs: !chart.IncludeCRDs,
	}
	// kustomize takes a copy in the chart home before it downloads one.
	local := filepath.Join(cmp.Or(home, types.HelmDefaultHome), chart.Name)
	if chart.Repo != "" && chart.Version != "" {
		local = filepath.Join(local+"-"+chart.Version, chart.Name)
	}
	inputs := sha256.New()
	if _, err := os.Stat(Locate(scenario.Text{Pos: at, Value: local})); err == nil || chart.Repo == "" {
		h.Chart.Value, h.Repo = local, ""
		b.Files = append(b.Files, Locate(h.Chart))
		loaded, err := b.Fetcher.findChart(ctx, &h)
		if err != nil {
			return nil, err
		}
		_ = json.NewEncoder(inputs).Encode(loaded.Raw) // names and bytes
	}
	var err error
	if h.Values, err = b.chartValues(ctx, h, chart); err != nil {
		return nil, err
	}
	target := b.Target
	target.Kubernetes = cmp.Or(chart.KubeVersion, target.Kubernetes)
	target.APIs = slices.Concat(target.APIs, chart.ApiVersions)
	_ = json.NewEncoder(inputs).Encode([]any{chart, h.Values, target.Kubernetes}) // all came from JSON
	key := string(inputs.Sum(nil))
	if objects, ok := b.Rendered[key]; ok {
		return objects, nil
	}
	r := &Renderer{Fetcher: b.Fetcher}
	rel := r.templateOnly(ctx, "", h, target)
	if err := r.Err(); err != nil {
		return nil, err
	}
	objects := slices.DeleteFunc(rel.All(), func(o object.Object) bool {
		isTest := strings.Contains(o.GetAnnotations()[release.HookAnnotation], "test")
		return chart.SkipHooks && IsHelmHook(o) || chart.SkipTests && isTest
	})
	if b.Rendered != nil {
		b.Rendered[key] = objects
	}
	return objects, nil
}

func (b *Build) chartValues(ctx context.Context, h scenario.Helm, chart types.HelmChart) (scenario.Values, error) {
	r := &Renderer{Fetcher: b.Fetcher}
	read := func(files ...string) scenario.Values {
		refs := scenario.Texts(h.Chart.Pos, files...)
		for _, ref := range refs {
			b.Files = append(b.Files, Locate(ref))
		}
		return r.Values(ctx, &scenario.Helm{ValuesFiles: refs})
	}
	var values scenario.Values
	if chart.ValuesFile != "" {
		values = read(chart.ValuesFile)
	} else if chart.ValuesMerge == "merge" {
		data, _ := b.Fetcher.ChartFile(ctx, h, "values.yaml") // rendering reports a chart that cannot be read
		values, _ = ParseValues("values.yaml", data)
	}
	switch chart.ValuesMerge {
	case "", "override":
		values = MergeValues(values, chart.ValuesInline)
	case "merge":
		values = MergeValues(chart.ValuesInline, values)
	case "replace":
		if len(chart.ValuesInline) > 0 {
			values = chart.ValuesInline
		}
	default:
		return nil, fmt.Errorf("valuesMerge must be override, merge or replace, not %q", chart.ValuesMerge)
	}
	values = MergeValues(values, read(chart.AdditionalValuesFiles...))
	return values, r.Err()
}

// Documents gives the values of a YAML or JSON text.
func Documents(data []byte) ([]any, error) {
	var problems input.Problems
	var all []any
	eachDocument("", data, &problems, func(_ input.Pos, document json.RawMessage) {
		var value any
		if json.Unmarshal(document, &value) == nil && value != nil {
			all = append(all, value)
		}
	})
	return all, problems.Err()
}
