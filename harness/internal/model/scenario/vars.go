package scenario

import (
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

var (
	reference    = regexp.MustCompile(`\$\$\{|\$\{([^}]*)(\}?)`)
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]*$`)
	shellSyntax  = regexp.MustCompile("[;&|<>()$`\\\\\"'\n]")
)

// Limits on the variables of one file. docs/inputs.md states them.
const (
	// maxExpandedValue is for one value, which could be as long if it were written out.
	maxExpandedValue = maxFileBytes
	// maxExpanded is for all that variables add. The cells of a matrix share it equally.
	maxExpanded = 64 << 20
	// maxProblems ends the search, since each hint reads every name.
	maxProblems = 100
)

// expansion is the state of one scenario's variables.
type expansion struct {
	values map[string]string
	// room is how much text they may still add.
	room    int
	stopped bool
}

// expandVars replaces ${name} in every value but those of vars itself, where set wins.
func (d *decoder) expandVars(root *yaml.Node, set map[string]string) {
	vars := &expansion{values: map[string]string{}, room: maxExpanded / mostCells(root)}
	d.vars = lookup(root, "vars")
	for key, value := range entries(d.vars) {
		if !variableName.MatchString(key.Value) {
			d.problem(key, "%q cannot name a variable; use letters, digits, _ and -", key.Value)
		}
		if given, ok := set[key.Value]; ok {
			*value = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: given, Line: value.Line}
		} else if isNull(value) {
			d.problem(key, "variable %q has no value; give it one, or use --set %s=VALUE", key.Value, key.Value)
		} else {
			// A default may be built from the variables above it.
			d.expand(value, vars)
		}
		if value.Kind == yaml.ScalarNode { // a list or a map is for templates alone
			vars.values[key.Value] = value.Value
		}
	}
	for _, step := range items(lookup(root, "steps")) {
		d.refuseShellSyntax(lookup(step, "run"), set)
	}
	for key, value := range entries(root) {
		if key.Value != "vars" && key.Value != "matrix" {
			d.expand(value, vars)
		}
	}
	if vars.stopped { // the scenario is refused, and to decode all that text would take seconds
		for _, value := range entries(d.vars) {
			value.Value = value.Value[:min(len(value.Value), 1000)]
		}
	}
}

// refuseShellSyntax keeps a value from the command line, often a CI input, from becoming code.
func (d *decoder) refuseShellSyntax(line *yaml.Node, set map[string]string) {
	if line == nil {
		return
	}
	for _, m := range reference.FindAllStringSubmatch(line.Value, -1) {
		if shellSyntax.MatchString(set[m[1]]) {
			d.problem(line, "the value of --set %s would be read as shell syntax here; write run as a list", m[1])
		}
	}
}

func (d *decoder) expand(n *yaml.Node, vars *expansion) {
	for i, child := range n.Content {
		if n.Kind != yaml.MappingNode || i%2 == 1 {
			d.expand(child, vars)
		}
	}
	if n.Kind != yaml.ScalarNode || !reference.MatchString(n.Value) {
		return
	}
	added := 0
	n.Value = reference.ReplaceAllStringFunc(n.Value, func(text string) string {
		if text == "$${" {
			return "${"
		}
		m := reference.FindStringSubmatch(text)
		value, declared := vars.values[m[1]]
		switch {
		case vars.stopped || len(d.problems) >= maxProblems:
		case m[2] == "":
			d.problem(n, "${ has no closing }; write $${ for the characters themselves")
		case !declared && lookup(d.vars, m[1]) != nil && lookup(d.vars, m[1]).Kind != yaml.ScalarNode:
			d.problem(n, "variable %q is a list or a map, which only a template can use", m[1])
		case !declared:
			hint := input.Suggest(m[1], slices.Collect(maps.Keys(vars.values)))
			if hint == "" {
				hint = "; write $${ for the characters themselves"
			}
			d.problem(n, "variable %q is not in vars%s", m[1], hint)
		case added+len(value) > maxExpandedValue:
			d.problem(n, "with its variables, this value is past the limit of %d MiB", maxExpandedValue>>20)
			vars.stopped = true
		case len(value) > vars.room:
			d.problem(n, "variables are past the limit of %d MiB of text in all, which the cells of a matrix share", maxExpanded>>20)
			vars.stopped = true
		default:
			added, vars.room = added+len(value), vars.room-len(value)
			return value
		}
		d.broken[n] = true
		return text
	})
	// Unquoted, the result is a number or a boolean if it looks like one.
	if n.Style == 0 && n.Value != "" {
		n.Tag = ""
	}
}
