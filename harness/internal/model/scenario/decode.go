package scenario

import (
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// decoder fills structs from nodes. Unlike the YAML library's own, it goes on after a problem,
// suggests field names, keeps each scalar's text (1.30), and records lines.
type decoder struct {
	file     string
	problems input.Problems
	// broken holds scalars whose variables were already reported.
	broken map[*yaml.Node]bool
	// installed is the stack so far, by name, for upgrades to merge over.
	installed map[string]*yaml.Node
	// replaced holds each component's entries from before its upgrades, oldest first. nil is one that was not installed.
	replaced map[string][]*yaml.Node
	builtIns BuiltIns
	vars     *yaml.Node
}

func newDecoder(file string) *decoder {
	return &decoder{
		file: file, broken: map[*yaml.Node]bool{}, installed: map[string]*yaml.Node{}, replaced: map[string][]*yaml.Node{},
	}
}

func (d *decoder) pos(n *yaml.Node) input.Pos { return input.Pos{File: d.file, Line: n.Line} }

func (d *decoder) problem(n *yaml.Node, format string, args ...any) {
	d.problems.Add(d.pos(n), format, args...)
}

// decode fills the value that into points at. what names it in messages.
func (d *decoder) decode(n *yaml.Node, into any, what string) {
	if isNull(n) || d.broken[n] {
		return
	}
	v := reflect.ValueOf(into).Elem()
	switch into := into.(type) {
	case *Stack:
		if what == "upgrade" {
			d.upgrade(n, into)
		} else {
			d.stack(n, into, what)
		}
	case *Rollback:
		d.rollback(n, into)
	case *Matrix: // it has been read already
	case *Overrides:
		if *into != nil {
			d.decode(n, *into, what)
		}
	case *Values:
		d.values(n, into, what)
	case *Command:
		d.decode(n, &into.Args, what)
		if n.Kind == yaml.ScalarNode {
			*into = *ShellCommand(n.Value)
		}
	case *Text:
		into.Pos = d.pos(n)
		d.decode(n, &into.Value, what)
	case *string:
		if d.is(n, yaml.ScalarNode, what) {
			*into = n.Value
		}
	case *int:
		parse(d, n, into, what, "a whole number", strconv.Atoi)
	case *bool:
		parse(d, n, into, what, "true or false", strconv.ParseBool)
	case *time.Duration:
		parse(d, n, into, what, "a duration, such as 90s or 5m", time.ParseDuration)
		if *into < 0 {
			d.problem(n, "%s cannot be negative", what)
		}
	default:
		d.composite(n, v, what)
	}
}

// ShellCommand runs a line in the shell, which stops at the first part that fails.
func ShellCommand(line string) *Command { return &Command{Args: []string{"sh", "-ec", line}} }

func parse[T any](d *decoder, n *yaml.Node, into *T, what, want string, from func(string) (T, error)) {
	if !d.is(n, yaml.ScalarNode, what) {
		return
	}
	var err error
	if *into, err = from(n.Value); err != nil {
		d.problem(n, "%s must be %s, not %q", what, want, n.Value)
	}
}

var nodeKinds = map[yaml.Kind]string{yaml.ScalarNode: "a single value", yaml.MappingNode: "a map", yaml.SequenceNode: "a list"}

func (d *decoder) is(n *yaml.Node, kind yaml.Kind, what string) bool {
	if n.Kind != kind {
		d.problem(n, "%s must be %s, not %s", what, nodeKinds[kind], nodeKinds[n.Kind])
	}
	return n.Kind == kind
}

func (d *decoder) composite(n *yaml.Node, v reflect.Value, what string) {
	switch v.Kind() {
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		d.decode(n, v.Interface(), what)
	case reflect.Slice:
		for _, item := range items(n) {
			if isNull(item) {
				d.problem(item, "%s has an empty entry", what)
			}
			if !isNull(item) && !d.broken[item] {
				elem := reflect.New(v.Type().Elem())
				d.decode(item, elem.Interface(), "an entry of "+what)
				v.Set(reflect.Append(v, elem.Elem()))
			}
		}
	case reflect.Map:
		d.is(n, yaml.MappingNode, what)
		v.Set(reflect.MakeMap(v.Type()))
		for key, value := range entries(n) {
			elem := reflect.New(v.Type().Elem())
			d.decode(value, elem.Interface(), key.Value)
			v.SetMapIndex(reflect.ValueOf(key.Value), elem.Elem())
		}
	default:
		d.structure(n, v, what)
	}
}

func fields(t reflect.Type) []reflect.StructField {
	return slices.DeleteFunc(reflect.VisibleFields(t), func(f reflect.StructField) bool { return f.Tag.Get("yaml") == "" })
}

// choices gives the values that a field may take, or nil for any.
func choices(f reflect.StructField) (values []string) {
	switch enum := f.Tag.Get("enum"); enum {
	case "":
	case "finding.Kinds":
		for _, kind := range finding.Kinds() {
			values = append(values, string(kind))
		}
	default:
		values = strings.Split(enum, ",")
	}
	return values
}

// longhand writes out a struct that was given as the value of its shorthand field alone.
func longhand(n *yaml.Node, t reflect.Type) *yaml.Node {
	if n == nil || n.Kind != yaml.ScalarNode || isNull(n) {
		return n
	}
	for _, f := range fields(t) {
		if f.Tag.Get("shorthand") != "" {
			key := &yaml.Node{Kind: yaml.ScalarNode, Value: f.Tag.Get("yaml"), Line: n.Line}
			return &yaml.Node{Kind: yaml.MappingNode, Line: n.Line, Content: []*yaml.Node{key, n}}
		}
	}
	return n
}

func (d *decoder) structure(n *yaml.Node, v reflect.Value, what string) {
	if pos := v.FieldByName("Pos"); pos.IsValid() {
		pos.Set(reflect.ValueOf(d.pos(n)))
	}
	n = longhand(n, v.Type())
	if !d.is(n, yaml.MappingNode, what) {
		return
	}
	known := fields(v.Type())
	names := make([]string, len(known))
	for i, f := range known {
		names[i] = f.Tag.Get("yaml")
	}
	misspelt := false
	for key, value := range entries(n) {
		i := slices.Index(names, key.Value)
		if i < 0 {
			d.problem(key, "unknown field %q in %s%s", key.Value, what, input.SuggestOrList(key.Value, names))
			misspelt = true
			continue
		}
		d.decode(value, v.FieldByIndex(known[i].Index).Addr().Interface(), key.Value)
		if enum := choices(known[i]); enum != nil && !d.broken[value] && !slices.Contains(enum, value.Value) {
			d.problem(value, "%s cannot be %q%s", key.Value, value.Value, input.SuggestOrList(value.Value, enum))
		}
	}
	for i, f := range known {
		if value := lookup(n, names[i]); f.Tag.Get("required") != "" && !misspelt && (value == nil || isNull(value)) {
			d.problem(n, "%s needs %q", what, names[i])
		}
	}
}

// values reads free-form data with Helm's YAML library, so that "no" is false, as in a values file.
func (d *decoder) values(n *yaml.Node, into *Values, what string) {
	if !d.is(n, yaml.MappingNode, what) {
		return
	}
	quoteVersions(n)
	text, err := yaml.Marshal(n)
	if err == nil {
		err = kubeyaml.Unmarshal(text, into)
	}
	if err != nil {
		d.problem(n, "%s: %v", what, err)
	}
}

var losesItsZero = regexp.MustCompile(`^[1-9]\d*\.\d*0$`)

func quoteVersions(n *yaml.Node) {
	if n.Kind == yaml.ScalarNode && n.Style == 0 && losesItsZero.MatchString(n.Value) {
		n.Tag, n.Style = "!!str", yaml.DoubleQuotedStyle
	}
	// Block style, because an empty value inside { } would be written as a string.
	n.Style &^= yaml.FlowStyle
	for _, child := range n.Content {
		quoteVersions(child)
	}
}
