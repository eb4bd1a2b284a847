package jinja

import (
	"slices"
	"strconv"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// An expression is compiled to the function that evaluates it.
type expression func(*scope) value

type parser struct {
	*renderer
	file   string
	tokens []token
	blocks map[string]statement
	// keepsBackslashes: Ansible does not read the escapes of strings inside a variable's {{ }}.
	keepsBackslashes bool
	// escapes is true inside {% autoescape true %}.
	escapes bool
}

func (p *parser) peek() token { return p.tokens[0] }

func (p *parser) next() token {
	t := p.peek()
	if t.kind != endOfFile {
		p.tokens = p.tokens[1:]
	}
	return t
}

// sees reports whether the next token is one of these names or operators.
func (p *parser) sees(words ...string) bool {
	t := p.peek()
	return (t.kind == nameToken || t.kind == operatorToken) && slices.Contains(words, t.text)
}

// accept passes over a run of names or operators, if all of it is next.
func (p *parser) accept(words ...string) bool {
	before := p.tokens
	for _, word := range words {
		if !p.sees(word) {
			p.tokens = before
			return false
		}
		p.next()
	}
	return true
}

func (p *parser) expect(word string) {
	if !p.accept(word) {
		p.unexpected(strconv.Quote(word))
	}
}

func (p *parser) name() string {
	if p.peek().kind != nameToken {
		p.unexpected("a name")
	}
	return p.next().text
}

func (p *parser) unexpected(wanted string) {
	t := p.peek()
	found := strconv.Quote(t.text)
	if t.kind == stringToken { // it may be a secret
		found = "a string"
	} else if p.sees(".") { // as a field of a Go template starts
		found += rawHint
	}
	p.failAt(p.file, t.line, "expected %s, and found %s", wanted, found)
}

// position gives the line of the next token, or nil in the value of a variable.
func (p *parser) position() *input.Pos {
	if p.file == "" {
		return nil
	}
	return &input.Pos{File: p.file, Line: p.peek().line}
}

// nested counts one level of syntax, until ascend.
func (p *parser) nested() {
	if p.depth >= maxDepth {
		p.failAt(p.file, p.peek().line, "nesting is past the limit of %d levels; does something include, call or hold itself?", maxDepth)
	}
	p.descend()
}

// operation makes an expression count towards the limits, and fail at its own line.
func operation(at *input.Pos, evaluate expression) expression {
	return func(s *scope) value {
		before := s.at.Load()
		if at != nil {
			s.at.Store(at)
		}
		s.spend(1)
		s.operations++
		if s.operations > maxOperations {
			s.fail("an expression is past the limit of %d operations in a chain", maxOperations)
		}
		result := evaluate(s)
		if text, ok := result.(string); ok {
			s.handle(len(text))
		}
		s.operations--
		s.at.Store(before)
		return result
	}
}

func constant(v value) expression { return func(*scope) value { return v } }

// commaSeparated reads items up to a closing bracket, and reports whether it met a comma.
func (p *parser) commaSeparated(closing string, item func()) (comma bool) {
	for !p.accept(closing) {
		item()
		if !p.accept(",") {
			p.expect(closing)
			break
		}
		comma = true
	}
	return comma
}

var constants = map[string]value{"true": true, "True": true, "false": false, "False": false, "none": nil, "None": nil, "nil": nil}

const literalPunctuation = "[]{}(),:-"

// literal reads text that is nothing but data, written as in Python or JSON.
func (r *renderer) literal(text string) (data value, ok bool) {
	l := r.newLexer("", text)
	for l.skipSpace(); l.rest() != ""; l.skipSpace() {
		if !l.word() {
			return nil, false
		}
		last := &l.tokens[len(l.tokens)-1]
		if last.kind == nameToken && last.text == "null" {
			last.text = "None"
		}
		_, isConstant := constants[last.text]
		isName := last.kind == nameToken && (!isConstant || last.text == "nil" || last.text == "none")
		isOperator := last.kind == operatorToken && !strings.Contains(literalPunctuation, last.text)
		if isName || isOperator {
			return nil, false
		}
	}
	l.emit(endOfFile, "")
	depth, operations := r.depth, r.operations
	defer func() {
		if recover() != nil { // it is not data after all
			r.depth, r.operations, data, ok = depth, operations, nil, false
		}
	}()
	p := &parser{renderer: r, tokens: l.tokens}
	data = p.tuple(p.expression)(r.newScope())
	return data, p.peek().kind == endOfFile
}
