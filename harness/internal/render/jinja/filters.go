package jinja

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
)

type filter func(in value, c *call) value

// These are filled in init, since filters such as map and select look in them.
var (
	filters = map[string]filter{}
	tests   = map[string]test{}
)

func init() {
	for _, group := range []map[string]filter{gonjaFilters(), scalarFilters(), textFilters(), listFilters(), mapFilters(), networkFilters()} {
		maps.Copy(filters, group)
	}
	maps.Copy(tests, allTests())
}

// shortName drops the collection that a filter, test or lookup may be named with.
func shortName(name string) string {
	for _, collection := range []string{"ansible.builtin.", "ansible.utils.", "ansible.netcommon."} {
		name = strings.TrimPrefix(name, collection)
	}
	return name
}

func applyFilter(in value, c *call) value {
	name := shortName(c.name)
	apply := filters[name]
	if apply == nil {
		c.fail("unknown filter %q", c.name)
	}
	if name != "default" && name != "d" && name != "mandatory" {
		c.defined(in)
	}
	c.descend()
	defer c.ascend()
	out := apply(in, c)
	c.refuseUnread()
	if text, ok := out.(string); ok {
		c.handle(len(text))
	}
	return out
}

func scalarFilters() map[string]filter {
	return map[string]filter{
		"default":   withDefault,
		"d":         withDefault,
		"mandatory": mandatory,
		"ternary":   ternary,
		"int":       toInteger,
		"round":     round,
		"string":    func(in value, c *call) value { return c.text(in) },
		"safe":      func(in value, _ *call) value { return in },
		"attr":      func(in value, c *call) value { return c.item(in, c.text(c.required(0, "name")), "") },
		"bool": func(in value, c *call) value {
			return slices.Contains([]string{"yes", "on", "1", "1.0", "true"}, strings.ToLower(c.text(in)))
		},
		"float": func(in value, c *call) value {
			fallback := c.optional(0, "default", 0.0)
			if n, ok := asNumber(in); ok {
				return n
			}
			return toFloat(c.text(in), fallback)
		},
	}
}

func withDefault(in value, c *call) value {
	fallback, alsoIfFalse := c.optional(0, "default_value", ""), c.flag(1, "boolean", false)
	if !isDefined(in) || alsoIfFalse && !c.truth(in) {
		return fallback
	}
	return in
}

func mandatory(in value, c *call) value {
	message := c.optional(0, "msg", nil)
	if message != nil && !isDefined(in) {
		c.fail("%s", c.text(message))
	}
	return c.defined(in)
}

func ternary(in value, c *call) value {
	ifTrue, ifFalse, ifNone := c.required(0, "true_val"), c.required(1, "false_val"), c.optional(2, "none_val", nil)
	switch {
	case in == nil && ifNone != nil:
		return ifNone
	case c.truth(in):
		return ifTrue
	}
	return ifFalse
}

func toInteger(in value, c *call) value {
	fallback, base := c.optional(0, "default", 0), c.integer(c.optional(1, "base", 10))
	if text, ok := in.(string); ok {
		if n, ok := parseInteger(text, base); ok {
			return n
		}
		in = toFloat(text, nil)
	}
	if n, ok := asInteger(in); ok {
		return n
	}
	fraction, ok := in.(float64)
	if !ok || math.IsNaN(fraction) {
		return fallback
	}
	if math.Abs(fraction) >= math.MaxInt64 {
		c.fail("a number is past the limit of 64 bits")
	}
	return int(fraction)
}

var basePrefixes = map[int]string{2: "0b", 8: "0o", 16: "0x"}

func parseInteger(text string, base int) (int, bool) {
	n, err := strconv.ParseInt(strings.TrimPrefix(strings.TrimSpace(text), basePrefixes[base]), base, 0)
	return int(n), err == nil
}

func toFloat(text string, fallback value) value {
	n, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil {
		return fallback
	}
	return n
}

func round(in value, c *call) value {
	digits, method := c.integer(c.optional(0, "precision", 0)), c.text(c.optional(1, "method", "common"))
	n, scale := c.operand(in), math.Pow10(digits)
	_, isWhole := n.(int)
	switch {
	case method == "ceil":
		return math.Ceil(c.number(n)*scale) / scale
	case method == "floor":
		return math.Floor(c.number(n)*scale) / scale
	case method != "common":
		return c.fail("the method of round is common, ceil or floor")
	case isWhole && digits >= 0:
		return n
	case digits < 0:
		return math.RoundToEven(c.number(n)*scale) / scale
	}
	// Multiplying by the scale would add an error of its own.
	return toFloat(strconv.FormatFloat(c.number(n), 'f', min(digits, 400), 64), n)
}
