package jinja

import (
	"strconv"
	"strings"
)

// This file is Jinja's grammar of expressions, from the loosest binding to the tightest.

// tuple reads "a" or "a, b".
func (p *parser) tuple(item func() expression) expression {
	at, items := p.position(), []expression{item()}
	if !p.sees(",") {
		return items[0]
	}
	for p.accept(",") && p.peek().kind != endOfTag {
		items = append(items, item())
	}
	return operation(at, func(s *scope) value { return &list{items: evaluateAll(s, items), isTuple: true} })
}

func evaluateAll(s *scope, expressions []expression) []value {
	s.spend(len(expressions))
	values := make([]value, len(expressions))
	for i, e := range expressions {
		values[i] = e(s)
	}
	return values
}

func (p *parser) expression() expression {
	p.nested()
	defer p.ascend()
	result := p.or()
	for p.accept("if") {
		at, then, condition, otherwise := p.position(), result, p.or(), constant(omitted{})
		if p.accept("else") {
			otherwise = p.expression()
		}
		result = operation(at, func(s *scope) value {
			if s.truth(condition(s)) {
				return then(s)
			}
			return otherwise(s)
		})
	}
	return result
}

func (p *parser) or() expression  { return p.logical("or", true, p.and) }
func (p *parser) and() expression { return p.logical("and", false, p.not) }

// logical gives the first operand whose truth is decisive, or else the last.
func (p *parser) logical(word string, decisive bool, operand func() expression) expression {
	result := operand()
	for p.accept(word) {
		at, left, right := p.position(), result, operand()
		result = operation(at, func(s *scope) value {
			first := left(s)
			if s.truth(first) == decisive {
				return first
			}
			return right(s)
		})
	}
	return result
}

func (p *parser) not() expression {
	if !p.accept("not") {
		return p.comparison()
	}
	p.nested()
	defer p.ascend()
	at, operand := p.position(), p.not()
	return operation(at, func(s *scope) value { return !s.truth(operand(s)) })
}

// comparison reads a chain such as 1 < a <= 3.
func (p *parser) comparison() expression {
	at, first := p.position(), p.arithmetic(0)
	var operators []string
	var operands []expression
	for {
		switch {
		case p.sees("==", "!=", "<", "<=", ">", ">=", "in"):
			operators = append(operators, p.next().text)
		case p.accept("not", "in"):
			operators = append(operators, "not in")
		case operators == nil:
			return first
		default:
			return operation(at, func(s *scope) value {
				left := first(s)
				for i, operator := range operators {
					right := operands[i](s)
					if !s.holds(left, operator, right) {
						return false
					}
					left = right
				}
				return true
			})
		}
		operands = append(operands, p.arithmetic(0))
	}
}

var precedence = [][]string{{"+", "-"}, {"~"}, {"*", "/", "//", "%"}, {"**"}}

func (p *parser) arithmetic(level int) expression {
	if level == len(precedence) {
		return p.filtered(p.signed())
	}
	result := p.arithmetic(level + 1)
	for p.sees(precedence[level]...) {
		at, left, operator, right := p.position(), result, p.next().text, p.arithmetic(level+1)
		result = operation(at, func(s *scope) value { return s.calculate(left(s), operator, right(s)) })
	}
	return result
}

func (p *parser) signed() expression {
	if !p.sees("-", "+") {
		return p.postfix(p.primary())
	}
	p.nested()
	defer p.ascend()
	at, sign, operand := p.position(), p.next().text, p.signed()
	return operation(at, func(s *scope) value { return s.calculate(0, sign, operand(s)) })
}

// filtered reads the filters and tests that follow an operand.
func (p *parser) filtered(result expression) expression {
	for {
		switch {
		case p.accept("|"):
			result = p.filter(result)
		case p.accept("is"):
			result = p.test(result)
		default:
			return result
		}
	}
}

func (p *parser) filter(operand expression) expression {
	at, name, arguments := p.position(), p.dottedName(), argumentList{}
	if p.accept("(") {
		arguments = p.arguments()
	}
	return operation(at, func(s *scope) value { return applyFilter(operand(s), arguments.evaluate(s, name)) })
}

func (p *parser) test(operand expression) expression {
	negated := p.accept("not")
	at, name, arguments := p.position(), p.testName(), argumentList{}
	switch kind := p.peek().kind; {
	case p.accept("("):
		arguments = p.arguments()
	case p.sees("else", "or", "and", "if"):
	case kind == nameToken || kind == stringToken || kind == numberToken || p.sees("[", "{"): // is divisibleby 3
		arguments.positional = []expression{p.postfix(p.primary())}
	}
	return operation(at, func(s *scope) value { return applyTest(operand(s), arguments.evaluate(s, name)) != negated })
}

func (p *parser) testName() string {
	if p.sees("==", "!=", "<", "<=", ">", ">=") {
		return p.next().text
	}
	return p.dottedName()
}

// dottedName reads a name such as ansible.utils.ipwrap.
func (p *parser) dottedName() string {
	parts := []string{p.name()}
	for p.accept(".") {
		parts = append(parts, p.name())
	}
	return strings.Join(parts, ".")
}

// postfix reads the attributes, subscripts and calls that follow an operand.
func (p *parser) postfix(result expression, path string) expression {
	for {
		at, operand, owner := p.position(), result, path
		switch {
		case p.accept("."):
			if p.peek().kind == numberToken {
				index := p.number()
				result = operation(at, func(s *scope) value { return s.item(operand(s), index, owner) })
				path = ""
				continue
			}
			name := p.name()
			isCalled := p.sees("(")
			result = operation(at, func(s *scope) value {
				if isCalled {
					return s.method(operand(s), name, owner)
				}
				return s.item(operand(s), name, owner) // so that a key such as "values" is not taken for a method
			})
			path = extendPath(path, name)
		case p.accept("["):
			key := p.peek()
			result, path = operation(at, p.subscript(operand, owner)), ""
			if key.kind == stringToken {
				path = extendPath(owner, key.text)
			}
		case p.accept("("):
			arguments := p.arguments()
			result = operation(at, func(s *scope) value { return invoke(operand(s), arguments.evaluate(s, owner)) })
			path = ""
		default:
			return result
		}
	}
}

// extendPath names a part of a variable for messages, for as long as the name is short enough to help.
func extendPath(path, key string) string {
	if path == "" || len(path) > 100 {
		return ""
	}
	return path + "." + key
}

// subscript reads "key]" or "start:stop:step]".
func (p *parser) subscript(operand expression, path string) expression {
	var parts []expression
	for {
		if p.sees(":") || p.sees("]") && parts != nil {
			parts = append(parts, constant(nil))
		} else {
			parts = append(parts, p.expression())
		}
		if len(parts) == 3 || !p.accept(":") {
			break
		}
	}
	p.expect("]")
	if len(parts) == 1 {
		return func(s *scope) value { return s.item(operand(s), parts[0](s), path) }
	}
	parts = append(parts, constant(nil))
	return func(s *scope) value { return s.slice(operand(s), parts[0](s), parts[1](s), parts[2](s)) }
}

// primary gives an operand, and its name if it is a variable.
func (p *parser) primary() (expression, string) {
	at, t := p.position(), p.peek()
	switch {
	case t.kind == nameToken:
		p.next()
		if v, ok := constants[t.text]; ok {
			return constant(v), ""
		}
		return operation(at, func(s *scope) value { return s.lookup(t.text) }), t.text
	case t.kind == numberToken:
		return constant(p.number()), ""
	case t.kind == stringToken:
		return operation(at, constant(p.adjacentStrings())), ""
	case p.accept("("):
		items, comma := p.items(")")
		if len(items) == 1 && !comma {
			return items[0], ""
		}
		return operation(at, func(s *scope) value { return &list{items: evaluateAll(s, items), isTuple: true} }), ""
	case p.accept("["):
		items, _ := p.items("]")
		return operation(at, func(s *scope) value { return listOf(evaluateAll(s, items)) }), ""
	case p.accept("{"):
		return operation(at, p.pairs()), ""
	}
	p.unexpected("an expression")
	return nil, ""
}

func (p *parser) items(closing string) (items []expression, comma bool) {
	comma = p.commaSeparated(closing, func() { items = append(items, p.expression()) })
	return items, comma
}

func (p *parser) pairs() expression {
	var keys, values []expression
	p.commaSeparated("}", func() {
		keys = append(keys, p.expression())
		p.expect(":")
		values = append(values, p.expression())
	})
	return func(s *scope) value {
		d := newDict()
		for i, key := range evaluateAll(s, keys) {
			d.set(s.key(key), values[i](s))
		}
		return d
	}
}

func (p *parser) adjacentStrings() string {
	var joined strings.Builder
	for p.peek().kind == stringToken {
		text := p.next().text
		if !p.keepsBackslashes {
			text = unescape(text)
		}
		joined.WriteString(text)
	}
	return joined.String()
}

func (p *parser) number() value {
	t := p.next()
	if whole, err := strconv.ParseInt(t.text, 0, 0); err == nil {
		return int(whole)
	}
	fraction, err := strconv.ParseFloat(t.text, 64)
	if err != nil || !strings.ContainsAny(t.text, ".eE") {
		p.failAt(p.file, t.line, "cannot read %s as a number of 64 bits", t.text)
	}
	return fraction
}
