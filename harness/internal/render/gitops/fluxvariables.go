package gitops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/fit"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// variables are those of a Kustomization's postBuild.
type variables struct {
	// given are the scenario's, which win over values.
	given  source.Inputs
	values map[string]string
	// incomplete is true if a ConfigMap or a Secret with more of them is missing.
	incomplete bool
	// mayHaveMore is true if the cluster may hold variables that the repository does not show.
	mayHaveMore bool
}

func (r *reader) variables(d declaration, spec postBuild, own []object.Object) variables {
	v := variables{values: map[string]string{}}
	for _, ref := range spec.SubstituteFrom {
		named := ref.from(d.Object)
		o := r.lookUp(d.release, named)
		if i := slices.IndexFunc(own, func(o object.Object) bool { return o.Ref() == named }); o.Unstructured == nil && i >= 0 {
			o = own[i]
		}
		data := r.dataOf(o)
		v.values = merged(v.values, data)
		if o.Unstructured == nil || r.encrypted[named] && len(data) == 0 {
			d.release.unreadInputs = append(d.release.unreadInputs, named.String())
		}
		v.mayHaveMore = v.mayHaveMore || o.Unstructured == nil || r.mayHaveMoreKeys(named)
		if o.Unstructured == nil && !ref.Optional {
			v.incomplete = true
			r.missing(d, named, "variables", "its variables are given a stand-in; give them with --set, or under vars in a scenario")
		}
	}
	v.values = merged(v.values, spec.Substitute)
	v.given = r.inputs
	return v
}

// missing records a ConfigMap or a Secret that was made some other way.
func (r *reader) missing(d declaration, ref object.Ref, use, advice string) {
	what := fmt.Sprintf("%s takes %s from %s, which is not in the repository", d.release.id, use, ref)
	r.cannotRead(d.Object, unread{id: ref.String(), owner: d.release, Unread: Unread{Name: ref.Name, What: what, Advice: advice}})
}

// dataOf gives the values of a ConfigMap or a Secret. The object may have no content.
func (r *reader) dataOf(o object.Object) map[string]string {
	if o.Unstructured == nil {
		return nil
	} else if o.GetKind() != "Secret" {
		return o.Texts("data")
	}
	data := map[string]string{}
	for key, value := range object.SecretData(o) {
		data[key] = string(value)
	}
	return data
}

var withoutDefault = regexp.MustCompile(`\$\{(\w+)\}`)

// substitute expands the variables in each object's YAML.
func (r *reader) substitute(
	ctx context.Context, d declaration, spec postBuild, objects []object.Object,
) (expanded []object.Object, err error) {
	v := r.variables(d, spec, objects)
	if len(v.values)+len(v.given.Vars)+len(v.given.Files) == 0 && !v.incomplete && spec.SubstituteStrategy != "Always" {
		return objects, nil
	}
	for _, o := range objects {
		var unset []string
		if fluxSetting(o, "substitute") != "disabled" && !isEncrypted(o) {
			if o, unset, err = v.expand(ctx, o); err != nil {
				return nil, fmt.Errorf("substituting variables in %s (%s): %w", o.String(), o.From.Where(), err)
			}
		}
		for _, name := range unset {
			if !v.mayHaveMore {
				r.objections = append(r.objections, undefinedVariable(d, name, o))
			}
		}
		expanded = append(expanded, o)
	}
	return expanded, nil
}

func undefinedVariable(d declaration, name string, in object.Object) Objection {
	return Objection{
		Object: d.Key(), Cause: finding.UndefinedVariable, ID: d.String() + " " + name, owner: d.release,
		What:   "uses a variable that nothing sets, so Flux applies none of its objects",
		Detail: fmt.Sprintf("${%s} in %s", name, in),
		Advice: "set it, give it a default, or write $$ for a plain dollar sign. If your Flux is not strict, use --no-strict-variables",
	}
}

// isLenient reports whether Flux takes an undefined variable for an empty one, as it did before 2.9.
func (t *tree) isLenient() bool {
	turnsItOff := func(o object.Object) bool {
		return strings.Contains(fmt.Sprint(o.Object["spec"]), "StrictPostBuildSubstitutions=false")
	}
	return t.StrictVariables != nil && !*t.StrictVariables ||
		t.byID[fluxID] != nil && slices.ContainsFunc(t.byID[fluxID].objects, turnsItOff) ||
		slices.ContainsFunc(slices.Collect(maps.Values(t.settings)), func(o object.Object) bool {
			return o.GetKind() == "FluxInstance" && turnsItOff(o)
		})
}

// expand also gives the variables that the object needs, and that are not set. Each expands to nothing.
func (v variables) expand(ctx context.Context, o object.Object) (_ object.Object, unset []string, err error) {
	text, err := yaml.Marshal(o.Object)
	if err != nil || !bytes.Contains(text, []byte("$")) {
		return o, nil, err
	}
	required := map[string]string{}
	for _, match := range withoutDefault.FindAllSubmatch(text, -1) {
		if v.incomplete {
			required[string(match[1])] = fit.Value(string(match[1]))
		}
	}
	isMissing := map[string]bool{}
	substitution := source.Substitution{Required: map[string]bool{}, Value: func(name string) (string, error) {
		value, isSet, err := v.given.Text(ctx, name, o.From)
		if !isSet {
			value, isSet = v.values[name]
		}
		isMissing[name] = !isSet
		return strings.ReplaceAll(cmp.Or(value, required[name]), "\n", ""), err
	}}
	result, err := substitution.Expand(string(text))
	if err != nil {
		return o, nil, err
	}
	parsed, err := source.Parse("", []byte(result))
	if err != nil || len(parsed) != 1 {
		return o, nil, errors.New("the result is not a Kubernetes object") // the parser's words could quote a Secret
	}
	parsed[0].From = o.From
	return parsed[0], filter(sortedKeys(substitution.Required), func(name string) bool { return isMissing[name] }), nil
}
