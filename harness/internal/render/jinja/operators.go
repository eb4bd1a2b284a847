package jinja

import (
	"cmp"
	"fmt"
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// orders holds the results of a comparison that satisfy each operator.
var orders = map[string][]int{
	"<": {-1}, "lt": {-1}, "<=": {-1, 0}, "le": {-1, 0}, ">": {1}, "gt": {1}, ">=": {0, 1}, "ge": {0, 1},
	"==": {0}, "=": {0}, "eq": {0}, "!=": {-1, 1}, "<>": {-1, 1}, "ne": {-1, 1},
}

func (r *renderer) holds(left value, operator string, right value) bool {
	switch operator {
	case "==":
		return r.equal(left, right)
	case "!=":
		return !r.equal(left, right)
	case "in":
		return r.contains(right, left)
	case "not in":
		return !r.contains(right, left)
	}
	return slices.Contains(orders[operator], r.compare(left, right))
}

func (r *renderer) equal(a, b value) bool {
	r.descend()
	defer r.ascend()
	a, b = r.defined(a), r.defined(b)
	switch a := a.(type) {
	case *list:
		other, ok := b.(*list)
		return ok && a.isTuple == other.isTuple && slices.EqualFunc(a.items, other.items, r.equal)
	case *dict:
		other, ok := b.(*dict)
		return ok && len(a.keys) == len(other.keys) && !slices.ContainsFunc(a.keys, func(key value) bool {
			v, has := other.values[key]
			return !has || !r.equal(a.values[key], v)
		})
	}
	if bothNumbers(a, b) {
		return r.compare(a, b) == 0
	}
	return a == b
}

func bothNumbers(a, b value) bool {
	_, first := asNumber(a)
	_, second := asNumber(b)
	return first && second
}

func isNumberOrText(v value) bool {
	_, isText := v.(string)
	return isText || bothNumbers(v, 0)
}

// operand reads a text that spells a number as that number. Ansible would refuse the text,
// but --set and a matrix give only texts, and scenarios compare and calculate with those.
func (r *renderer) operand(v value) value {
	text, isText := r.defined(v).(string)
	if !isText {
		return v
	}
	if n, ok := parseInteger(text, 10); ok {
		return n
	}
	return toFloat(text, v)
}

// both gives two values that have one type.
func both[T any](a, b value) (x, y T, ok bool) {
	x, first := a.(T)
	y, second := b.(T)
	return x, y, first && second
}

func (r *renderer) compare(a, b value) int {
	r.descend()
	defer r.ascend()
	a, b = r.defined(a), r.defined(b)
	if x, y, ok := both[string](a, b); ok {
		return cmp.Compare(x, y)
	}
	if x, y, ok := both[int](a, b); ok {
		return cmp.Compare(x, y)
	}
	if x, y, ok := both[*list](a, b); ok {
		return slices.CompareFunc(x.items, y.items, r.compare)
	}
	if x, y := r.operand(a), r.operand(b); bothNumbers(x, y) {
		a, b = x, y
	} else {
		r.fail("cannot compare %s with %s", describe(a), describe(b))
	}
	return cmp.Compare(r.number(a), r.number(b))
}

func (r *renderer) contains(container, item value) bool {
	r.defined(item)
	switch container := r.defined(container).(type) {
	case string:
		if !isNumberOrText(item) {
			r.fail("cannot look for %s in a text", describe(item))
		}
		return strings.Contains(container, r.text(item))
	case *dict:
		_, ok := container.values[r.key(item)]
		return ok
	}
	return slices.ContainsFunc(r.items(container), func(other value) bool { return r.equal(item, other) })
}

func (r *renderer) calculate(a value, operator string, b value) value {
	a, b = r.defined(a), r.defined(b)
	_, isText := a.(string)
	_, secondIsText := b.(string)
	switch {
	case operator == "~":
		return r.text(a) + r.text(b)
	case bothNumbers(a, b):
		return r.calculateNumbers(a, operator, b)
	case operator == "+" && (isText || secondIsText) && isNumberOrText(a) && isNumberOrText(b):
		return r.text(a) + r.text(b)
	case operator != "*" && bothNumbers(r.operand(a), r.operand(b)):
		return r.calculateNumbers(r.operand(a), operator, r.operand(b))
	case operator == "%" && isText:
		return r.percentFormat(r.text(a), b)
	case operator == "*" && bothNumbers(a, r.operand(b)):
		return r.calculateNumbers(a, operator, r.operand(b))
	case operator == "+" && (a == nil && secondIsText || isText && b == nil):
		return cmp.Or(a, b)
	case operator == "*":
		return r.repeat(a, b)
	}
	if x, y, ok := both[*list](a, b); ok && operator == "+" {
		return &list{items: append(r.items(x), r.items(y)...), isTuple: x.isTuple}
	}
	return r.fail("cannot apply %s to %s and %s", operator, describe(a), describe(b))
}

func (r *renderer) repeat(sequence, times value) value {
	if _, swapped := sequence.(int); swapped {
		sequence, times = times, sequence
	}
	count := max(0, r.integer(times))
	if text, ok := sequence.(string); ok {
		r.reserve(count, len(text))
		return strings.Repeat(text, count)
	}
	items := r.items(sequence)
	r.spend(min(count, maxSteps+1) * max(1, len(items)))
	return listOf(slices.Repeat(items, count))
}

func (r *renderer) calculateNumbers(a value, operator string, b value) value {
	x, y := r.number(a), r.number(b)
	if y == 0 && slices.Contains([]string{"/", "//", "%"}, operator) {
		r.fail("division by zero")
	}
	m, firstIsWhole := asInteger(a)
	n, secondIsWhole := asInteger(b)
	if firstIsWhole && secondIsWhole && operator != "/" && (operator != "**" || n >= 0) {
		return r.calculateIntegers(m, operator, n)
	}
	switch operator {
	case "+":
		return x + y
	case "-":
		return x - y
	case "*":
		return x * y
	case "/":
		return x / y
	case "//":
		return math.Floor(x / y)
	case "%":
		return x - y*math.Floor(x/y)
	}
	return math.Pow(x, y)
}

func (r *renderer) calculateIntegers(a int, operator string, b int) int {
	x, y := big.NewInt(int64(a)), big.NewInt(int64(b))
	switch operator {
	case "+":
		x.Add(x, y)
	case "-":
		x.Sub(x, y)
	case "*":
		x.Mul(x, y)
	case "**":
		// Past 64 the result is too large, unless the base is 0, 1 or -1, where only evenness counts.
		x.Exp(x, big.NewInt(int64(min(b, 64+b%2))), nil)
	default:
		quotient, remainder := a/b, a%b
		if remainder != 0 && remainder < 0 != (b < 0) { // Python rounds down, and Go towards zero
			quotient, remainder = quotient-1, remainder+b
		}
		if operator == "%" {
			return remainder
		}
		return quotient
	}
	if !x.IsInt64() {
		r.fail("a number is past the limit of 64 bits")
	}
	return int(x.Int64())
}

var percentField = regexp.MustCompile(`%(?:\((\w+)\))?([-+ #0]*)(\d*)(\.\d+)?(.?)`)

// percentFormat is Python's "%s" % arguments.
func (r *renderer) percentFormat(format string, arguments value) string {
	remaining := []value{arguments}
	if several, ok := arguments.(*list); ok && several.isTuple {
		remaining = several.items
	}
	size := 0
	out := percentField.ReplaceAllStringFunc(format, func(field string) string {
		r.spend(1)
		parts := percentField.FindStringSubmatch(field)
		key, verb := parts[1], parts[5]
		var argument value
		switch {
		case verb == "%":
			return "%"
		case key != "":
			argument, remaining = r.item(arguments, key, ""), nil
		case len(remaining) == 0:
			r.fail("the format has more fields than there are values")
		default:
			argument, remaining = remaining[0], remaining[1:]
		}
		for _, digits := range []string{parts[3], strings.TrimPrefix(parts[4], ".")} {
			width, _ := strconv.Atoi(digits) // none is 0, and too many give the largest number
			r.reserve(1, width)
		}
		text := r.formatField("%"+parts[2]+parts[3]+parts[4], verb, argument)
		size += len(text)
		r.reserve(1, size)
		return text
	})
	if len(remaining) > 0 {
		r.fail("the format has fewer fields than there are values")
	}
	return out
}

func (r *renderer) formatField(flags, verb string, v value) string {
	switch verb {
	case "t":
		return strconv.FormatBool(r.truth(v))
	case "q":
		return strconv.Quote(r.text(v))
	case "s", "v":
		return fmt.Sprintf(flags+"s", r.text(v))
	case "r":
		return fmt.Sprintf(flags+"s", r.repr(v))
	case "d", "i":
		if fraction, ok := v.(float64); ok {
			v = int(fraction)
		}
		return fmt.Sprintf(flags+"d", r.integer(v))
	case "x", "X", "o", "c":
		return fmt.Sprintf(flags+verb, r.integer(v))
	case "f", "e", "E", "g", "G":
		return fmt.Sprintf(flags+verb, r.number(v))
	}
	r.fail("a format cannot have %%%s", verb)
	return ""
}
