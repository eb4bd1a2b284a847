package gitops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/strvals"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

type helmReleaseSpec struct {
	fluxCommon
	ReleaseName      string
	Chart            struct{ Spec helmChartSpec }
	ChartRef         *reference
	Values           map[string]any
	ValuesFrom       []reference
	PostRenderers    []struct{ Kustomize fluxPatches }
	Install, Upgrade helmAction
}

type helmAction struct {
	CRDs                                scenario.CRDPolicy
	SkipCRDs, DisableWait, DisableHooks bool
	DisableTakeOwnership                bool
}

type helmChartSpec struct {
	Chart, Version           string
	SourceRef                reference
	ValuesFile               string
	ValuesFiles              []string
	IgnoreMissingValuesFiles bool
}

func (r *reader) helmRelease(ctx context.Context, d declaration) error {
	var spec helmReleaseSpec
	if err := d.spec(&spec); err != nil {
		return err
	}
	u := d.unit
	spec.applyTo(d)
	u.namespace, u.cascades = cmp.Or(spec.TargetNamespace, d.GetNamespace()), !spec.Suspend
	if err := spec.setPolicies(&u.deployed); err != nil {
		return err
	}
	h, err := r.fluxChart(ctx, d, spec)
	if err != nil {
		return err
	}
	h.Pos, h.Chart.Pos = u.at, u.at
	h.Release, h.Namespace, h.Wait = spec.release(d.GetName()), u.namespace, !spec.Install.DisableWait && !spec.Upgrade.DisableWait
	r.describeChart(u, h)
	if h.Values, err = r.fluxValues(d, spec); err != nil {
		return err
	}
	u.helm = &h
	return nil
}

const longestReleaseName = 53

func (spec helmReleaseSpec) release(name string) string {
	if spec.TargetNamespace != "" {
		name = spec.TargetNamespace + "-" + name
	}
	name = cmp.Or(spec.ReleaseName, name)
	if len(name) > longestReleaseName {
		return fmt.Sprintf("%.40s-%.6x", name, sha256.Sum256([]byte(name)))
	}
	return name
}

func (spec helmReleaseSpec) setPolicies(d *scenario.Deployed) error {
	d.CRDsOnInstall, d.CRDsOnUpgrade = cmp.Or(spec.Install.CRDs, scenario.CreateCRDs), cmp.Or(spec.Upgrade.CRDs, scenario.SkipCRDs)
	if spec.Install.SkipCRDs && spec.Install.CRDs == "" {
		d.CRDsOnInstall = scenario.SkipCRDs
	}
	for _, policy := range []scenario.CRDPolicy{d.CRDsOnInstall, d.CRDsOnUpgrade} {
		if !slices.Contains([]scenario.CRDPolicy{scenario.SkipCRDs, scenario.CreateCRDs, scenario.ReplaceCRDs}, policy) {
			return fmt.Errorf("crds must be Skip, Create or CreateReplace, not %q", policy)
		}
	}
	d.NoHooksOnInstall, d.NoHooksOnUpgrade = spec.Install.DisableHooks, spec.Upgrade.DisableHooks
	d.AdoptsOnInstall, d.AdoptsOnUpgrade = !spec.Install.DisableTakeOwnership, !spec.Upgrade.DisableTakeOwnership
	var kustomizations []types.Kustomization
	for _, renderer := range spec.PostRenderers {
		kustomizations = append(kustomizations, types.Kustomization{Patches: renderer.Kustomize.all(), Images: renderer.Kustomize.Images})
	}
	if common := spec.CommonMetadata; len(common.Labels)+len(common.Annotations) > 0 {
		patch, _ := yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "any", "metadata": map[string]any{
			"name": "any", "labels": merged(map[string]string{}, common.Labels), "annotations": merged(map[string]string{}, common.Annotations),
		}})
		kustomizations = append(kustomizations, types.Kustomization{Patches: []types.Patch{{Patch: string(patch), Target: &types.Selector{}}}})
	}
	text, _ := yaml.Marshal(kustomizations) // they came from JSON
	return yaml.Unmarshal(text, &d.PostRenderers)
}

func (r *reader) fluxChart(ctx context.Context, d declaration, spec helmReleaseSpec) (scenario.Helm, error) {
	if spec.ChartRef == nil {
		return r.helmChart(ctx, d.unit, d.Object, spec.Chart.Spec)
	}
	if spec.ChartRef.Kind == "ExternalArtifact" {
		dir, err := r.fluxPath(ctx, d.unit, d.Object, *spec.ChartRef, ".")
		if charts, _ := filepath.Glob(filepath.Join(dir, "*", "Chart.yaml")); err == nil && !IsChart(dir) && len(charts) == 1 {
			dir = filepath.Dir(charts[0])
		}
		return scenario.Helm{Chart: scenario.Text{Value: dir}}, err
	}
	o, err := r.sourceOf(d.Object, *spec.ChartRef)
	if err != nil {
		return scenario.Helm{}, err
	}
	var chart struct {
		helmChartSpec
		URL      string
		Insecure bool
		Ref      struct{ Digest, Semver, Tag string }
	}
	if err := decodeSpec(o, &chart); err != nil {
		return scenario.Helm{}, fmt.Errorf("%s: %w", idOf(o), err)
	}
	if o.GetKind() == "HelmChart" {
		return r.helmChart(ctx, d.unit, o, chart.helmChartSpec)
	}
	h := scenario.Helm{Chart: scenario.Text{Value: chart.URL}, Version: cmp.Or(chart.Ref.Semver, chart.Ref.Tag), PlainHTTP: chart.Insecure}
	if chart.Ref.Digest != "" {
		h.Chart.Value, h.Version = chart.URL+"@"+chart.Ref.Digest, ""
	}
	if !strings.HasPrefix(chart.URL, "oci://") {
		return h, fmt.Errorf("%s needs a url that starts with oci://", idOf(o))
	}
	return h, nil
}

func (r *reader) helmChart(ctx context.Context, u *unit, from object.Object, spec helmChartSpec) (h scenario.Helm, err error) {
	if spec.Chart == "" {
		return h, errors.New("it names no chart")
	}
	readValues := func(name string) ([]byte, error) { return r.fetcher.ChartFile(ctx, h, name) }
	if spec.SourceRef.Kind == "HelmRepository" {
		h, err = r.repositoryChart(from, spec)
	} else {
		h.Chart.Value, err = r.fluxPath(ctx, u, from, spec.SourceRef, spec.Chart)
		readValues = func(name string) ([]byte, error) {
			// From the source's root, which is as far above the chart as its path is long.
			up, _ := filepath.Rel(filepath.Join("/", spec.Chart), "/")
			file := filepath.Join(h.Chart.Value, up, filepath.Join("/", name))
			r.claim(u, file)
			return os.ReadFile(file)
		}
	}
	if err != nil {
		return h, err
	}
	for _, name := range slices.DeleteFunc(append([]string{spec.ValuesFile}, spec.ValuesFiles...), func(name string) bool { return name == "" }) {
		data, err := readValues(name)
		if errors.Is(err, os.ErrNotExist) && spec.IgnoreMissingValuesFiles {
			continue
		} else if err != nil {
			return h, err
		}
		values, err := source.ParseValues(name, data)
		if err != nil {
			return h, err
		}
		h.Defaults = source.MergeValues(h.Defaults, values)
	}
	return h, nil
}

func (r *reader) repositoryChart(from object.Object, spec helmChartSpec) (scenario.Helm, error) {
	o, err := r.sourceOf(from, spec.SourceRef)
	if err != nil {
		return scenario.Helm{}, err
	}
	var repository struct {
		URL      string
		Insecure bool
	}
	if err := decodeSpec(o, &repository); err != nil || repository.URL == "" {
		return scenario.Helm{}, fmt.Errorf("%s needs a url", idOf(o))
	}
	return scenario.Helm{
		Chart: scenario.Text{Value: spec.Chart}, Repo: repository.URL, Version: spec.Version, PlainHTTP: repository.Insecure,
	}, nil
}

// fluxValues merges valuesFrom in order, and then values. An entry with a targetPath wins over those too.
func (r *reader) fluxValues(d declaration, spec helmReleaseSpec) (scenario.Values, error) {
	values := scenario.Values{}
	var targeted [][2]string
	for _, ref := range spec.ValuesFrom {
		id, key := ref.id(d.Object), cmp.Or(ref.ValuesKey, "values.yaml")
		o, found := r.objects[id]
		if !found {
			r.lacked = append(r.lacked, id)
			if !ref.Optional {
				r.missing(d, id, "values", "the release goes without them; give it under overlay in the scenario that init --base writes")
			}
			continue
		}
		text, hasKey := r.dataOf(o)[key]
		switch {
		case !hasKey && (ref.Optional || r.encrypted[id]):
		case !hasKey:
			return nil, fmt.Errorf("%s has no key %s", id, key)
		case ref.TargetPath != "":
			targeted = append(targeted, [2]string{ref.TargetPath, text})
		case r.encrypted[id]:
			d.unit.notes = append(d.unit.notes, fmt.Sprintf("%s goes without the values in %s, which is not read", d.unit.id, id))
		default:
			more, err := source.ParseValues("", []byte(text))
			if err != nil {
				return nil, fmt.Errorf("the key %s of %s does not hold values, as a YAML map", key, id)
			}
			values = source.MergeValues(values, more)
		}
	}
	values = source.MergeValues(values, spec.Values)
	for _, pair := range targeted {
		if err := setValue(values, pair[0], pair[1]); err != nil { // its words could quote a Secret
			return nil, fmt.Errorf("the value for %s is not one that helm --set takes", pair[0])
		}
	}
	return values, nil
}

// setValue is helm --set, or --set-string for a text in quotes.
func setValue(values map[string]any, path, text string) error {
	if len(text) > 1 && text[0] == text[len(text)-1] && strings.ContainsRune(`'"`, rune(text[0])) {
		return strvals.ParseIntoString(path+"="+text[1:len(text)-1], values)
	}
	return strvals.ParseInto(path+"="+text, values)
}
