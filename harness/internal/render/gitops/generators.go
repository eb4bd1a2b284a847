package gitops

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// generator is one entry of an ApplicationSet's generators. All but its selector are alternatives.
type generator struct {
	List          *listGenerator
	Git           *gitGenerator
	Clusters      *clusterGenerator
	Matrix, Merge *nestedGenerator
	Selector      *metav1.LabelSelector
}

type ownTemplate struct{ Template map[string]any }

type ownValues struct {
	Values map[string]string
	// outer holds the parameters of the first generator, for the second of a matrix.
	outer parameters
}

type listGenerator struct {
	ownTemplate
	Elements     []map[string]any
	ElementsYaml string
}

type nestedGenerator struct {
	ownTemplate
	Generators []generator
	MergeKeys  []string
}

// parameters fill a template. For Go templates they are nested. For the older form they are flat, with dotted names.
type parameters = map[string]any

// template wins over the set's own.
func (g generator) template() map[string]any {
	switch {
	case g.List != nil:
		return g.List.Template
	case g.Git != nil:
		return g.Git.Template
	case g.Clusters != nil:
		return g.Clusters.Template
	}
	return cmp.Or(g.Matrix, g.Merge, &nestedGenerator{}).Template
}

var (
	errOtherGenerator = elsewhereError{
		where:  "a generator other than list, git, clusters, matrix and merge",
		advice: "write its Applications to a file with argocd appset generate, and rehearse that",
	}
	errTooMany = fmt.Errorf("it is past the limit of %d releases", mostReleases)
)

func (e *expansion) generate(ctx context.Context, g generator) (all []parameters, err error) {
	switch {
	case g.List != nil:
		all, err = e.list(*g.List)
	case g.Git != nil:
		all, err = e.git(ctx, *g.Git)
	case g.Clusters != nil:
		all, err = e.clusters(ctx, *g.Clusters)
	case g.Matrix != nil:
		all, err = e.matrix(ctx, g.Matrix.Generators)
	case g.Merge != nil:
		all, err = e.merge(ctx, *g.Merge)
	default:
		err = errOtherGenerator
	}
	if len(all) > mostReleases {
		return nil, errTooMany
	}
	all = filter(all, func(p parameters) bool {
		texts := map[string]string{}
		flatten("", p, func(name, text string) { texts[name] = text })
		selected, fault := selects(g.Selector, texts)
		err = cmp.Or(err, fault)
		return selected
	})
	return all, err
}

// selects differs from Kubernetes' own selectors in that any text is a valid key or value, as Argo CD has it.
func selects(selector *metav1.LabelSelector, texts map[string]string) (bool, error) {
	if selector == nil {
		return true, nil
	}
	selected := true
	for key, wanted := range selector.MatchLabels {
		text, exists := texts[key]
		selected = selected && exists && text == wanted
	}
	for _, expression := range selector.MatchExpressions {
		text, exists := texts[expression.Key]
		isIn := exists && slices.Contains(expression.Values, text)
		holds, isKnown := map[metav1.LabelSelectorOperator]bool{
			metav1.LabelSelectorOpIn: isIn, metav1.LabelSelectorOpNotIn: !isIn,
			metav1.LabelSelectorOpExists: exists, metav1.LabelSelectorOpDoesNotExist: !exists,
		}[expression.Operator]
		if !isKnown {
			return false, fmt.Errorf("a selector's operator cannot be %q", expression.Operator)
		}
		selected = selected && holds
	}
	return selected, nil
}

// flatten visits each value in nested data, with its dotted name.
func flatten(name string, value any, visit func(name, text string)) {
	inner := func(key string, value any) {
		if name != "" {
			key = name + "." + key
		}
		flatten(key, value, visit)
	}
	switch value := value.(type) {
	case map[string]any:
		for key, item := range value {
			inner(key, item)
		}
	case []any:
		for i, item := range value {
			inner(strconv.Itoa(i), item)
		}
	default:
		visit(name, fmt.Sprint(value))
	}
}

// inForm gives nested data as the parameters of the set's form of template.
func (e *expansion) inForm(nested map[string]any) parameters {
	if e.spec.GoTemplate {
		return source.MergeValues(nil, nested)
	}
	flat := parameters{}
	flatten("", nested, func(name, text string) { flat[name] = text })
	return flat
}

// withValues adds a generator's values, which may be templates of its other parameters.
func (e *expansion) withValues(ctx context.Context, p parameters, v ownValues) (parameters, error) {
	filled, known := map[string]any{}, source.MergeValues(p, v.outer)
	for name, text := range v.Values {
		var err error
		if filled[name], err = e.fillText(ctx, text, known); err != nil {
			return nil, err
		}
	}
	if len(filled) > 0 {
		maps.Copy(p, e.inForm(map[string]any{"values": filled}))
	}
	return p, nil
}

func (e *expansion) list(g listGenerator) (all []parameters, err error) {
	var more []map[string]any
	if err := yaml.Unmarshal([]byte(g.ElementsYaml), &more); err != nil {
		return nil, errors.New("elementsYaml is not a list of maps")
	}
	for _, element := range slices.Concat(g.Elements, more) {
		all = append(all, e.inForm(element))
	}
	return all, nil
}

// matrix lets its second generator use the parameters of its first.
func (e *expansion) matrix(ctx context.Context, pair []generator) (all []parameters, err error) {
	if len(pair) != 2 {
		return nil, fmt.Errorf("a matrix takes two generators, not %d", len(pair))
	}
	firsts, err := e.generate(ctx, pair[0])
	if err != nil {
		return nil, err
	}
	for _, first := range firsts {
		g, err := e.filledGenerator(ctx, pair[1], first)
		if err != nil {
			return nil, err
		}
		seconds, err := e.generate(ctx, g)
		if err != nil {
			return nil, err
		} else if len(all)+len(seconds) > mostReleases {
			return nil, errTooMany
		}
		for _, second := range seconds {
			for _, name := range slices.Sorted(maps.Keys(second)) {
				if value, isInBoth := first[name]; isInBoth && !e.spec.GoTemplate && value != second[name] {
					return nil, fmt.Errorf("both generators of a matrix give %s, which Argo CD refuses", name)
				}
			}
			all = append(all, source.MergeValues(second, first))
		}
	}
	return all, nil
}

// filledGenerator leaves a generator's values for later, since they may use its own parameters too.
func (e *expansion) filledGenerator(ctx context.Context, g generator, p parameters) (filled generator, err error) {
	written := g
	if g.Git != nil {
		g.Git = new(*g.Git)
		g.Git.Values = nil
	} else if g.Clusters != nil {
		g.Clusters = new(*g.Clusters)
		g.Clusters.Values = nil
	}
	text, err := e.fillIn(ctx, g, p)
	if err = cmp.Or(err, json.Unmarshal(text, &filled)); err != nil {
		return filled, err
	}
	if g.Git != nil {
		filled.Git.Values, filled.Git.outer = written.Git.Values, p
	} else if g.Clusters != nil {
		filled.Clusters.Values, filled.Clusters.outer = written.Clusters.Values, p
	}
	return filled, nil
}

// merge lays the parameters of its later generators over those of its first that have the same merge keys.
func (e *expansion) merge(ctx context.Context, g nestedGenerator) (all []parameters, err error) {
	if len(g.Generators) < 2 || len(g.MergeKeys) == 0 {
		return nil, errors.New("a merge needs mergeKeys, and two generators or more")
	}
	position := map[string]int{}
	for i, inner := range g.Generators {
		generated, err := e.generate(ctx, inner)
		if err != nil {
			return nil, err
		}
		seen := map[string]bool{}
		for _, p := range generated {
			var values []any
			for _, name := range g.MergeKeys {
				values = append(values, p[name])
			}
			key := digest(values)
			switch at, isInFirst := position[key]; {
			case seen[key]:
				return nil, errors.New("a generator of a merge gives the same mergeKeys twice, which Argo CD refuses")
			case i == 0:
				position[key], all = len(all), append(all, p)
			case isInFirst:
				all[at] = source.MergeValues(all[at], p)
			}
			seen[key] = true
		}
	}
	return all, nil
}
