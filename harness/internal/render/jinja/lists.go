package jinja

import (
	"slices"
	"strings"
)

func listFilters() map[string]filter {
	length := func(in value, c *call) value { return c.length(in) }
	return map[string]filter{
		"length": length,
		"count":  length,
		"list":   func(in value, c *call) value { return listOf(c.items(in)) },
		"first":  func(in value, c *call) value { return c.pick(c.items(in), 0) },
		"last":   func(in value, c *call) value { return c.pick(c.items(in), -1) },
		"min":    func(in value, c *call) value { return c.pick(c.sorted(c.items(in), c.sortKey(0, 1), false), 0) },
		"max":    func(in value, c *call) value { return c.pick(c.sorted(c.items(in), c.sortKey(0, 1), true), 0) },
		"sort": func(in value, c *call) value {
			return listOf(c.sorted(c.items(in), c.sortKey(1, 2), c.flag(0, "reverse", false)))
		},
		"select":     selecting(true, false),
		"reject":     selecting(false, false),
		"selectattr": selecting(true, true),
		"rejectattr": selecting(false, true),
		"reverse":    func(in value, c *call) value { return c.slice(c.sequence(in), nil, nil, -1) },
		"join":       join,
		"sum":        sum,
		"unique":     unique,
		"groupby":    groupBy,
		"map":        mapItems,
		"zip":        zip,
	}
}

// sequence gives a text as it is, and the items of anything else.
func (c *call) sequence(in value) value {
	if _, isText := in.(string); isText {
		return in
	}
	return listOf(c.items(in))
}

func (c *call) pick(items []value, index int) value {
	if len(items) == 0 {
		return omitted{}
	}
	return c.item(&list{items: items}, index, "")
}

// sortKey reads the arguments case_sensitive and attribute, and gives what an item is compared by.
func (c *call) sortKey(caseAt, attributeAt int) func(value) value {
	minded, attribute := c.flag(caseAt, "case_sensitive", false), c.optional(attributeAt, "attribute", nil)
	return func(item value) value { return c.foldCase(c.follow(item, attribute), minded) }
}

func (c *call) foldCase(v value, minded bool) value {
	if _, isText := v.(string); isText && !minded {
		return strings.ToLower(c.text(v))
	}
	return v
}

func (c *call) sorted(items []value, key func(value) value, reverse bool) []value {
	slices.SortStableFunc(items, func(a, b value) int {
		if reverse {
			a, b = b, a
		}
		return c.compare(key(a), key(b))
	})
	return items
}

// selecting makes a filter that keeps the items for which a test gives the wanted result.
func selecting(wanted, byAttribute bool) filter {
	return func(in value, c *call) value {
		var attribute value
		testAt := 0
		if byAttribute {
			attribute, testAt = c.required(0, "attribute"), 1
		}
		passes := func(v value) bool { return isDefined(v) && c.truth(v) }
		if len(c.positional) > testAt {
			named := c.forward(testAt)
			passes = func(v value) bool { return applyTest(v, named) }
		}
		return listOf(slices.DeleteFunc(c.items(in), func(item value) bool { return passes(c.follow(item, attribute)) != wanted }))
	}
}

func mapItems(in value, c *call) value {
	var convert func(value) value
	if len(c.positional) > 0 {
		named := c.forward(0)
		convert = func(item value) value { return applyFilter(item, named) }
	} else {
		attribute, fallback := c.required(0, "attribute"), c.optional(byName, "default", nil)
		convert = func(item value) value { return c.followOr(item, attribute, fallback) }
	}
	items := c.items(in)
	for i, item := range items {
		items[i] = convert(item)
	}
	return listOf(items)
}

func (c *call) followOr(item, attribute, fallback value) value {
	found := c.follow(item, attribute)
	if fallback != nil && !isDefined(found) {
		return fallback
	}
	return found
}

func join(in value, c *call) value {
	separator, attribute := c.text(c.optional(0, "d", "")), c.optional(1, "attribute", nil)
	if bothNumbers(in, 0) {
		return c.text(in)
	}
	return c.join(c.items(in), separator, func(item value) string { return c.text(c.follow(item, attribute)) })
}

func sum(in value, c *call) value {
	attribute, total := c.optional(0, "attribute", nil), c.optional(1, "start", 0)
	for _, item := range c.items(in) {
		total = c.calculate(total, "+", c.operand(c.follow(item, attribute)))
	}
	return total
}

func unique(in value, c *call) value {
	key, seen := c.sortKey(0, 1), map[string]bool{}
	return listOf(slices.DeleteFunc(c.items(in), func(item value) bool {
		spelled := c.repr(key(item))
		repeated := seen[spelled]
		seen[spelled] = true
		return repeated
	}))
}

func groupBy(in value, c *call) value {
	attribute, fallback, minded := c.required(0, "attribute"), c.optional(1, "default", nil), c.flag(2, "case_sensitive", false)
	key := func(item value) value { return c.foldCase(c.followOr(item, attribute, fallback), minded) }
	groups, members := &list{}, &list{}
	for i, item := range c.sorted(c.items(in), key, false) {
		if i == 0 || !c.equal(key(item), key(members.items[0])) {
			members = &list{}
			groups.items = append(groups.items, tupleOf(c.followOr(item, attribute, fallback), members))
		}
		members.items = append(members.items, item)
	}
	return groups
}

func zip(in value, c *call) value {
	columns := [][]value{c.items(in)}
	size := len(columns[0])
	for _, other := range c.from(0) {
		column := c.items(other)
		columns, size = append(columns, column), min(size, len(column))
	}
	rows := &list{}
	for i := range size {
		row := tupleOf()
		for _, column := range columns {
			row.items = append(row.items, column[i])
		}
		rows.items = append(rows.items, row)
	}
	return rows
}
