package jinja

func mapFilters() map[string]filter {
	return map[string]filter{
		"items":      func(in value, c *call) value { return listOf(c.dict(in).pairs()) },
		"dictsort":   sortMap,
		"dict2items": mapToItems,
		"combine":    combine,
	}
}

func sortMap(in value, c *call) value {
	minded, index := c.flag(0, "case_sensitive", false), 0
	if c.text(c.optional(1, "by", "key")) == "value" {
		index = 1
	}
	key := func(pair value) value { return c.foldCase(c.item(pair, index, ""), minded) }
	return listOf(c.sorted(c.dict(in).pairs(), key, c.flag(2, "reverse", false)))
}

func mapToItems(in value, c *call) value {
	keyName, valueName := c.key(c.optional(0, "key_name", "key")), c.key(c.optional(1, "value_name", "value"))
	d, items := c.dict(in), &list{}
	for _, key := range d.keys {
		c.spend(2)
		item := newDict()
		item.set(keyName, key)
		item.set(valueName, d.values[key])
		items.items = append(items.items, item)
	}
	return items
}

func combine(in value, c *call) value {
	recursive, combined := c.flag(byName, "recursive", false), newDict()
	for _, term := range append([]value{in}, c.from(0)...) {
		layers := []value{term}
		if several, ok := term.(*list); ok {
			layers = several.items
		}
		for _, layer := range layers {
			combined = c.merge(combined, c.dict(layer), recursive)
		}
	}
	return combined
}

// merge lays top over base, and changes neither.
func (r *renderer) merge(base, top *dict, recursive bool) *dict {
	r.descend()
	defer r.ascend()
	merged := newDict()
	merged.update(r.dict(base))
	merged.update(r.dict(top))
	for _, key := range top.keys {
		if below, above, ok := both[*dict](base.values[key], top.values[key]); ok && recursive {
			merged.set(key, r.merge(below, above, true))
		}
	}
	return merged
}
