package jinja

import "strings"

type test func(in value, c *call) bool

func applyTest(in value, c *call) bool {
	name := shortName(c.name)
	apply := tests[name]
	if apply == nil {
		c.fail("unknown test %q", c.name)
	}
	if name != "defined" && name != "undefined" && !typeTests[name] {
		c.defined(in)
	}
	c.spend(1)
	result := apply(in, c)
	c.refuseUnread()
	return result
}

// typeTests are false of an undefined variable, and no error.
var typeTests = map[string]bool{
	"none": true, "true": true, "false": true, "boolean": true, "integer": true, "float": true, "number": true, "string": true, "mapping": true,
}

func is[T any](in value, _ *call) bool {
	_, ok := in.(T)
	return ok
}

func allTests() map[string]test {
	hasItems := func(in value, c *call) bool { return is[string](in, c) || is[*list](in, c) || is[*dict](in, c) }
	remainder := func(in, by value, c *call) float64 { return c.number(c.calculate(c.operand(in), "%", by)) }
	all := map[string]test{
		"defined":         func(in value, _ *call) bool { return isDefined(in) },
		"undefined":       func(in value, _ *call) bool { return !isDefined(in) },
		"none":            func(in value, _ *call) bool { return in == nil },
		"true":            func(in value, _ *call) bool { return in == true },
		"false":           func(in value, _ *call) bool { return in == false },
		"boolean":         is[bool],
		"integer":         is[int],
		"float":           is[float64],
		"number":          func(in value, _ *call) bool { return bothNumbers(in, 0) },
		"string":          is[string],
		"mapping":         is[*dict],
		"callable":        is[*function],
		"iterable":        hasItems,
		"sequence":        hasItems,
		"escaped":         func(value, *call) bool { return false }, // no text is marked as escaped here
		"even":            func(in value, c *call) bool { return remainder(in, 2, c) == 0 },
		"odd":             func(in value, c *call) bool { return remainder(in, 2, c) == 1 },
		"divisibleby":     func(in value, c *call) bool { return remainder(in, c.required(0, "num"), c) == 0 },
		"sameas":          func(in value, c *call) bool { return in == c.required(0, "other") },
		"lower":           func(in value, c *call) bool { return hasCase(c.text(in), strings.ToLower, strings.ToUpper) },
		"upper":           func(in value, c *call) bool { return hasCase(c.text(in), strings.ToUpper, strings.ToLower) },
		"filter":          func(in value, c *call) bool { return filters[shortName(c.text(in))] != nil },
		"test":            func(in value, c *call) bool { return tests[shortName(c.text(in))] != nil },
		"search":          func(in value, c *call) bool { return c.pattern(1).MatchString(c.text(in)) },
		"match":           matchesAtStart,
		"version":         version,
		"version_compare": version,
	}
	for operator, names := range map[string][]string{
		"==": {"eq", "equalto"}, "!=": {"ne"}, "<": {"lt", "lessthan"}, "<=": {"le"}, ">": {"gt", "greaterthan"}, ">=": {"ge"}, "in": nil,
	} {
		for _, name := range append(names, operator) {
			all[name] = func(in value, c *call) bool { return c.holds(in, operator, c.required(0, "other")) }
		}
	}
	return all
}

func hasCase(text string, wanted, other func(string) string) bool {
	return wanted(text) == text && other(text) != text
}

func matchesAtStart(in value, c *call) bool {
	at := c.pattern(1).FindStringIndex(c.text(in))
	return at != nil && at[0] == 0
}
