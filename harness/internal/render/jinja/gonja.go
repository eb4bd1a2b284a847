package jinja

import (
	"regexp"
	"strconv"
	"strings"

	"github.com/nikolalohinski/gonja/v2"
	"github.com/nikolalohinski/gonja/v2/builtins"
	"github.com/nikolalohinski/gonja/v2/builtins/methods"
	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/exec"
)

// gonjaFilters are those that need no order of keys, no undefined values and no other filter.
func gonjaFilters() map[string]filter {
	borrowed := map[string]filter{}
	for _, name := range strings.Fields(`abs batch capitalize center e escape filesizeformat forceescape pprint random slice
		striptags title tojson truncate urlencode urlize wordcount wordwrap xmlattr`) {
		apply, _ := builtins.Filters.Get(name)
		borrowed[name] = func(in value, c *call) value {
			evaluator := &exec.Evaluator{Config: config.New(), Environment: gonja.DefaultEnvironment}
			out := apply(evaluator, exec.AsValue(c.toGo(in)), c.gonjaArguments(name, in))
			if out.IsError() {
				c.fail("%s: %v", c.name, out)
			}
			return c.fromGonja(out)
		}
	}
	borrowed["to_json"] = borrowed["tojson"]
	return borrowed
}

func gonjaMethod(owner value, name string) func(*call) value {
	switch owner := owner.(type) {
	case string:
		return bind(methods.All.Str, owner, name)
	case int:
		return bind(methods.All.Int, owner, name)
	case float64:
		return bind(methods.All.Float, owner, name)
	case bool:
		return bind(methods.All.Bool, owner, name)
	}
	return nil
}

func bind[T string | int | float64 | bool](set *exec.MethodSet[T], owner T, name string) func(*call) value {
	method, ok := set.Get(name)
	if !ok {
		return nil
	}
	return func(c *call) value {
		out, err := method(owner, exec.AsValue(owner), c.gonjaArguments(name, owner))
		if err != nil {
			c.fail("%s: %v", name, err)
		}
		return c.fromGonja(exec.AsValue(out))
	}
}

var (
	fieldFormat = regexp.MustCompile(`\{[^{}]*:([^{}]*)`)
	digitRun    = regexp.MustCompile(`\d+`)
	nestedField = regexp.MustCompile(`\{[^{}]*:[^{}]*\{`)
)

// gonjaArguments first refuses a call that could make too much, since gonja cannot be stopped.
func (c *call) gonjaArguments(name string, in value) *exec.VarArgs {
	c.readsAll = true
	arguments, largestNumber, longestText := exec.NewVarArgs(), 0, 0
	convert := func(v value) *exec.Value {
		if n, ok := asNumber(v); ok {
			largestNumber = max(largestNumber, int(min(n, maxText+1)))
		}
		longestText = max(longestText, len(c.text(v)))
		return exec.AsValue(c.toGo(v))
	}
	for _, v := range c.positional {
		arguments.Args = append(arguments.Args, convert(v))
	}
	for _, key := range c.named.keys {
		arguments.KwArgs[c.text(key)] = convert(c.named.values[key])
	}
	text := c.text(in)
	switch name {
	case "batch", "slice":
		c.spend(largestNumber)
	case "center", "ljust", "rjust", "zfill":
		c.reserve(1, largestNumber)
	case "expandtabs":
		c.reserve(strings.Count(text, "\t"), largestNumber)
	case "tojson":
		c.reserve(len(text), largestNumber) // its indent
	case "wordwrap", "urlize":
		c.reserve(len(text), longestText)
	case "splitlines":
		c.spend(len(text) / 8)
	case "format", "format_map":
		c.spend(strings.Count(text, "{"))
		c.reserve(strings.Count(text, "{"), longestText+widestField(text, largestNumber))
	}
	return arguments
}

// widestField gives the largest width or precision in a format, where a nested field takes it from an argument.
func widestField(format string, largestArgument int) (widest int) {
	if nestedField.MatchString(format) {
		widest = largestArgument
	}
	for _, field := range fieldFormat.FindAllStringSubmatch(format, -1) {
		for _, digits := range digitRun.FindAllString(field[1], -1) {
			width, _ := strconv.Atoi(digits) // too many give the largest number
			widest = max(widest, min(width, maxText+1))
		}
	}
	return widest
}

// toGo gives a value as plain slices and maps.
func (r *renderer) toGo(v value) any {
	r.descend()
	defer r.ascend()
	switch v := r.defined(v).(type) {
	case nil, bool, int, float64:
		return v
	case *list:
		items := make([]any, len(v.items))
		for i, item := range v.items {
			items[i] = r.toGo(item)
		}
		return items
	case *dict:
		entries := make(map[string]any, len(v.keys))
		for _, key := range v.keys {
			entries[r.text(key)] = r.toGo(v.values[key])
		}
		return entries
	}
	return r.text(v)
}

func (r *renderer) fromGonja(v *exec.Value) value {
	r.spend(1)
	if inner, ok := v.Interface().(*exec.Value); ok {
		return r.fromGonja(inner)
	}
	switch {
	case v.IsNil():
		return nil
	case v.IsBool():
		return v.Bool()
	case v.IsInteger():
		return v.Integer()
	case v.IsFloat():
		return v.Float()
	case v.IsString():
		return v.String()
	case v.IsDict():
		d := newDict()
		for _, key := range v.Keys() {
			item, _ := v.GetItem(key.String())
			d.set(key.String(), r.fromGonja(item))
		}
		return d
	case v.IsList():
		l := &list{}
		for i := range v.Len() {
			l.items = append(l.items, r.fromGonja(v.Index(i)))
		}
		return l
	}
	return v.String()
}
