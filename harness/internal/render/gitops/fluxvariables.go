package gitops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// variables are those of a Kustomization's postBuild.
type variables struct {
	// given are the scenario's, which win over values.
	given  source.Inputs
	values map[string]string
	// incomplete is true if a ConfigMap or a Secret with more of them is missing.
	incomplete bool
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

// substitute expands the variables in each object's YAML. As in Flux, one with no value is empty.
func substitute(ctx context.Context, objects []object.Object, v variables) (expanded []object.Object, err error) {
	if len(v.values)+len(v.given.Vars)+len(v.given.Files) == 0 && !v.incomplete {
		return objects, nil
	}
	for _, o := range objects {
		if fluxSetting(o, "substitute") != "disabled" && !isEncrypted(o) {
			if o, err = v.expand(ctx, o); err != nil {
				return nil, fmt.Errorf("substituting variables in %s (%s): %w", o.String(), o.From.Where(), err)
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
	if !bytes.Contains(text, []byte("$")) {
		return o, nil
	}
	required := map[string]string{}
	for _, match := range withoutDefault.FindAllSubmatch(text, -1) {
		if v.incomplete {
			required[string(match[1])] = standInFor(string(match[1]))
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
