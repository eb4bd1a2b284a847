package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// fluxSystem names the namespace, the GitRepository and the Kustomization that flux bootstrap makes.
const fluxSystem = "flux-system"

// The structs in this package hold the fields of Flux's and Argo CD's objects that bear on what is installed.

type reference struct {
	Kind, Namespace, Name string
	// Optional, ValuesKey and TargetPath are for a ConfigMap or a Secret.
	Optional              bool
	ValuesKey, TargetPath string
}

func (ref reference) id(from object.Object) string {
	return objectID(ref.Kind, cmp.Or(ref.Namespace, from.GetNamespace()), ref.Name)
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
	u := d.unit
	u.deployed.Tool = scenario.Flux
	for _, ref := range c.DependsOn {
		ref.Kind = d.GetKind()
		u.dependsOn = append(u.dependsOn, ref.id(d.Object))
	}
	if c.KubeConfig != nil {
		u.cluster = cmp.Or(c.KubeConfig.SecretRef.Name, c.KubeConfig.ConfigMapRef.Name)
	}
	if c.Suspend {
		u.notes = append(u.notes, u.id+" is suspended, and is rehearsed as if it were resumed")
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
	}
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
	Substitute     map[string]string
	SubstituteFrom []reference
}

func inputsOf(o object.Object) (ids []string) {
	if o.GetKind() != "Kustomization" {
		return nil
	}
	var spec kustomizationSpec
	_ = decodeSpec(o, &spec) // following it reports the fault
	for _, ref := range cmp.Or(spec.PostBuild, &postBuild{}).SubstituteFrom {
		ids = append(ids, ref.id(o))
	}
	if spec.SourceRef.Name != fluxSystem && spec.SourceRef.Kind != "ExternalArtifact" {
		ids = append(ids, spec.SourceRef.id(o))
	}
	return ids
}

func (r *reader) hasInputs(d declaration) bool {
	return !slices.ContainsFunc(d.inputs, func(id string) bool { return r.objects[id].Unstructured == nil })
}

func (r *reader) kustomization(ctx context.Context, d declaration) error {
	var spec kustomizationSpec
	if err := d.spec(&spec); err != nil {
		return err
	}
	u := d.unit
	spec.applyTo(d)
	u.namespace, u.deployed.Prune, u.deployed.Force = spec.TargetNamespace, spec.Prune, spec.Force
	u.cascades = spec.DeletionPolicy != "Orphan" && (spec.Prune || spec.DeletionPolicy != "" && spec.DeletionPolicy != "MirrorPrune")
	dir, err := r.fluxPath(ctx, u, d.Object, spec.SourceRef, spec.Path)
	if err != nil {
		return err
	}
	objects, err := r.buildKustomization(ctx, u, dir, spec)
	if err == nil && spec.PostBuild != nil {
		objects, err = substitute(ctx, objects, r.variables(d, *spec.PostBuild, objects))
	}
	if err != nil {
		u.files = r.watch(dir)
		return err
	}
	var applied []object.Object
	for _, o := range objects {
		if source.FluxSetting(o, "ssa") != "ignore" {
			o = o.Copy()
			o.SetLabels(merged(o.GetLabels(), spec.CommonMetadata.Labels))
			o.SetAnnotations(merged(o.GetAnnotations(), spec.CommonMetadata.Annotations))
			applied = append(applied, o)
		}
	}
	r.sortOut(u, applied)
	return nil
}

func (r *reader) buildKustomization(ctx context.Context, u *unit, dir string, spec kustomizationSpec) ([]object.Object, error) {
	if !input.IsFolder(dir) {
		return nil, fmt.Errorf("its path %s is not a folder of the repository", spec.Path)
	}
	r.folders = append(r.folders, dir)
	e := &edit{
		Namespace: spec.TargetNamespace, NamePrefix: spec.NamePrefix, NameSuffix: spec.NameSuffix,
		Patches: spec.all(), Images: spec.Images,
		Components: slices.DeleteFunc(spec.Components, func(component string) bool {
			return spec.IgnoreMissingComponents && !exists(filepath.Join(dir, component))
		}),
	}
	if file := source.KustomizationIn(dir); file != "" {
		result := r.kustomize(ctx, file, e)
		r.claim(u, result.files...)
		return result.objects, result.err
	}
	var objects []object.Object
	var faults []error
	for _, p := range r.scan(ctx, u.id, dir) {
		if p.isOtherData {
			r.passed = append(r.passed, passedEntry{Entry: input.Entry{Path: p.path}, owner: u.id, isOtherData: true})
		}
		r.claim(u, p.files...)
		objects, faults = append(objects, p.objects...), append(faults, p.err)
	}
	r.nameReplaced(u, objects)
	if err := cmp.Or(faults...); err != nil || e.isEmpty() || objects == nil {
		return objects, err
	}
	build := r.newBuild(e)
	objects, err := build.Objects(ctx, dir, objects)
	r.claim(u, build.Files...)
	return objects, err
}

// variables are those of a Kustomization's postBuild.
type variables struct {
	// given are the scenario's, which win over values.
	given  source.Inputs
	values map[string]string
	// incomplete: a ConfigMap or a Secret with more of them is missing.
	incomplete bool
}

func (r *reader) variables(d declaration, spec postBuild, own []object.Object) variables {
	v := variables{values: map[string]string{}}
	for _, ref := range spec.SubstituteFrom {
		id := ref.id(d.Object)
		o, found := r.objects[id]
		if i := slices.IndexFunc(own, func(o object.Object) bool { return idOf(o) == id }); !found && i >= 0 {
			o, found = own[i], true
		} else if !found {
			r.lacked = append(r.lacked, id)
		}
		switch {
		case found:
			v.values = merged(v.values, r.dataOf(o))
		case !ref.Optional:
			v.incomplete = true
			r.missing(d, id, "variables", "its variables are given the value "+standIn+"; give them with --set, or under vars in a scenario")
		}
	}
	v.values = merged(v.values, spec.Substitute)
	v.given = r.inputs
	return v
}

// missing records a ConfigMap or a Secret that was made some other way.
func (r *reader) missing(d declaration, id, use, advice string) {
	r.cannotRead(d.unit, d.Object, fmt.Sprintf("%s takes %s from %s, which is not in the repository", d.unit.id, use, id), advice, "")
	last := &r.unread[len(r.unread)-1]
	last.id, last.Name = id, filepath.Base(id)
}

// dataOf gives the values of a ConfigMap or a Secret.
func (r *reader) dataOf(o object.Object) map[string]string {
	if o.GetKind() != "Secret" {
		data, _, _ := unstructured.NestedStringMap(o.Object, "data")
		return data
	}
	data := map[string]string{}
	for key, value := range object.SecretData(o) {
		data[key] = string(value)
		if data[key] != standIn {
			r.secrets = append(r.secrets, value)
		}
	}
	return data
}

var withoutDefault = regexp.MustCompile(`\$\{(\w+)\}`)

// substitute expands the variables in each object's YAML. As in Flux, one with no value is empty.
func substitute(ctx context.Context, objects []object.Object, v variables) (expanded []object.Object, err error) {
	if len(v.values)+len(v.given.Vars)+len(v.given.Files) == 0 && !v.incomplete {
		return objects, nil
	}
	for _, o := range objects {
		if source.FluxSetting(o, "substitute") != "disabled" && !isEncrypted(o) {
			if o, err = v.expand(ctx, o); err != nil {
				return nil, fmt.Errorf("substituting variables in %s (%s): %w", idOf(o), o.From.Where(), err)
			}
		}
		expanded = append(expanded, o)
	}
	return expanded, nil
}

func (v variables) expand(ctx context.Context, o object.Object) (object.Object, error) {
	text, err := yaml.Marshal(o.Object)
	if err != nil {
		return o, err
	}
	required := map[string]string{}
	for _, match := range withoutDefault.FindAllSubmatch(text, -1) {
		if v.incomplete {
			required[string(match[1])] = standIn
		}
	}
	substitution := source.Substitution{Value: func(name string) (string, error) {
		value, isSet, err := v.given.Text(ctx, name, o.From)
		if !isSet {
			value = v.values[name]
		}
		return strings.ReplaceAll(cmp.Or(value, required[name]), "\n", ""), err
	}}
	result, err := substitution.Expand(string(text))
	if err != nil {
		return o, err
	}
	parsed, err := source.Parse("", []byte(result))
	if err != nil || len(parsed) != 1 {
		return o, errors.New("the result is not a Kubernetes object") // the parser's words could quote a Secret
	}
	parsed[0].From = o.From
	return parsed[0], nil
}
