package crdschema

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
)

// Narrowing is what a new schema no longer keeps, and what it no longer accepts.
type Narrowing struct {
	// Dropped holds paths, and Tightened paths with what they now need.
	Dropped, Tightened []string
}

// Narrowed compares two OpenAPI schemas as they are written in a CRD, which for the largest is much quicker than
// decoding them. It leaves out status, which only the CRD's own controller writes.
func Narrowed(before, after map[string]any) Narrowing {
	var n Narrowing
	if after != nil {
		n.compare(before, after, "")
	}
	return n
}

type node map[string]any

func (n node) child(key string) node {
	child, _ := n[key].(map[string]any)
	return child
}

func (n node) list(key string) []any {
	list, _ := n[key].([]any)
	return list
}

func (n node) keepsUnknown() bool { return n["x-kubernetes-preserve-unknown-fields"] == true }

func (n *Narrowing) compare(old, now node, path string) {
	if old == nil || now == nil {
		return
	}
	for _, need := range tightened(old, now) {
		n.Tightened = append(n.Tightened, strings.TrimSpace(path+" "+need))
	}
	// A field of another type has lost all that was under it, and is named once.
	if old["type"] != now["type"] {
		return
	}
	field := func(name string) string { return strings.TrimPrefix(path+"."+name, ".") }
	values := now.child("additionalProperties")
	keepsAny := now.keepsUnknown() || values != nil || now["additionalProperties"] == true
	if !keepsAny && (old.keepsUnknown() || old["additionalProperties"] != nil) {
		n.Dropped = append(n.Dropped, field("*")+" (any field that it does not list)")
	}
	oldFields, newFields := old.child("properties"), now.child("properties")
	for _, name := range slices.Sorted(maps.Keys(oldFields)) {
		switch {
		case path == "" && slices.Contains([]string{"apiVersion", "kind", "metadata", "status"}, name):
		case newFields[name] != nil:
			n.compare(oldFields.child(name), newFields.child(name), field(name))
		case values != nil:
			n.compare(oldFields.child(name), values, field(name))
		case !keepsAny:
			n.Dropped = append(n.Dropped, field(name))
		}
	}
	for _, required := range added(old.list("required"), now.list("required")) {
		name := fmt.Sprint(required)
		if newFields.child(name)["default"] == nil {
			n.Tightened = append(n.Tightened, field(name)+" is now required")
		}
	}
	n.compare(old.child("items"), now.child("items"), path+"[]")
	n.compare(old.child("additionalProperties"), values, field("*"))
}

// tightened says what one field now needs.
func tightened(old, now node) (needs []string) {
	say := func(format string, args ...any) { needs = append(needs, fmt.Sprintf(format, args...)) }
	widensNumber := old["type"] == "integer" && now["type"] == "number"
	if now["type"] != nil && now["type"] != old["type"] && !widensNumber {
		say("must now be of type %v", now["type"])
	}
	if removed := added(now.list("enum"), old.list("enum")); now["enum"] != nil && removed != nil {
		say("may no longer be %v", removed)
	} else if now["enum"] != nil && old["enum"] == nil {
		say("must now be one of %v", now["enum"])
	}
	for _, limit := range []string{"minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties"} {
		was, hadLimit := number(old[limit])
		is, hasLimit := number(now[limit])
		isLower := strings.HasPrefix(limit, "min")
		if !hadLimit && isLower && limit != "minimum" {
			hadLimit = true // a length is never under 0
		}
		if hasLimit && (!hadLimit || isLower && is > was || !isLower && is < was) {
			say("now has %s %v", limit, now[limit])
		}
	}
	for _, rule := range []string{"pattern", "format", "multipleOf", "exclusiveMinimum", "exclusiveMaximum"} {
		// The formats of numbers are only hints.
		isHint := rule == "format" && now["type"] != "string"
		if now[rule] != nil && now[rule] != false && !reflect.DeepEqual(now[rule], old[rule]) && !isHint {
			say("now has %s %v", rule, now[rule])
		}
	}
	if old["nullable"] == true && now["nullable"] != true {
		say("may no longer be null")
	}
	if !old.isUnique() && now.isUnique() {
		say("may no longer hold duplicates")
	}
	for _, rule := range added(old.rules(), now.rules()) {
		say("now has the rule %s", rule)
	}
	return needs
}

func (n node) isUnique() bool {
	return n["x-kubernetes-list-type"] == "set" || n["x-kubernetes-list-type"] == "map"
}

func (n node) rules() (rules []any) {
	for _, item := range n.list("x-kubernetes-validations") {
		validation, _ := item.(map[string]any)
		rules = append(rules, strings.Join(strings.Fields(fmt.Sprint(validation["rule"])), " "))
	}
	return rules
}

func added(old, now []any) (more []any) {
	for _, item := range now {
		if !slices.ContainsFunc(old, func(other any) bool { return reflect.DeepEqual(other, item) }) {
			more = append(more, item)
		}
	}
	return more
}

func number(value any) (float64, bool) {
	switch value := value.(type) {
	case int64:
		return float64(value), true
	case float64:
		return value, true
	}
	return 0, false
}
