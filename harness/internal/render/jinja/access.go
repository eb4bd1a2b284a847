package jinja

import (
	"cmp"
	"slices"
	"strings"
)

// method is owner.name where that is called. path names the owner in messages.
func (r *renderer) method(owner value, name, path string) value {
	if method := methodOf(owner, name); method != nil {
		return method
	}
	return r.item(owner, name, path)
}

// item is owner[key].
func (r *renderer) item(owner, key value, path string) value {
	if _, missing := owner.(*undefined); missing { // so that a.b.c | default(1) works without an a
		return owner
	}
	found, ok := r.findItem(owner, r.defined(key))
	if ok {
		return found
	}
	what := cmp.Or(path, describe(owner))
	if _, isMap := owner.(*dict); path != "" && !isMap {
		what += ", which is " + describe(owner) + ","
	}
	return r.undefinedBecause("%s has no %.100s", what, r.repr(key))
}

func (r *renderer) findItem(owner, key value) (value, bool) {
	name, _ := key.(string)
	index, isIndex := key.(int)
	switch owner := owner.(type) {
	case *dict:
		found, ok := owner.values[r.key(key)]
		return found, ok
	case *object:
		found, ok := owner.attributes[name]
		return found, ok
	case *loopState:
		return owner.attribute(name)
	case string:
		if isIndex {
			return r.findItem(listOf(r.items(owner)), key)
		}
	case *list:
		if index < 0 {
			index += len(owner.items)
		}
		if isIndex && 0 <= index && index < len(owner.items) {
			return owner.items[index], true
		}
		// The pairs that groupby gives have names too.
		if i := slices.Index([]string{"grouper", "list"}, name); i >= 0 && owner.isTuple && len(owner.items) == 2 {
			return owner.items[i], true
		}
	}
	return nil, false
}

// slice is owner[start:stop:step], where nil is a part that was left out.
func (r *renderer) slice(owner, start, stop, step value) value {
	if _, isMap := owner.(*dict); isMap {
		r.fail("a map cannot be sliced")
	}
	items, stride := r.items(owner), 1
	if step != nil {
		stride = max(-maxSteps, min(maxSteps, r.integer(step)))
	}
	if stride == 0 {
		r.fail("the step of a slice cannot be zero")
	}
	lowest, highest := 0, len(items)
	first, end := lowest, highest
	if stride < 0 {
		lowest, highest = -1, len(items)-1
		first, end = highest, lowest
	}
	bound := func(given value, fallback int) int {
		if given == nil {
			return fallback
		}
		index := r.integer(given)
		if index < 0 {
			index += len(items)
		}
		return max(lowest, min(highest, index))
	}
	var picked []value
	for i, end := bound(start, first), bound(stop, end); (end-i)*stride > 0; i += stride {
		picked = append(picked, items[i])
	}
	if whole, ok := owner.(*list); ok {
		return &list{items: picked, isTuple: whole.isTuple}
	}
	return r.join(picked, "", r.text)
}

// follow gives the part of a value that a filter's attribute argument names, such as "spec.ports.0".
func (r *renderer) follow(v, attribute value) value {
	path, isPath := attribute.(string)
	if attribute == nil {
		return v
	} else if !isPath {
		return r.item(v, attribute, "")
	}
	for name := range strings.SplitSeq(path, ".") {
		r.spend(1)
		var key value = name
		if index, isNumber := parseInteger(name, 10); isNumber {
			key = index
		}
		v = r.item(v, key, "")
	}
	return v
}
