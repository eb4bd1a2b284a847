package jinja

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
)

func version(in value, c *call) bool {
	a, b, operator := c.text(in), c.text(c.required(0, "version")), c.text(c.optional(1, "operator", "eq"))
	if a == "" || b == "" || orders[operator] == nil {
		c.fail("cannot compare versions as %q %s %q", a, operator, b)
	}
	c.spend(len(a) + len(b))
	order, err := compareLoosely(a, b)
	if err != nil {
		c.fail("test '%s': %v", c.name, err)
	}
	return slices.Contains(orders[operator], order)
}

var versionPart = regexp.MustCompile(`\d+|[a-z]+|[^\da-z.]+`)

// compareLoosely is Ansible's default: part by part, where a number and a word cannot be compared. So v3.29.1 against 3.28.0 is an error.
func compareLoosely(a, b string) (int, error) {
	x, y := versionPart.FindAllString(a, -1), versionPart.FindAllString(b, -1)
	for i := range min(len(x), len(y)) {
		m, wordX := strconv.Atoi(x[i])
		n, wordY := strconv.Atoi(y[i])
		order := cmp.Compare(m, n)
		if (wordX == nil) != (wordY == nil) {
			return 0, fmt.Errorf("versions %q and %q cannot be compared: one has %q where the other has %q", a, b, x[i], y[i])
		} else if wordX != nil {
			order = cmp.Compare(x[i], y[i])
		}
		if order != 0 {
			return order, nil
		}
	}
	return cmp.Compare(len(x), len(y)), nil
}
