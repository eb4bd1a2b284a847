package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"hash/adler32"
	"maps"
	"reflect"
	"slices"
	"strings"
	"text/template"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

type resourceSetSpec struct {
	resourceTemplates
	Steps      []resourceTemplates
	Inputs     []map[string]any
	InputsFrom []struct {
		reference
		Selector *metav1.LabelSelector
	}
	InputStrategy struct {
		Name                  string
		IncludeEmptyProviders bool
	}
	CommonMetadata struct{ Labels, Annotations map[string]string }
	DependsOn      []reference
}

type resourceTemplates struct {
	Resources         []map[string]any
	ResourcesTemplate string
}

var resourceSetFields = fieldRules{
	versions:     []string{"v1"},
	read:         reflect.TypeFor[resourceSetSpec](),
	harmless:     []string{"wait", "dependsOn.ready", "dependsOn.readyExpr", "steps.name", "steps.timeout"},
	notSimulated: []string{"serviceAccountName"},
}

type inputProviderSpec struct {
	Type          string
	DefaultValues map[string]any
}

var inputProviderFields = fieldRules{
	versions: []string{"v1"},
	read:     reflect.TypeFor[inputProviderSpec](),
	notSimulated: []string{
		"url", "filter", "skip", "schedule", "selectors", "insecure", "secretRef", "certSecretRef", "serviceAccountName",
	},
}

const inputProviderKind = "ResourceSetInputProvider"

// operatorSetting gives one of the Flux Operator's annotations.
func operatorSetting(o object.Object, name string) string {
	return strings.ToLower(o.Annotation("fluxcd.controlplane.io/" + name))
}

// resourceSet gives a ResourceSet the objects that the Flux Operator would make from it.
func (r *reader) resourceSet(ctx context.Context, d declaration) {
	var spec resourceSetSpec
	err := decodeSpec(d.Object, &spec)
	var objects []object.Object
	if err == nil {
		objects, err = r.resourcesOf(ctx, d, spec)
	}
	if err != nil {
		r.notExpanded(d, err)
		return
	}
	rel, steps := d.release, map[object.Ref]int{}
	rel.namespace, rel.cascades = d.GetNamespace(), true
	for _, ref := range spec.DependsOn {
		if slices.Contains([]string{"ResourceSet", "Kustomization", "HelmRelease"}, ref.Kind) {
			rel.dependsOn = append(rel.dependsOn, ref.from(d.Object).String())
		}
	}
	for i, o := range objects {
		steps[o.Ref()], objects[i].Wave = o.Wave, 0
	}
	applyAsFlux(rel, true, false)
	asFlux := rel.deployed.Handle
	rel.deployed.Handle = func(o object.Object) source.Handling {
		h, prunes := asFlux(o), operatorSetting(o, "prune") != "disabled"
		h.Prune, h.DeleteWithRelease, h.Force = prunes, prunes, operatorSetting(o, "force") == "enabled"
		h.Wave = steps[o.Ref()]
		return h
	}
	r.assignObjects(rel, objects)
	for _, o := range objects {
		if child := r.byID[o.String()]; child != nil && child.parent == rel {
			child.kept = operatorSetting(o, "prune") == "disabled"
		}
	}
}

// resourcesOf fills each template with each input. An object's Wave is its step, and the first of one name is kept.
func (r *reader) resourcesOf(ctx context.Context, d declaration, spec resourceSetSpec) (objects []object.Object, err error) {
	inputs, err := r.resourceSetInputs(d, spec)
	if err != nil {
		return nil, err
	}
	seen := map[object.Key]bool{}
	for step, templates := range append([]resourceTemplates{spec.resourceTemplates}, spec.Steps...) {
		filled, err := templates.fill(ctx, inputs)
		if err != nil {
			return nil, err
		}
		for _, o := range filled {
			if seen[o.Key()] || operatorSetting(o, "reconcile") == "disabled" {
				continue
			}
			seen[o.Key()], o.From, o.Wave = true, d.From, step
			if common := spec.CommonMetadata; len(common.Labels)+len(common.Annotations) > 0 {
				o.SetLabels(merged(o.GetLabels(), common.Labels))
				o.SetAnnotations(merged(o.GetAnnotations(), common.Annotations))
			}
			r.copyData(d, o)
			objects = append(objects, o)
		}
	}
	return objects, nil
}

func (t resourceTemplates) fill(ctx context.Context, inputs []parameters) (objects []object.Object, err error) {
	var texts []string
	for _, resource := range t.Resources {
		text, _ := yaml.Marshal(resource) // it came from JSON
		texts = append(texts, string(text))
	}
	for _, text := range append(texts, t.ResourcesTemplate) {
		for _, input := range inputs {
			empty := template.New("").Delims("<<", ">>").Option("missingkey=error").Funcs(templateFunctions())
			filled, err := execute(ctx, empty.Funcs(template.FuncMap{
				"inputs":  func() parameters { return input },
				"slugify": func(text string) string { return slugify(text, longestLabel, true) },
			}), text, nil)
			if err != nil {
				return nil, err
			}
			more, err := source.Parse("what it generates", []byte(filled))
			if err != nil {
				return nil, err
			}
			objects = append(objects, more...)
		}
	}
	return objects, nil
}

const longestLabel = 63

// copyData serves the annotation that fills a ConfigMap or a Secret from another.
func (r *reader) copyData(d declaration, o object.Object) {
	namespace, name, isCopy := strings.Cut(o.Annotation("fluxcd.controlplane.io/copyFrom"), "/")
	if !isCopy {
		return
	}
	ref := object.Ref{Kind: o.GetKind(), Namespace: namespace, Name: name}
	original := r.lookUp(d.release, ref)
	if original.Unstructured == nil || r.encrypted[ref] {
		d.release.unreadInputs = append(d.release.unreadInputs, ref.String())
		r.encrypted[o.Ref()] = true
	}
	if original.Unstructured == nil {
		r.missing(d, ref, "data", "its copies are empty; give it under overlay in the scenario that init --base writes")
		return
	}
	for field, value := range original.Copy().Object {
		if slices.Contains([]string{"data", "stringData", "binaryData"}, field) || field == "type" && o.Field(field) == nil {
			o.Object[field] = value
		}
	}
}

// provided holds the inputs that one object gives.
type provided struct {
	by     object.Object
	inputs []map[string]any
}

func (r *reader) resourceSetInputs(d declaration, spec resourceSetSpec) ([]parameters, error) {
	if len(spec.Inputs)+len(spec.InputsFrom) == 0 { // its resources are made once
		return []parameters{{}}, nil
	}
	providers, err := r.providersOf(d, spec)
	if err != nil {
		return nil, err
	}
	if len(spec.Inputs) > 0 {
		providers = slices.Insert(providers, 0, provided{d.Object, spec.Inputs})
	}
	var all []parameters
	switch strategy := cmp.Or(spec.InputStrategy.Name, "Flatten"); strategy {
	case "Flatten":
		for _, p := range providers {
			all = append(all, p.withBuiltIns()...)
		}
		return all, nil
	case "Permute":
		return permute(providers)
	default:
		return nil, fmt.Errorf("inputStrategy cannot be %q", strategy)
	}
}

var errOutsideInputs = elsewhereError{
	where:  "inputs that are not in the repository",
	advice: "give a " + inputProviderKind + " of the type Static in their place, under overlay in the scenario that init --base writes",
}

func (r *reader) providersOf(d declaration, spec resourceSetSpec) (providers []provided, err error) {
	for _, from := range spec.InputsFrom {
		refs := r.objectsWhere(func(o object.Object) bool {
			if o.GetKind() != inputProviderKind || o.GetNamespace() != d.GetNamespace() || from.Selector == nil {
				return o.Ref() == object.Ref{Kind: inputProviderKind, Namespace: d.GetNamespace(), Name: from.Name}
			}
			selected, fault := selects(from.Selector, o.Texts("metadata.labels"))
			err = cmp.Or(err, fault)
			return selected
		})
		if len(refs) == 0 {
			return nil, cmp.Or(err, error(errOutsideInputs))
		}
		for _, ref := range refs {
			var provider inputProviderSpec
			o := r.lookUp(d.release, ref)
			if err := decodeSpec(o, &provider); err != nil {
				return nil, fmt.Errorf("%s: %w", ref, err)
			} else if provider.Type != "Static" {
				outside := errOutsideInputs
				outside.source = significantFields(o)
				return nil, outside
			}
			if !slices.ContainsFunc(providers, func(p provided) bool { return p.by.Ref() == ref }) {
				providers = append(providers, provided{o, []map[string]any{provider.DefaultValues}})
			}
		}
	}
	return providers, nil
}

// withBuiltIns adds the fields that the operator gives each input. The real id depends on the cluster, so this is a
// stand-in of the same shape.
func (p provided) withBuiltIns() (all []parameters) {
	for i, written := range p.inputs {
		input := parameters{"id": inputID(p.by.String(), i)}
		maps.Copy(input, written)
		input["provider"] = map[string]any{
			"apiVersion": p.by.GetAPIVersion(), "kind": p.by.GetKind(), "name": p.by.GetName(), "namespace": p.by.GetNamespace(),
		}
		all = append(all, input)
	}
	return all
}

func inputID(of ...any) string { return fmt.Sprint(adler32.Checksum([]byte(digest(of)))) }

// permute gives each combination of one input from each provider, under the providers' names.
func permute(providers []provided) ([]parameters, error) {
	all := []parameters{{}}
	for _, p := range providers {
		if len(all)*len(p.inputs) > mostRepeats {
			return nil, errors.New("its inputs have more combinations than the operator allows")
		}
		var longer []parameters
		for _, start := range all {
			for _, input := range p.withBuiltIns() {
				next := maps.Clone(start)
				next[strings.ReplaceAll(slugify(p.by.GetName(), 0, false), "-", "_")] = input
				next["id"] = inputID(start["id"], input["id"])
				longer = append(longer, next)
			}
		}
		all = longer
	}
	return all, nil
}
