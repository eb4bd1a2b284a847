package jinja

import "slices"

// global gives the function of a name, or nil.
func global(name string) value {
	switch name {
	case "range":
		return &function{numbers}
	case "dict":
		return &function{func(c *call) value { return makeDict(c) }}
	case "namespace":
		return &function{namespace}
	case "cycler":
		return &function{cycler}
	case "joiner":
		return &function{joiner}
	case "lookup":
		return &function{lookup}
	case "undef":
		return &function{func(c *call) value {
			return c.undefinedBecause("%s", c.text(c.optional(0, "hint", "a variable that has no default is not set")))
		}}
	case "_", "gettext":
		return &function{func(c *call) value { return c.required(0, "message") }}
	}
	return nil
}

func numbers(c *call) value {
	start, stop, step := 0, c.integer(c.required(0, "stop")), c.integer(c.optional(2, "step", 1))
	if len(c.positional) > 1 {
		start, stop = stop, c.integer(c.required(1, "stop"))
	}
	if step == 0 {
		c.fail("the step of a range cannot be zero")
	}
	l := &list{}
	for n := start; step > 0 && n < stop || step < 0 && n > stop; n += step {
		c.spend(1)
		l.items = append(l.items, n)
	}
	return l
}

// makeDict takes a map or a list of pairs, and named arguments.
func makeDict(c *call) *dict {
	d, given := newDict(), c.optional(0, "", &list{})
	if other, isMap := given.(*dict); isMap {
		given = listOf(other.pairs())
	}
	for _, pair := range c.items(given) {
		d.set(c.key(c.item(pair, 0, "")), c.defined(c.item(pair, 1, "")))
	}
	d.update(c.named)
	c.readNamed = c.named.keys
	return d
}

func namespace(c *call) value {
	o := &object{map[string]value{}}
	for key, v := range makeDict(c).values {
		o.attributes[c.text(key)] = v
	}
	return o
}

func cycler(c *call) value {
	o := &object{map[string]value{"current": c.required(0, "items")}}
	items, index := c.from(0), 0
	moveTo := func(next int) {
		index = next % len(items)
		o.attributes["current"] = items[index]
	}
	o.attributes["next"] = &function{func(*call) value {
		current := items[index]
		moveTo(index + 1)
		return current
	}}
	o.attributes["reset"] = &function{func(*call) value {
		moveTo(0)
		return nil
	}}
	return o
}

func joiner(c *call) value {
	separator, next := c.text(c.optional(0, "sep", ", ")), ""
	return &function{func(*call) value {
		current := next
		next = separator
		return current
	}}
}

func lookup(c *call) value {
	kind, name := shortName(c.text(c.required(0, "name"))), c.text(c.required(1, "term"))
	switch kind {
	case "vars":
		found := c.variable(name)
		if !slices.Contains(c.named.keys, "default") {
			return found
		}
		fallback := c.optional(byName, "default", nil)
		if !isDefined(found) {
			return fallback
		}
		return found
	case "template":
		file, data := c.read(name)
		if file == "" {
			c.failToFind(name)
		}
		return c.renderFile(file, data, c.newScope())
	}
	// Not an undefined value, which a default would hide: Ansible may well find one.
	advice := "use a variable instead"
	if len(c.through) > 0 {
		advice = "set " + c.through[len(c.through)-1].name + " under vars or in varsFiles"
	}
	return c.failWithAdvice(advice, "only the lookups template and vars give the same result on every machine, and this is %q", kind)
}
