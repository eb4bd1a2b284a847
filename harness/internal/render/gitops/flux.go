package gitops

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// fluxSystem names the namespace, the GitRepository and the Kustomization that flux bootstrap makes.
const fluxSystem = "flux-system"

var bootstrapSource = object.Ref{Kind: "GitRepository", Namespace: fluxSystem, Name: fluxSystem}

type reference struct {
	APIVersion            string `json:"apiVersion"`
	Kind, Namespace, Name string
	// The rest are for a ConfigMap or a Secret.
	Optional              bool
	ValuesKey, TargetPath string
	Literal               bool
}

// from gives what the reference names, when it is written in an object.
func (ref reference) from(o object.Object) object.Ref {
	return object.Ref{Kind: ref.Kind, Namespace: cmp.Or(ref.Namespace, o.GetNamespace()), Name: ref.Name}
}

// fluxCommon is what a Kustomization and a HelmRelease share.
type fluxCommon struct {
	TargetNamespace string
	DependsOn       []reference
	Suspend         bool
	KubeConfig      *struct{ SecretRef, ConfigMapRef reference }
	CommonMetadata  struct{ Labels, Annotations map[string]string }
}

func (c fluxCommon) applyTo(d declaration) {
	rel := d.release
	rel.deployed.Tool = source.Flux
	for _, ref := range c.DependsOn {
		ref.Kind = d.GetKind()
		rel.dependsOn = append(rel.dependsOn, ref.from(d.Object).String())
	}
	if c.KubeConfig != nil {
		rel.cluster = cmp.Or(c.KubeConfig.SecretRef.Name, c.KubeConfig.ConfigMapRef.Name)
	}
	if c.Suspend {
		rel.notes = append(rel.notes, rel.id+" is suspended, and is rehearsed as if it were resumed")
	}
}

// fluxPatches are the changes that a Kustomization and a post-renderer share.
type fluxPatches struct {
	Patches []types.Patch
	Images  []types.Image
	// The beta APIs have these too.
	PatchesStrategicMerge []map[string]any
	PatchesJSON6902       []struct {
		Target *types.Selector
		Patch  []map[string]any
	} `json:"patchesJson6902"`
}

func (p fluxPatches) all() []types.Patch {
	patches := slices.Clone(p.Patches)
	for _, merge := range p.PatchesStrategicMerge {
		text, _ := yaml.Marshal(merge) // it came from JSON
		patches = append(patches, types.Patch{Patch: string(text)})
	}
	for _, operations := range p.PatchesJSON6902 {
		text, _ := yaml.Marshal(operations.Patch)
		patches = append(patches, types.Patch{Patch: string(text), Target: operations.Target})
	}
	return patches
}

type kustomizationSpec struct {
	fluxCommon
	fluxPatches
	SourceRef               reference
	Path                    string
	Prune, Force            bool
	DeletionPolicy          string
	NamePrefix, NameSuffix  string
	Components              []string
	IgnoreMissingComponents bool
	PostBuild               *postBuild
}

type postBuild struct {
	Substitute         map[string]string
	SubstituteFrom     []reference
	SubstituteStrategy string
}

// inputsOf gives the source, ConfigMaps and Secrets that one of Flux's declarations names.
func inputsOf(o object.Object) (refs []object.Ref) {
	var spec struct {
		SourceRef  reference
		PostBuild  postBuild
		ValuesFrom []reference
	}
	_ = decodeSpec(o, &spec) // following it reports the fault
	for _, ref := range slices.Concat(spec.PostBuild.SubstituteFrom, spec.ValuesFrom) {
		refs = append(refs, ref.from(o))
	}
	if ref := spec.SourceRef; ref.Name != "" && ref.Name != fluxSystem && ref.Kind != "ExternalArtifact" {
		refs = append(refs, ref.from(o))
	}
	return refs
}

var kustomizationFields = fieldRules{
	versions:     []string{"v1", "v1beta2", "v1beta1"},
	read:         reflect.TypeFor[kustomizationSpec](),
	harmless:     append([]string{"wait", "healthChecks", "healthCheckExprs", "dependsOn.readyExpr"}, timingFields...),
	notSimulated: []string{"suspend", "kubeConfig", "serviceAccountName", "decryption", "validation", "ignore", "buildMetadata"},
}

// applyAsFlux gives a release the rules of Flux's kustomize-controller.
func applyAsFlux(rel *release, prune, force bool) {
	rel.prunes, rel.deployed.Tool = prune, source.Flux
	rel.deployed.Handle = func(o object.Object) source.Handling {
		return source.Handling{
			Prune: prune && !isKeptByFlux(o), DeleteWithRelease: !isKeptByFlux(o),
			Force: force || fluxSetting(o, "force") == "enabled", CreateOnly: fluxSetting(o, "ssa") == "ifnotpresent",
			Skip: fluxSetting(o, "ssa") == "ignore", Paused: fluxSetting(o, "reconcile") == "disabled",
		}
	}
}

func isKeptByFlux(o object.Object) bool {
	return fluxSetting(o, "prune") == "disabled" || fluxSetting(o, "reconcile") == "disabled" || fluxSetting(o, "ssa") == "ignore"
}

// fluxSetting gives a kustomize.toolkit.fluxcd.io setting of an object, which may be a label or an annotation.
func fluxSetting(o object.Object, name string) string {
	key := "kustomize.toolkit.fluxcd.io/" + name
	return strings.ToLower(cmp.Or(o.Annotation(key), o.Texts("metadata.labels")[key]))
}

func (r *reader) kustomization(ctx context.Context, d declaration) error {
	var spec kustomizationSpec
	if err := decodeSpec(d.Object, &spec); err != nil {
		return err
	}
	rel := d.release
	spec.applyTo(d)
	applyAsFlux(rel, spec.Prune, spec.Force)
	rel.namespace = spec.TargetNamespace
	rel.cascades = spec.DeletionPolicy != "Orphan" && (spec.Prune || spec.DeletionPolicy != "" && spec.DeletionPolicy != "MirrorPrune")
	dir, err := r.fluxPath(ctx, rel, d.Object, spec.SourceRef, spec.Path)
	if err != nil {
		return err
	}
	objects, err := r.buildKustomization(ctx, rel, dir, spec)
	if err == nil && spec.PostBuild != nil {
		objects, err = r.substitute(ctx, d, *spec.PostBuild, objects)
	}
	if err != nil {
		r.watch(rel, dir)
		for _, component := range spec.Components {
			r.watch(rel, filepath.Join(dir, component))
		}
		return err
	}
	var applied []object.Object
	for _, o := range objects {
		if common := spec.CommonMetadata; len(common.Labels)+len(common.Annotations) > 0 {
			o = o.Copy()
			o.SetLabels(merged(o.Texts("metadata.labels"), common.Labels))
			o.SetAnnotations(merged(o.Texts("metadata.annotations"), common.Annotations))
		}
		if fluxSetting(o, "ssa") != "ignore" || !source.IsForGitOps(o) {
			applied = append(applied, o)
		}
	}
	r.assignObjects(rel, applied)
	return nil
}

func (r *reader) buildKustomization(ctx context.Context, rel *release, dir string, spec kustomizationSpec) ([]object.Object, error) {
	if !input.IsFolder(dir) {
		return nil, fmt.Errorf("its path %s is not a folder of the repository", spec.Path)
	}
	if err := r.checkNotIgnored(rel, dir); err != nil {
		return nil, err
	}
	r.folders = append(r.folders, dir)
	e := &edit{
		Namespace: spec.TargetNamespace, NamePrefix: spec.NamePrefix, NameSuffix: spec.NameSuffix,
		Patches: spec.all(), Images: spec.Images, MergeImages: true,
		Components: slices.DeleteFunc(slices.Clone(spec.Components), func(component string) bool {
			return spec.IgnoreMissingComponents && !exists(filepath.Join(dir, component))
		}),
	}
	if file := source.KustomizationIn(dir); file != "" {
		result := r.kustomize(ctx, file, e)
		r.claim(rel, result.files...)
		if result.err != nil { // it may have stopped at a file that nothing names with ../
			r.watch(rel, result.files...)
		}
		return result.objects, cmp.Or(result.err, r.checkNotIgnored(rel, result.files...))
	}
	var objects []object.Object
	var files []string
	var faults []error
	for _, p := range r.scan(ctx, rel.id, dir) {
		if rel.isIgnored != nil && rel.isIgnored(p.path) {
			continue
		}
		if p.isOtherData {
			r.files.skippedEntries = append(r.files.skippedEntries, skippedEntry{Entry: input.Entry{Path: p.path}, owner: rel.id, isOtherData: true})
		}
		r.claim(rel, p.files...)
		objects, files = append(objects, p.objects...), append(files, p.files...)
		faults = append(faults, p.err, r.checkNotIgnored(rel, p.files...))
	}
	r.nameReplaced(rel, objects)
	if err := cmp.Or(faults...); err != nil || e.isEmpty() || objects == nil {
		return objects, err
	}
	result := r.buildOnce(dir+digest(objects), e, func(build *source.Build) ([]object.Object, error) {
		build.Files = files
		return build.Objects(ctx, dir, objects)
	})
	r.claim(rel, result.files...)
	return result.objects, result.err
}
