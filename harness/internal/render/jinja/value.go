package jinja

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A value is nil, a bool, an int, a float64, a string, or a *list, *dict, *object, *function, *loopState,
// *undefined or omitted. Each behaves as its counterpart in Python does.
type value = any

type list struct {
	items   []value
	isTuple bool
}

func listOf[T any](items []T) *list {
	l := &list{items: make([]value, len(items))}
	for i, item := range items {
		l.items[i] = item
	}
	return l
}

func tupleOf(items ...value) *list { return &list{items: items, isTuple: true} }

// dict keeps the order of its keys: Kubespray takes the first key of a table of checksums for the newest version.
type dict struct {
	keys   []value
	values map[value]value
	// isUnordered is true of a map under vars, which has lost its order. A loop visits its keys by the alphabet.
	isUnordered bool
}

func newDict() *dict { return &dict{values: map[value]value{}} }

func (d *dict) set(key, v value) {
	if _, ok := d.values[key]; !ok {
		d.keys = append(d.keys, key)
	}
	d.values[key] = v
}

func (d *dict) update(from *dict) {
	for _, key := range from.keys {
		d.set(key, from.values[key])
	}
}

func (d *dict) pairs() []value {
	pairs := make([]value, len(d.keys))
	for i, key := range d.keys {
		pairs[i] = tupleOf(key, d.values[key])
	}
	return pairs
}

// object is a namespace() or an imported template.
type object struct{ attributes map[string]value }

// omitted is the value of "a if b" when b is false, and the first item of an empty list.
// It is not defined, and yet prints as nothing.
type omitted struct{}

// describe names a value's type, and not the value, which may be a secret.
func describe(v value) string {
	switch v.(type) {
	case nil:
		return "none"
	case bool:
		return "a boolean"
	case int, float64:
		return "a number"
	case string:
		return "a text"
	case *list:
		return "a list"
	case *dict:
		return "a map"
	case *function:
		return "a function"
	}
	return "an object"
}

func (r *renderer) truth(v value) bool {
	switch v := r.defined(v).(type) {
	case nil, omitted:
		return false
	case string:
		return v != ""
	case *list:
		return len(v.items) > 0
	case *dict:
		return len(v.keys) > 0
	}
	n, isNumber := asNumber(v)
	return !isNumber || n != 0
}

func asInteger(v value) (int, bool) {
	switch v {
	case true:
		return 1, true
	case false:
		return 0, true
	}
	n, ok := v.(int)
	return n, ok
}

func asNumber(v value) (float64, bool) {
	if n, ok := asInteger(v); ok {
		return float64(n), true
	}
	n, ok := v.(float64)
	return n, ok
}

func (r *renderer) integer(v value) int {
	n, ok := asInteger(r.defined(v))
	if !ok {
		r.fail("expected a whole number, and found %s", describe(v))
	}
	return n
}

func (r *renderer) number(v value) float64 {
	n, ok := asNumber(r.defined(v))
	if !ok {
		r.fail("expected a number, and found %s", describe(v))
	}
	return n
}

// dict gives a map whose entries are about to be visited.
func (r *renderer) dict(v value) *dict {
	if v == nil {
		return newDict()
	}
	d, ok := r.defined(v).(*dict)
	if !ok {
		r.fail("expected a map, and found %s", describe(v))
	}
	r.spend(len(d.keys))
	return d
}

// key refuses what cannot be the key of a map.
func (r *renderer) key(v value) value {
	switch r.defined(v).(type) {
	case nil, bool, int, float64, string:
		return v
	}
	return r.fail("%s cannot be the key of a map", describe(v))
}

// items gives a copy of what a loop over a value visits.
func (r *renderer) items(v value) []value {
	r.spend(r.length(v))
	switch v := v.(type) {
	case *list:
		return slices.Clone(v.items)
	case *dict:
		keys := slices.Clone(v.keys)
		if v.isUnordered {
			slices.SortStableFunc(keys, func(a, b value) int { return strings.Compare(strings.ToLower(r.text(a)), strings.ToLower(r.text(b))) })
		}
		return keys
	case string:
		return listOf(strings.Split(v, "")).items
	}
	return nil
}

func (r *renderer) length(v value) int {
	switch v := r.defined(v).(type) {
	case *list:
		return len(v.items)
	case *dict:
		return len(v.keys)
	case string:
		return utf8.RuneCountInString(v)
	case nil, omitted:
		return 0
	}
	r.fail("expected a list, a map or a text, and found %s", describe(v))
	return 0
}

// text is Python's str().
func (r *renderer) text(v value) string {
	switch v := v.(type) {
	case string:
		r.handle(len(v))
		return v
	case omitted:
		return ""
	}
	return r.repr(v)
}

// repr is Python's repr().
func (r *renderer) repr(v value) string {
	r.descend()
	defer r.ascend()
	switch v := r.defined(v).(type) {
	case nil:
		return "None"
	case bool:
		if v {
			return "True"
		}
		return "False"
	case int:
		return strconv.Itoa(v)
	case float64:
		return formatFloat(v)
	case string:
		return pythonQuote(v)
	case *list:
		items := r.join(v.items, ", ", r.repr)
		if v.isTuple && len(v.items) == 1 {
			return "(" + items + ",)"
		} else if v.isTuple {
			return "(" + items + ")"
		}
		return "[" + items + "]"
	case *dict:
		return "{" + r.join(v.keys, ", ", func(key value) string { return r.repr(key) + ": " + r.repr(v.values[key]) }) + "}"
	}
	r.fail("%s cannot be printed", describe(v))
	return ""
}

func (r *renderer) join(items []value, separator string, spell func(value) string) string {
	var out strings.Builder
	for i, item := range items {
		if i > 0 {
			r.write(&out, separator)
		}
		r.write(&out, spell(item))
	}
	return out.String()
}

func formatFloat(f float64) string {
	switch size := math.Abs(f); {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(f), "+"))
	case size >= 1e16 || size < 1e-4 && f != 0:
		return strconv.FormatFloat(f, 'e', -1, 64)
	case f == math.Trunc(f):
		return strconv.FormatFloat(f, 'f', 1, 64)
	}
	return strconv.FormatFloat(f, 'f', -1, 64)
}

func pythonQuote(text string) string {
	quote := '\''
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quote = '"'
	}
	var out strings.Builder
	for _, character := range text {
		switch {
		case character == quote || character == '\\':
			out.WriteString(`\` + string(character))
		case unicode.IsPrint(character):
			out.WriteRune(character)
		case character <= 0xff && !strings.ContainsRune("\n\r\t", character):
			fmt.Fprintf(&out, `\x%02x`, character)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRune(character), "'"))
		}
	}
	return string(quote) + out.String() + string(quote)
}
