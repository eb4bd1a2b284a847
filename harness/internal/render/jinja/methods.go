package jinja

import (
	"slices"
	"strings"
)

// methodOf gives a value's method of a name, or nil.
func methodOf(owner value, name string) *function {
	var run func(*call) value
	switch owner := owner.(type) {
	case string:
		run = textMethod(owner, name)
	case *list:
		run = listMethod(owner, name)
	case *dict:
		run = mapMethod(owner, name)
	}
	if run == nil {
		run = gonjaMethod(owner, name)
	}
	if run == nil {
		return nil
	}
	return &function{run}
}

// textMethod has the methods whose versions in gonja differ from Python's, or cannot be bounded.
func textMethod(text, name string) func(*call) value {
	hasAffix := func(has func(string, string) bool) func(*call) value {
		return func(c *call) value {
			affixes := []value{c.required(0, "affix")}
			if several, ok := affixes[0].(*list); ok {
				affixes = c.items(several)
			}
			part := c.between(text)
			return slices.ContainsFunc(affixes, func(affix value) bool { return has(part, c.text(affix)) })
		}
	}
	switch name {
	case "split":
		return func(c *call) value { return split(text, c) }
	case "rsplit":
		return func(c *call) value { return splitFromEnd(text, c) }
	case "count":
		return func(c *call) value { return strings.Count(c.between(text), c.text(c.required(0, "sub"))) }
	case "replace":
		return func(c *call) value { return replace(text, c) }
	case "join":
		return func(c *call) value { return c.join(c.items(c.required(0, "items")), text, c.text) }
	case "strip":
		return func(c *call) value { return strings.TrimFunc(text, trimmed(c)) }
	case "lstrip":
		return func(c *call) value { return strings.TrimLeftFunc(text, trimmed(c)) }
	case "rstrip":
		return func(c *call) value { return strings.TrimRightFunc(text, trimmed(c)) }
	case "startswith":
		return hasAffix(strings.HasPrefix)
	case "endswith":
		return hasAffix(strings.HasSuffix)
	}
	return nil
}

// between gives the part of a text that a method's second and third arguments pick.
func (c *call) between(text string) string {
	if len(c.positional) < 2 {
		return text
	}
	return c.text(c.slice(text, c.optional(1, "start", nil), c.optional(2, "end", nil), nil))
}

func splitFromEnd(text string, c *call) value {
	reversed := func(v value) value { return c.slice(v, nil, nil, -1) }
	separator := c.optional(0, "sep", nil)
	if separator != nil {
		separator = reversed(separator)
	}
	mirrored := &call{scope: c.scope, name: c.name, positional: []value{separator, c.optional(1, "maxsplit", -1)}, named: newDict()}
	parts := c.items(reversed(split(reversed(text), mirrored)))
	for i, part := range parts {
		parts[i] = reversed(part)
	}
	return listOf(parts)
}

// changing makes a method that gives nothing.
func changing(change func(*call)) func(*call) value {
	return func(c *call) value {
		change(c)
		return nil
	}
}

func listMethod(l *list, name string) func(*call) value {
	switch name {
	case "append":
		return changing(func(c *call) { l.items = append(l.items, c.defined(c.required(0, "item"))) })
	case "extend":
		return changing(func(c *call) { l.items = append(l.items, c.items(c.required(0, "items"))...) })
	case "reverse":
		return changing(func(c *call) {
			c.spend(len(l.items))
			slices.Reverse(l.items)
		})
	case "copy":
		return func(c *call) value { return listOf(c.items(l)) }
	case "index":
		return func(c *call) value {
			wanted := c.required(0, "item")
			index := slices.IndexFunc(l.items, func(item value) bool { return c.equal(item, wanted) })
			if index < 0 {
				c.fail("the list does not have that item")
			}
			return index
		}
	}
	return nil
}

func mapMethod(d *dict, name string) func(*call) value {
	get := func(c *call) value {
		key, fallback := c.key(c.required(0, "key")), c.optional(1, "default", nil)
		if v, ok := d.values[key]; ok {
			return v
		}
		return fallback
	}
	switch name {
	case "get":
		return get
	case "keys":
		return func(c *call) value { return listOf(c.dict(d).keys) }
	case "items":
		return func(c *call) value { return listOf(c.dict(d).pairs()) }
	case "values":
		return func(c *call) value {
			values := slices.Clone(c.dict(d).keys)
			for i, key := range values {
				values[i] = d.values[key]
			}
			return listOf(values)
		}
	case "copy":
		return func(c *call) value { return c.merge(newDict(), d, false) }
	case "update":
		return changing(func(c *call) { d.update(makeDict(c)) })
	case "clear":
		return changing(func(*call) { *d = *newDict() })
	case "setdefault":
		return func(c *call) value {
			v := get(c)
			d.set(c.required(0, "key"), v)
			return v
		}
	case "pop":
		return func(c *call) value {
			v, key := get(c), c.required(0, "key")
			d.keys = slices.DeleteFunc(slices.Clone(c.dict(d).keys), func(other value) bool { return other == key })
			delete(d.values, key)
			return v
		}
	}
	return nil
}
