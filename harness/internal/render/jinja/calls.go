package jinja

import "slices"

// argumentList is the arguments of a call, as they are written.
type argumentList struct {
	positional []expression
	names      []string
	named      []expression
	// spread and spreadNamed are *args and **kwargs.
	spread, spreadNamed expression
}

// arguments reads up to a closing parenthesis.
func (p *parser) arguments() (a argumentList) {
	p.commaSeparated(")", func() {
		switch t := p.peek(); {
		case p.accept("*"):
			a.spread = p.expression()
		case p.accept("**"):
			a.spreadNamed = p.expression()
		case t.kind == nameToken && p.accept(t.text, "="):
			a.names, a.named = append(a.names, t.text), append(a.named, p.expression())
		default:
			a.positional = append(a.positional, p.expression())
		}
	})
	return a
}

func (a argumentList) evaluate(s *scope, name string) *call {
	c := &call{scope: s, name: name, positional: evaluateAll(s, a.positional), named: newDict()}
	for i, v := range evaluateAll(s, a.named) {
		c.named.set(a.names[i], v)
	}
	if a.spread != nil {
		c.positional = append(c.positional, s.items(a.spread(s))...)
	}
	if a.spreadNamed != nil {
		c.named.update(s.dict(a.spreadNamed(s)))
	}
	return c
}

// call is one use of a filter, test, function, method or macro.
type call struct {
	*scope
	name       string
	positional []value
	named      *dict
	// The arguments that were read. Any other is refused, since to ignore it would give another result than Ansible's.
	readPositional int
	readNamed      []value
	readsAll       bool
}

// byName is the position of an argument that can only be named.
const byName = -1

func (c *call) optional(position int, name string, fallback value) value {
	if position != byName && position < len(c.positional) {
		c.readPositional = max(c.readPositional, position+1)
		return c.positional[position]
	}
	if v, ok := c.named.values[name]; ok {
		c.readNamed = append(c.readNamed, name)
		return v
	}
	return fallback
}

func (c *call) required(position int, name string) value {
	if _, named := c.named.values[name]; !named && position >= len(c.positional) {
		c.fail("%s needs the argument %q", c.name, name)
	}
	return c.optional(position, name, nil)
}

func (c *call) flag(position int, name string, fallback bool) bool {
	return c.truth(c.optional(position, name, fallback))
}

// from gives the positional arguments from one on.
func (c *call) from(position int) []value {
	c.readPositional = len(c.positional)
	return c.positional[min(position, len(c.positional)):]
}

// forward gives the call of the filter or test that the argument at a position names, with all that follow it.
func (c *call) forward(position int) *call {
	c.readsAll = true
	return &call{scope: c.scope, name: c.text(c.required(position, "name")), positional: c.from(position + 1), named: c.named}
}

func (c *call) refuseUnread() {
	if c.readsAll {
		return
	}
	if c.readPositional < len(c.positional) {
		c.fail("%s does not take %d arguments here", c.name, len(c.positional))
	}
	for _, name := range c.named.keys {
		if !slices.Contains(c.readNamed, name) {
			c.fail("%s does not take the argument %q here", c.name, name)
		}
	}
}

// function is a value that can be called.
type function struct{ run func(*call) value }

func invoke(callee value, c *call) value {
	if loop, ok := callee.(*loopState); ok && loop.recurse != nil {
		callee = &function{loop.recurse}
	}
	f, ok := c.defined(callee).(*function)
	if !ok {
		c.fail("%s cannot be called", describe(callee))
	}
	result := f.run(c)
	c.refuseUnread()
	return result
}
