package jinja

import (
	"slices"
	"strings"
)

// A statement is compiled to the function that writes its output.
type statement func(*scope, *strings.Builder) flow

// flow is where a statement sends the loop around it.
type flow int

const (
	proceed flow = iota
	continueLoop
	breakLoop
)

// body reads statements up to one of the given tags, and gives that tag's name. With none, it reads to the end.
func (p *parser) body(opening token, closing ...string) (statement, string) {
	p.nested()
	defer p.ascend()
	var statements []statement
	sequence := func(s *scope, out *strings.Builder) flow {
		for _, each := range statements {
			next := each(s, out)
			if next != proceed {
				return next
			}
		}
		return proceed
	}
	for {
		at, t := p.position(), p.next()
		var next statement
		switch {
		case t.kind == endOfFile && closing != nil:
			p.failAt(p.file, opening.line, "%s has no %s", opening.text, closing[len(closing)-1])
		case t.kind == endOfFile:
			return sequence, ""
		case t.kind == plainText:
			next = output(constant(t.text))
		case t.kind == startOfOutput:
			p.keepsBackslashes = p.file == ""
			next = output(p.printed())
			p.keepsBackslashes = false
			p.endTag()
		case p.sees(closing...):
			return sequence, p.next().text
		default:
			next = p.tag()
			p.endTag()
		}
		statements = append(statements, func(s *scope, out *strings.Builder) flow {
			return operation(at, func(s *scope) value { return next(s, out) })(s).(flow)
		})
	}
}

func (p *parser) endTag() {
	if p.peek().kind != endOfTag {
		p.unexpected("the end of the tag")
	}
	p.next()
}

// bodyOf ends an opening tag, and reads up to its closing one.
func (p *parser) bodyOf(opening token) statement {
	p.endTag()
	body, _ := p.body(opening, "end"+opening.text)
	return body
}

func output(e expression) statement {
	return func(s *scope, out *strings.Builder) flow {
		v := e(s)
		if v != nil { // Ansible prints None as nothing
			s.write(out, s.text(v))
		}
		return proceed
	}
}

// silent makes a statement that writes nothing.
func silent(do func(*scope)) statement {
	return func(s *scope, _ *strings.Builder) flow {
		do(s)
		return proceed
	}
}

func capture(body statement, s *scope) string {
	var out strings.Builder
	body(s, &out)
	return out.String()
}

// tag reads a statement, but for the closing delimiter of its last tag.
func (p *parser) tag() statement {
	opening := p.peek()
	switch p.name() {
	case "if":
		return p.ifTag(opening)
	case "for":
		return p.forTag(opening)
	case "break":
		return func(*scope, *strings.Builder) flow { return breakLoop }
	case "continue":
		return func(*scope, *strings.Builder) flow { return continueLoop }
	case "set":
		return p.setTag(opening)
	case "with", "trans": // there is nothing to translate to
		return p.withTag(opening)
	case "do":
		e := p.tuple(p.expression)
		return silent(func(s *scope) { s.defined(e(s)) })
	case "filter":
		var body statement
		filtered := p.filtered(p.filter(func(s *scope) value { return capture(body, s.inner()) }))
		body = p.bodyOf(opening)
		return output(filtered)
	case "macro":
		return p.macroTag(opening)
	case "call":
		return p.callTag(opening)
	case "include":
		return p.includeTag()
	case "import":
		return p.importTag()
	case "from":
		return p.fromTag()
	case "extends":
		return p.extendsTag()
	case "block":
		return p.blockTag(opening)
	case "autoescape":
		return p.autoescapeTag(opening)
	}
	p.failAt(p.file, opening.line, "unexpected tag %q", opening.text)
	return nil
}

func (p *parser) autoescapeTag(opening token) statement {
	before := p.escapes
	defer func() { p.escapes = before }()
	p.escapes = constants[p.name()] == true
	return p.bodyOf(opening)
}

// printed reads the expression of a {{ }}. Under autoescape it is escaped, unless its last filter has seen to that.
func (p *parser) printed() expression {
	before := p.tokens
	e := p.tuple(p.expression)
	last := before[len(before)-len(p.tokens)-1]
	if !p.escapes || last.kind == nameToken && slices.Contains([]string{"safe", "e", "escape", "forceescape"}, last.text) {
		return e
	}
	return func(s *scope) value { return applyFilter(s.text(e(s)), argumentList{}.evaluate(s, "escape")) }
}

func (p *parser) ifTag(opening token) statement {
	var conditions []expression
	var branches []statement
	for closing := "elif"; closing != "endif"; {
		condition, next := constant(true), []string{"endif"}
		if closing == "elif" {
			condition, next = p.tuple(p.expression), []string{"elif", "else", "endif"}
		}
		p.endTag()
		var branch statement
		branch, closing = p.body(opening, next...)
		conditions, branches = append(conditions, condition), append(branches, branch)
	}
	return func(s *scope, out *strings.Builder) flow {
		for i, condition := range conditions {
			if s.truth(condition(s)) {
				return branches[i](s, out)
			}
		}
		return proceed
	}
}

// An assignment gives a value to the left side of a set or a for.
type assignment func(*scope, value)

// target reads "a", "a, (b, c)" or "namespace.a".
func (p *parser) target() assignment {
	p.nested()
	defer p.ascend()
	targets := []assignment{p.oneTarget()}
	for p.accept(",") {
		targets = append(targets, p.oneTarget())
	}
	if len(targets) == 1 {
		return targets[0]
	}
	return func(s *scope, v value) {
		items := s.items(v)
		if len(items) != len(targets) {
			s.fail("cannot give %d values to %d names", len(items), len(targets))
		}
		for i, assign := range targets {
			assign(s, items[i])
		}
	}
}

func (p *parser) oneTarget() assignment {
	if p.accept("(") {
		inner := p.target()
		p.expect(")")
		return inner
	}
	name := p.name()
	if !p.accept(".") {
		return func(s *scope, v value) { s.locals[name] = v }
	}
	attribute := p.name()
	return func(s *scope, v value) {
		namespace, ok := s.defined(s.lookup(name)).(*object)
		if !ok {
			s.fail("only the attributes of a namespace() can be set, and %s is not one", name)
		}
		namespace.attributes[attribute] = v
	}
}

func (p *parser) setTag(opening token) statement {
	assign := p.target()
	var e expression
	if p.accept("=") {
		e = p.tuple(p.expression)
	} else {
		var body statement
		e = p.filtered(func(s *scope) value { return capture(body, s.inner()) })
		body = p.bodyOf(opening)
	}
	return silent(func(s *scope) { assign(s, e(s)) })
}

func (p *parser) withTag(opening token) statement {
	var names []string
	var values []expression
	for p.peek().kind != endOfTag {
		names = append(names, p.name())
		p.expect("=")
		values = append(values, p.expression())
		p.accept(",")
	}
	body := p.bodyOf(opening)
	return func(s *scope, out *strings.Builder) flow {
		inner := s.inner()
		for i, v := range evaluateAll(s, values) {
			inner.locals[names[i]] = v
		}
		return body(inner, out)
	}
}

type forLoop struct {
	assign      assignment
	condition   expression
	isRecursive bool
	// takesPairs: "for key, value in map" gets the map's items, where Ansible would refuse it.
	takesPairs      bool
	body, otherwise statement
}

func (p *parser) forTag(opening token) statement {
	loop := forLoop{takesPairs: len(p.tokens) > 1 && p.tokens[1].text == ","}
	loop.assign = p.target()
	p.expect("in")
	over := p.tuple(p.or)
	if p.accept("if") {
		loop.condition = p.expression()
	}
	loop.isRecursive = p.accept("recursive")
	p.endTag()
	var closing string
	loop.body, closing = p.body(opening, "else", "endfor")
	if closing == "else" {
		loop.otherwise = p.bodyOf(opening)
	}
	return func(s *scope, out *strings.Builder) flow { return loop.run(s, out, over(s), 0) }
}

func (f forLoop) run(s *scope, out *strings.Builder, over value, depth int) flow {
	items := s.items(over)
	if d, isMap := over.(*dict); isMap && f.takesPairs {
		for i, key := range items {
			items[i] = tupleOf(key, d.values[key])
		}
	}
	if f.condition != nil {
		items = slices.DeleteFunc(items, func(item value) bool {
			inner := s.inner()
			f.assign(inner, item)
			return !s.truth(f.condition(inner))
		})
	}
	if len(items) == 0 && f.otherwise != nil {
		return f.otherwise(s.inner(), out)
	}
	state := &loopState{items: items, depth: depth}
	if f.isRecursive {
		state.recurse = func(c *call) value {
			s.descend()
			defer s.ascend()
			var nested strings.Builder
			f.run(s, &nested, c.required(0, "items"), depth+1)
			return nested.String()
		}
	}
	for i, item := range items {
		state.index = i
		inner := s.inner()
		inner.locals["loop"] = state
		f.assign(inner, item)
		if f.body(inner, out) == breakLoop {
			break
		}
	}
	return proceed
}

// loopState is the value of "loop" inside a for.
type loopState struct {
	items        []value
	index, depth int
	lastChanged  value
	recurse      func(*call) value
}

func (l *loopState) attribute(name string) (value, bool) {
	switch name {
	case "index":
		return l.index + 1, true
	case "index0":
		return l.index, true
	case "revindex":
		return len(l.items) - l.index, true
	case "revindex0":
		return len(l.items) - l.index - 1, true
	case "first":
		return l.index == 0, true
	case "last":
		return l.index == len(l.items)-1, true
	case "length":
		return len(l.items), true
	case "depth":
		return l.depth + 1, true
	case "depth0":
		return l.depth, true
	case "previtem":
		return l.items[max(0, l.index-1)], l.index > 0
	case "nextitem":
		return l.items[min(len(l.items)-1, l.index+1)], l.index < len(l.items)-1
	case "cycle":
		return &function{func(c *call) value {
			c.required(0, "items")
			return c.from(0)[l.index%len(c.positional)]
		}}, true
	case "changed":
		return &function{func(c *call) value {
			before := l.lastChanged
			l.lastChanged = listOf(c.from(0))
			return !c.equal(before, l.lastChanged)
		}}, true
	}
	return nil, false
}
