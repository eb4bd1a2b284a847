package jinja

import (
	"cmp"
	"context"
	"maps"
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// Variables are what a template can use. A value may be a template too, which is rendered only if it is used.
type Variables struct {
	Files Definitions
	// Values win over Files.
	Values scenario.Values
}

// Suggest says what to do about a variable that is not among these.
func (v Variables) Suggest(name string) string {
	names := slices.AppendSeq(slices.Collect(maps.Keys(v.Values)), maps.Keys(v.Files))
	return cmp.Or(input.Suggest(name, names), "; give it a value under vars or in varsFiles")
}

// Data renders one variable for use at a line, and gives it as plain slices, maps and scalars. One that is not there is nil.
func (v Variables) Data(ctx context.Context, name string, at input.Pos) (any, error) {
	_, inFiles := v.Files[name]
	if _, given := v.Values[name]; !given && !inFiles {
		return nil, nil
	}
	r := newRenderer(at, v)
	return run(ctx, r, func() any { return r.toGo(r.variable(name)) })
}

func (r *renderer) variable(name string) value {
	if v, ok := r.resolved[name]; ok {
		return v
	}
	if given, ok := r.vars.Values[name]; ok {
		return r.resolve(variableUse{name: name}, func() value { return r.fromScenario(given) })
	}
	if d, ok := r.vars.Files[name]; ok {
		expand := r.expand
		if d.keepsPlain {
			expand = r.expandUnlessPlain
		}
		return r.resolve(variableUse{name, d.at}, func() value { return r.fromYAML(d.node, expand) })
	}
	if v := global(name); v != nil {
		return v
	}
	return r.undefinedVariable(name)
}

// resolve renders a variable. As in Ansible, one that needs an undefined variable is undefined itself.
func (r *renderer) resolve(use variableUse, render func() value) (result value) {
	if slices.Contains(r.through, use) {
		r.fail("variable %q refers to itself", use.name)
	}
	at, through, depth, operations := r.at.Load(), r.through, r.depth, r.operations
	defer func() {
		fault := recover()
		if missing, ok := fault.(*undefined); ok {
			result = missing
		} else if fault != nil {
			panic(fault)
		}
		r.at.Store(at)
		r.through, r.depth, r.operations = through, depth, operations
	}()
	r.through = append(r.through, use)
	r.resolved[use.name] = render()
	return r.resolved[use.name]
}

// goAction matches what only Go's templates write, as in a Prometheus alert: {{ $labels.pod }}, {{ .Name }}, {{ end }}.
var goAction = regexp.MustCompile(`\{\{-?(?:(?:[^{}]*[\s(])?[$.](?:[\pL\s][^{}]*)?|\s*(?:end|else)\s*-?)\}\}`)

// fromScenario renders data that was read as JSON.
func (r *renderer) fromScenario(data any) value {
	switch data := data.(type) {
	case string:
		return r.expandUnlessPlain(data)
	case float64:
		if data == math.Trunc(data) && math.Abs(data) < math.MaxInt64 { // JSON has one kind of number, and 2 must not print as 2.0
			return int(data)
		}
	case int64:
		return int(data)
	case []any:
		r.spend(len(data))
		l := listOf(data)
		for i, item := range data {
			l.items[i] = r.fromScenario(item)
		}
		return l
	case map[string]any:
		r.spend(len(data))
		d := newDict()
		d.isUnordered = true
		for _, key := range slices.Sorted(maps.Keys(data)) {
			r.refuseTemplateAsKey(key)
			d.set(key, r.fromScenario(data[key]))
		}
		return d
	}
	return data
}

// refuseTemplateAsKey keeps braces out of a cluster: Ansible does not render the keys of a map.
func (r *renderer) refuseTemplateAsKey(key string) {
	if wholeTag.MatchString(key) {
		r.fail("the key %q would not be rendered, since only values are", key)
	}
}

var quotedText = regexp.MustCompile(`"[^"]*"|'[^']*'`)

// wholeTag also takes "{{ name }", which is a slip and no password.
var wholeTag = regexp.MustCompile(`(?s)\{\{ |\{\{.*\}\}|\{%.*%\}|\{#.*#\}`)

func (r *renderer) expandUnlessPlain(text string) value {
	if r.isPlain(text) {
		return text
	}
	return r.expand(text)
}

// isPlain tells a text that cannot be Jinja: its braces are for a Go template, or are never closed, as in a password.
func (r *renderer) isPlain(text string) bool {
	r.handle(len(text))
	rest := goAction.ReplaceAllStringFunc(text, func(action string) string {
		if goAction.MatchString(quotedText.ReplaceAllString(action, `""`)) {
			return ""
		}
		return action
	})
	return !wholeTag.MatchString(rest)
}

func isTemplate(text string) bool {
	return strings.Contains(text, "{{") || strings.Contains(text, "{%") || strings.Contains(text, "{#")
}

var (
	oneVariable = regexp.MustCompile(`^\{\{\s*(\w+)\s*\}\}\n?$`)
	// The result of these filters stays text, whatever it looks like.
	endsAsText = regexp.MustCompile(`^\{\{[^\x00]*\|\s*(?:ansible\.builtin\.)?(?:string|to_(?:nice_)?(?:json|yaml))\s*(?:\([^()]*\)\s*)?\}\}\n?$`)
)

// expand renders a text in a variable. As in Ansible up to 2.18, the result is text, unless it reads as a list, a map,
// True or False, or the template is just one variable that is written as a number, a boolean or null.
func (r *renderer) expand(text string) value {
	if !isTemplate(text) {
		return text
	}
	if match := oneVariable.FindStringSubmatch(text); match != nil {
		r.descend()
		v := r.variable(match[1])
		r.ascend()
		switch v.(type) {
		case nil, bool, int, float64:
			return v
		case *undefined:
			r.defined(v)
		}
	}
	var out strings.Builder
	r.compile("", text).execute(r.newScope(), &out)
	if !endsAsText.MatchString(text) {
		if data, ok := r.asData(out.String()); ok {
			return data
		}
	}
	return keepLastNewlines(text, out.String())
}

func (r *renderer) asData(text string) (value, bool) {
	if text == "True" || text == "False" || strings.HasPrefix(text, "[") || strings.HasPrefix(text, "{") {
		data, ok := r.literal(text)
		r.spend(1) // a limit that was met in there must not pass for text that is not data
		return data, ok
	}
	return nil, false
}
