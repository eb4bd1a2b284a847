package jinja

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// compiled is a template that is ready to run.
type compiled struct {
	body   statement
	blocks map[string]statement
}

// compile takes no file for the value of a variable.
func (r *renderer) compile(file, source string) *compiled {
	r.handle(len(source))
	p := &parser{renderer: r, file: file, tokens: r.newLexer(file, source).template(), blocks: map[string]statement{}}
	body, _ := p.body(token{})
	return &compiled{body, p.blocks}
}

// page is a template and those that it extends.
type page struct {
	// blocks holds each block's versions, the one that overrides the others first.
	blocks map[string][]statement
	// parent is set by extends, and is rendered next.
	parent    *compiled
	extendsAt *input.Pos
}

func (t *compiled) execute(s *scope, out *strings.Builder) {
	s.page = &page{blocks: map[string][]statement{}}
	t.extend(s, out)
}

func (t *compiled) extend(s *scope, out *strings.Builder) {
	s.descend()
	defer s.ascend()
	s.spend(len(t.blocks))
	for name, block := range t.blocks {
		s.page.blocks[name] = append(s.page.blocks[name], block)
	}
	s.page.parent = nil
	own := capture(t.body, s)
	if s.page.parent == nil {
		s.write(out, own)
	} else {
		s.at.Store(s.page.extendsAt)
		s.page.parent.extend(s, out)
	}
}

// read gives no file for a name that does not exist.
func (r *renderer) read(name string) (file string, data []byte) {
	if r.open == nil {
		return "", nil
	}
	// Such a value may come from --set, and so from a CI input.
	if slices.ContainsFunc(r.through, func(use variableUse) bool { return use.at.File == "" }) {
		r.fail("a variable under vars cannot read a file")
	}
	r.spend(1000) // so that a loop cannot ask a server without end
	var err error
	opened := make(chan struct{})
	open := func() {
		defer close(opened)
		file, data, err = r.open(name)
	}
	select {
	case r.offClock <- open:
		<-opened
	case <-r.abandoned:
		r.fail("rendering was stopped")
	}
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		panic(readError{fmt.Errorf("%s: %w", r.at.Load().Where(), err)})
	}
	r.handle(len(data))
	return file, data
}

func (r *renderer) failToFind(name string) { r.fail("there is no file %q beside the template", name) }

// load compiles the first that exists of one name or a list. If the file is optional, it may give nil.
func (r *renderer) load(names value, optional bool) *compiled {
	choices := []value{names}
	if several, ok := names.(*list); ok {
		choices = several.items
	}
	// Ansible looks beside the outermost template. Next comes the folder of the file that asks.
	for _, folder := range []string{"", r.folders[r.at.Load().File]} {
		for _, choice := range choices {
			r.spend(1)
			if found := r.loadOne(path.Join(folder, r.text(choice))); found != nil {
				return found
			}
		}
	}
	if !optional {
		r.failToFind(r.text(names))
	}
	return nil
}

func (r *renderer) loadOne(name string) *compiled {
	if _, tried := r.compiled[name]; !tried {
		r.compiled[name] = nil
		if file, data := r.read(name); file != "" {
			r.folders[file] = path.Dir(name)
			r.compiled[name] = r.compile(file, fileText(data))
		}
	}
	return r.compiled[name]
}

// context reads "with context" or "without context", and gives the scope that the other template runs in.
func (p *parser) context(byDefault bool) func(*scope) *scope {
	if p.accept("with", "context") || !p.accept("without", "context") && byDefault {
		return (*scope).inner
	}
	return func(s *scope) *scope { return s.newScope() }
}

func (p *parser) includeTag() statement {
	names, optional, scopeFor := p.expression(), p.accept("ignore", "missing"), p.context(true)
	return func(s *scope, out *strings.Builder) flow {
		if included := s.load(names(s), optional); included != nil {
			included.execute(scopeFor(s), out)
		}
		return proceed
	}
}

// exports runs a template for the macros and values that it sets.
func (s *scope) exports(name value) *object {
	s.load(name, false).execute(s, &strings.Builder{})
	return &object{s.locals}
}

func (p *parser) importTag() statement {
	file := p.expression()
	p.expect("as")
	name, scopeFor := p.name(), p.context(false)
	return silent(func(s *scope) { s.locals[name] = scopeFor(s).exports(file(s)) })
}

func (p *parser) fromTag() statement {
	file := p.expression()
	p.expect("import")
	imported := map[string]string{}
	for more := true; more; more = p.accept(",") {
		name := p.name()
		alias := name
		if p.accept("as") {
			alias = p.name()
		}
		imported[alias] = name
	}
	scopeFor := p.context(false)
	return silent(func(s *scope) {
		exports := scopeFor(s).exports(file(s))
		for alias, name := range imported {
			s.locals[alias] = s.item(exports, name, "the imported template")
		}
	})
}

func (p *parser) extendsTag() statement {
	file := p.expression()
	return silent(func(s *scope) { s.page.parent, s.page.extendsAt = s.load(file(s), false), s.at.Load() })
}

func (p *parser) blockTag(opening token) statement {
	name := p.name()
	p.accept("scoped")
	p.blocks[name] = p.bodyOf(opening)
	p.accept(name)
	return output(func(s *scope) value {
		if s.page.parent != nil { // it is the parent that places the block
			return nil
		}
		return s.block(s.page.blocks[name])
	})
}

func (s *scope) block(versions []statement) string {
	if len(versions) == 0 {
		s.fail("no template that this one extends has such a block")
	}
	s.descend()
	defer s.ascend()
	inner := s.inner()
	inner.locals["super"] = &function{func(*call) value { return s.block(versions[1:]) }}
	return capture(versions[0], inner)
}

// blocksByName is the value of "self".
func (s *scope) blocksByName() *object {
	self := &object{map[string]value{}}
	s.spend(len(s.page.blocks))
	for name, versions := range s.page.blocks {
		self.attributes[name] = &function{func(*call) value { return s.block(versions) }}
	}
	return self
}
