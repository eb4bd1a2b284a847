package gitops

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

type helmReleaseSpec struct {
	fluxCommon
	ReleaseName        string
	StorageNamespace   string
	Chart              struct{ Spec helmChartSpec }
	ChartRef           *reference
	Values             map[string]any
	ValuesFrom         []reference
	PostRenderers      []struct{ Kustomize fluxPatches }
	PostRenderStrategy source.PostRenderStrategy
	Install            struct {
		helmAction
		ServerSideApply *bool
	}
	Upgrade struct {
		helmAction
		ServerSideApply string
	}
}

type helmAction struct {
	CRDs                                        source.CRDPolicy `json:"crds"`
	SkipCRDs, DisableWait, DisableHooks         bool
	DisableTakeOwnership                        bool
	DisableWaitForJobs, DisableSchemaValidation bool
	Force, PreserveValues                       bool
	ChartNameChangeStrategy                     string
}

var helmReleaseFields = fieldRules{
	versions: []string{"v2", "v2beta2", "v2beta1"},
	read:     reflect.TypeFor[helmReleaseSpec](),
	// What Flux does after a failure cannot change an upgrade that succeeds.
	harmless: append([]string{
		"maxHistory", "chart.metadata", "chart.spec.interval", "dependsOn.readyExpr", "healthCheckExprs", "rollback",
		"install.timeout", "install.remediation", "install.strategy", "install.createNamespace", "uninstall.timeout",
		"upgrade.timeout", "upgrade.remediation", "upgrade.strategy", "upgrade.cleanupOnFail", "test.timeout",
	}, timingFields...),
	notSimulated: []string{
		"suspend", "kubeConfig", "serviceAccountName", "persistentClient", "driftDetection", "test", "uninstall",
		"waitStrategy", "chart.spec.verify",
		"install.replace", "install.disableOpenAPIValidation", "upgrade.disableOpenAPIValidation",
	},
}

type helmRepository struct {
	URL      string `json:"url"`
	Insecure bool
}

type ociRepository struct {
	helmRepository
	Ref struct{ Digest, Semver, SemverFilter, Tag string }
}

type helmChartSpec struct {
	Chart, Version           string
	ReconcileStrategy        string
	SourceRef                reference
	ValuesFile               string
	ValuesFiles              []string
	IgnoreMissingValuesFiles bool
}

func (r *reader) helmRelease(ctx context.Context, d declaration) error {
	var spec helmReleaseSpec
	if err := decodeSpec(d.Object, &spec); err != nil {
		return err
	}
	rel := d.release
	spec.applyTo(d)
	rel.namespace, rel.cascades = cmp.Or(spec.TargetNamespace, d.GetNamespace()), !spec.Suspend
	rel.prunes = true
	rel.deployed.StorageNamespace, rel.deployed.Reinstalls = cmp.Or(spec.StorageNamespace, d.GetNamespace()), spec.reinstalls
	if err := spec.setPolicies(&rel.deployed); err != nil {
		return err
	}
	h, err := r.fluxChart(ctx, d, spec)
	if err != nil {
		return err
	}
	h.Pos, h.Chart.Pos = rel.at, rel.at
	h.Release, h.Namespace, h.Wait = spec.release(d.GetName()), rel.namespace, !spec.Install.DisableWait && !spec.Upgrade.DisableWait
	r.describeChart(rel, h)
	if h.Values, err = r.fluxValues(d, spec); err != nil {
		return err
	}
	if err := r.checkChartNotIgnored(rel, h.Chart.Value); err != nil {
		return err
	}
	rel.deployed.Helm = &h
	return nil
}

// reinstalls is helm-controller's test of a changed target. A new name or namespace is a new release for any tool.
func (spec helmReleaseSpec) reinstalls(old, next *source.Release) bool {
	isMoved := old.Tool() == source.Flux && old.Deployed.StorageNamespace != next.Deployed.StorageNamespace
	return isMoved || old.Chart.Name != next.Chart.Name && spec.Upgrade.ChartNameChangeStrategy != "InPlaceUpdate"
}

const (
	longestReleaseName = 53
	// shortHash is as long as the start of the digest or the commit that Flux adds to a chart's version.
	shortHash = "stand-in-sha"
)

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

func (a helmAction) policy(crdsByDefault source.CRDPolicy) source.HelmPolicy {
	return source.HelmPolicy{
		CRDs: cmp.Or(a.CRDs, crdsByDefault), NoHooks: a.DisableHooks, TakeOwnership: !a.DisableTakeOwnership,
		Force: a.Force, PreserveValues: a.PreserveValues, SkipSchema: a.DisableSchemaValidation, WaitForJobs: !a.DisableWaitForJobs,
	}
}

func (spec helmReleaseSpec) setPolicies(d *source.Deployed) error {
	d.OnInstall, d.OnUpgrade = spec.Install.policy(source.CreateCRDs), spec.Upgrade.policy(source.SkipCRDs)
	d.OnInstall.ServerSide = spec.Install.ServerSideApply
	d.OnUpgrade.ServerSide = map[string]*bool{"enabled": new(true), "disabled": new(false)}[spec.Upgrade.ServerSideApply]
	if spec.Install.SkipCRDs && spec.Install.CRDs == "" {
		d.OnInstall.CRDs = source.SkipCRDs
	}
	for _, policy := range []source.CRDPolicy{d.OnInstall.CRDs, d.OnUpgrade.CRDs} {
		if !slices.Contains([]source.CRDPolicy{source.SkipCRDs, source.CreateCRDs, source.ReplaceCRDs}, policy) {
			return fmt.Errorf("crds must be Skip, Create or CreateReplace, not %q", policy)
		}
	}
	var renderers []types.Kustomization
	for _, renderer := range spec.PostRenderers {
		renderers = append(renderers, types.Kustomization{Patches: renderer.Kustomize.all(), Images: renderer.Kustomize.Images})
	}
	if common := spec.CommonMetadata; len(common.Labels)+len(common.Annotations) > 0 {
		patch, _ := yaml.Marshal(map[string]any{"apiVersion": "v1", "kind": "any", "metadata": map[string]any{
			"name": "any", "labels": merged(map[string]string{}, common.Labels), "annotations": merged(map[string]string{}, common.Annotations),
		}})
		renderers = append(renderers, types.Kustomization{Patches: []types.Patch{{Patch: string(patch), Target: &types.Selector{}}}})
	}
	if renderers != nil {
		d.PostRenderers = source.PostRenderers{Kustomizations: renderers, Strategy: cmp.Or(spec.PostRenderStrategy, source.Combined)}
	}
	return nil
}

func (r *reader) fluxChart(ctx context.Context, d declaration, spec helmReleaseSpec) (scenario.Helm, error) {
	if spec.ChartRef == nil {
		return r.helmChart(ctx, d.release, d.Object, spec.Chart.Spec)
	}
	if spec.ChartRef.Kind == "ExternalArtifact" {
		dir, err := r.fluxPath(ctx, d.release, d.Object, *spec.ChartRef, ".")
		if charts, _ := filepath.Glob(filepath.Join(dir, "*", "Chart.yaml")); err == nil && !IsChart(dir) && len(charts) == 1 {
			dir = filepath.Dir(charts[0])
		}
		return scenario.Helm{Chart: scenario.Text{Value: dir}}, err
	}
	o, err := r.sourceOf(d.release, d.Object, *spec.ChartRef)
	if err != nil {
		return scenario.Helm{}, err
	}
	var chart struct {
		helmChartSpec
		ociRepository
	}
	if err := decodeSpec(o, &chart); err != nil {
		return scenario.Helm{}, fmt.Errorf("%s: %w", o.String(), err)
	}
	if o.GetKind() == "HelmChart" {
		return r.helmChart(ctx, d.release, o, chart.helmChartSpec)
	}
	h := scenario.Helm{
		Chart: scenario.Text{Value: chart.URL}, Version: cmp.Or(chart.Ref.Semver, chart.Ref.Tag, "latest"),
		TagFilter: chart.Ref.SemverFilter, PlainHTTP: chart.Insecure, BuildMetadata: shortHash,
	}
	if chart.Ref.Digest != "" {
		h.Chart.Value, h.Version = chart.URL+"@"+chart.Ref.Digest, ""
	}
	if !strings.HasPrefix(chart.URL, "oci://") {
		return h, fmt.Errorf("%s needs a url that starts with oci://", o.String())
	}
	return h, nil
}

func (r *reader) helmChart(ctx context.Context, rel *release, from object.Object, spec helmChartSpec) (h scenario.Helm, err error) {
	if spec.Chart == "" {
		return h, errors.New("it names no chart")
	}
	readValues := func(name string) ([]byte, error) { return r.fetcher.ChartFile(ctx, h, name) }
	if spec.SourceRef.Kind == "HelmRepository" {
		h, err = r.repositoryChart(rel, from, spec)
	} else {
		h.Chart.Value, err = r.fluxPath(ctx, rel, from, spec.SourceRef, spec.Chart)
		readValues = func(name string) ([]byte, error) {
			// From the source's root, which is as far above the chart as its path is long.
			up, _ := filepath.Rel(filepath.Join("/", spec.Chart), "/")
			file := filepath.Join(h.Chart.Value, up, filepath.Join("/", name))
			r.claim(rel, file)
			if !exists(file) {
				return nil, fmt.Errorf("%s: %w", name, os.ErrNotExist)
			}
			return r.fetcher.Read(ctx, file)
		}
	}
	if err != nil {
		return h, err
	}
	for _, name := range filter(append([]string{spec.ValuesFile}, spec.ValuesFiles...), func(name string) bool { return name != "" }) {
		// Flux adds the HelmChart's generation to the version.
		h.ChartValues, h.BuildMetadata = source.MergeValues(h.ChartValues, nil), "1"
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
		h.ChartValues = source.MergeValues(h.ChartValues, values)
	}
	switch {
	case spec.SourceRef.Kind == "HelmRepository":
	case spec.ReconcileStrategy == "Revision":
		h.BuildMetadata = strings.TrimSuffix(shortHash+"."+h.BuildMetadata, ".")
	default:
		rel.chartCopy = chartCopy{digest(spec), h.Chart.Value, digest(h.ChartValues)}
	}
	return h, nil
}

func (r *reader) repositoryChart(rel *release, from object.Object, spec helmChartSpec) (scenario.Helm, error) {
	o, err := r.sourceOf(rel, from, spec.SourceRef)
	if err != nil {
		return scenario.Helm{}, err
	}
	var repository helmRepository
	if err := decodeSpec(o, &repository); err != nil || repository.URL == "" {
		return scenario.Helm{}, fmt.Errorf("%s needs a url", o.String())
	}
	return scenario.Helm{
		Chart: scenario.Text{Value: spec.Chart}, Repo: repository.URL, Version: spec.Version, PlainHTTP: repository.Insecure,
	}, nil
}

// fluxValues merges valuesFrom in order, and then values.
//
// It merges as Flux does, so that the two agree on a targetPath. The merged maps are shared, and so a targetPath wins
// over values, except in a map that an earlier entry has too, such as the topmost one.
func (r *reader) fluxValues(d declaration, spec helmReleaseSpec) (scenario.Values, error) {
	values, inline := scenario.Values{}, source.MergeValues(nil, spec.Values)
	for _, ref := range spec.ValuesFrom {
		id, key := ref.from(d.Object), cmp.Or(ref.ValuesKey, "values.yaml")
		o := r.lookUp(d.release, id)
		text, hasKey := r.dataOf(o)[key]
		if o.Unstructured == nil || r.encrypted[id] && (!hasKey || ref.TargetPath == "") {
			d.release.unreadInputs = append(d.release.unreadInputs, strings.TrimSpace(fmt.Sprintf("%s (%s) %s", id, key, ref.TargetPath)))
		}
		switch {
		case o.Unstructured == nil && !ref.Optional:
			r.missing(d, id, "values", "the release goes without them; give it under overlay in the scenario that init --base writes")
		case !hasKey && (ref.Optional || r.encrypted[id]):
		case !hasKey:
			return nil, fmt.Errorf("%s has no key %s", id, key)
		case ref.TargetPath != "":
			values = loader.MergeMaps(values, inline)
			if err := ref.set(values, text); err != nil { // its words could quote a Secret
				return nil, fmt.Errorf("the value for %s is not one that helm --set takes", ref.TargetPath)
			}
		case r.encrypted[id]:
			d.release.notes = append(d.release.notes, fmt.Sprintf("%s goes without the values in %s, which is not read", d.release.id, id))
		default:
			more, err := source.ParseValues("", []byte(text))
			if err != nil {
				return nil, fmt.Errorf("the key %s of %s does not hold values, as a YAML map", key, id)
			}
			if o.GetKind() == "Secret" {
				secret.LearnSecretValues(more)
			}
			values = loader.MergeMaps(values, more)
		}
	}
	return loader.MergeMaps(values, inline), nil
}

// set is helm --set-literal, or --set, or --set-string for a text in quotes.
func (ref reference) set(values map[string]any, text string) error {
	path := ref.TargetPath
	if ref.Literal {
		return strvals.ParseLiteralInto(path+"="+text, values)
	}
	if len(text) > 1 && text[0] == text[len(text)-1] && strings.ContainsRune(`'"`, rune(text[0])) {
		return strvals.ParseIntoString(path+"="+text[1:len(text)-1], values)
	}
	return strvals.ParseInto(path+"="+text, values)
}
