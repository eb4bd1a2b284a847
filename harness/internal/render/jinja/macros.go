package jinja

import (
	"slices"
	"strings"
)

type macro struct {
	parameters []string
	// defaults has nil for a parameter with none.
	defaults []expression
	body     statement
	// takesMore: the body uses varargs or kwargs.
	takesMore bool
}

// parameters reads up to a closing parenthesis.
func (p *parser) parameters() (m macro) {
	p.commaSeparated(")", func() {
		m.parameters = append(m.parameters, p.name())
		var fallback expression
		if p.accept("=") {
			fallback = p.expression()
		}
		m.defaults = append(m.defaults, fallback)
	})
	return m
}

func (p *parser) macroBody(m *macro, opening token) {
	before := p.tokens
	m.body = p.bodyOf(opening)
	m.takesMore = slices.ContainsFunc(before[:len(before)-len(p.tokens)], func(t token) bool {
		return t.kind == nameToken && (t.text == "varargs" || t.text == "kwargs")
	})
}

func (p *parser) macroTag(opening token) statement {
	name := p.name()
	p.expect("(")
	m := p.parameters()
	p.macroBody(&m, opening)
	return silent(func(s *scope) { s.locals[name] = m.definedIn(s) })
}

// callTag calls a macro, and gives it the tag's body as caller().
func (p *parser) callTag(opening token) statement {
	var caller macro
	if p.accept("(") {
		caller = p.parameters()
	}
	path := strings.Split(p.dottedName(), ".")
	p.expect("(")
	arguments := p.arguments()
	p.macroBody(&caller, opening)
	return output(func(s *scope) value {
		callee := s.lookup(path[0])
		for _, name := range path[1:] {
			callee = s.item(callee, name, path[0])
		}
		c := arguments.evaluate(s, path[len(path)-1])
		c.named.set("caller", caller.definedIn(s))
		return invoke(callee, c)
	})
}

func (m macro) definedIn(s *scope) *function {
	return &function{func(c *call) value {
		s.descend()
		defer s.ascend()
		s.spend(len(m.parameters))
		inner := s.inner()
		for i, name := range m.parameters {
			missing := s.undefinedBecause("%s needs the argument %q", c.name, name)
			v := c.optional(i, name, missing)
			if v == value(missing) && m.defaults[i] != nil {
				v = m.defaults[i](inner)
			}
			inner.locals[name] = v
		}
		if caller := c.optional(byName, "caller", nil); caller != nil {
			inner.locals["caller"] = caller
		}
		if m.takesMore {
			others := newDict()
			for _, name := range c.named.keys {
				if !slices.Contains(c.readNamed, name) {
					others.set(name, c.named.values[name])
				}
			}
			inner.locals["varargs"], inner.locals["kwargs"] = &list{items: c.from(len(m.parameters)), isTuple: true}, others
			c.readsAll = true
		}
		return capture(m.body, inner)
	}}
}
