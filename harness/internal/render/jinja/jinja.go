// Package jinja renders templates as Ansible's template module does.
//
// It parses and evaluates templates itself, and takes only filters and methods from the gonja library (see gonja.go).
// gonja 2.9 cannot render as Ansible does: it has no way to evaluate a variable only when it is used, it sorts the keys
// of maps, and it refuses "a if b else c" inside another expression. Kubespray's defaults need all three. Nor can it
// be bounded: nothing can stop a loop or a text that grows, and a macro that calls itself ends the process.
//
// A template is compiled to closures. As in text/template, a fault unwinds them with a panic, which run turns into an error.
package jinja

import (
	"context"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

// Template is a file to render.
type Template struct {
	File string
	Text []byte
	// Open reads a file that the template includes or looks up, and gives its name for messages.
	// The error for one that does not exist is fs.ErrNotExist.
	Open func(name string) (file string, text []byte, err error)
}

// Render gives the template's output. Its error is input.Problems, or wraps that of Open.
func (t Template) Render(ctx context.Context, vars Variables) ([]byte, error) {
	r := newRenderer(input.Pos{File: t.File}, vars)
	r.open = t.Open
	out, err := run(ctx, r, func() string { return r.renderFile(t.File, t.Text, r.newScope()) })
	return []byte(out), err
}

// renderer is the state of one rendering.
type renderer struct {
	budget
	vars Variables
	open func(name string) (string, []byte, error)
	// offClock takes work for run to do, which does not count towards the time limit.
	offClock chan func()
	// at is the line of a template that is being evaluated. It is atomic because run reads it when the time is up.
	at atomic.Pointer[input.Pos]
	// through holds the variables that are being evaluated for that line, outermost first.
	through []variableUse
	// resolved holds the variables that have been evaluated, and compiled the files that have been included.
	resolved map[string]value
	compiled map[string]*compiled
	// folders holds the folder of each included file, relative to the template.
	folders map[string]string
}

func newRenderer(at input.Pos, vars Variables) *renderer {
	r := &renderer{vars: vars, resolved: map[string]value{}, compiled: map[string]*compiled{}, folders: map[string]string{}}
	r.offClock, r.abandoned = make(chan func()), make(chan struct{})
	r.at.Store(&at)
	return r
}

// run does the work in a goroutine of its own, so that even one slow call of a library cannot outlast the time limit.
func run[T any](ctx context.Context, r *renderer, work func() T) (T, error) {
	var result, nothing T
	done := make(chan error, 1)
	go func() {
		defer func() { done <- r.explain(recover()) }()
		result = work()
	}()
	defer close(r.abandoned)
	for left := maxTime; ; {
		started := time.Now()
		select {
		case err := <-done:
			return result, err
		case do := <-r.offClock:
			left -= time.Since(started)
			do()
		case <-ctx.Done():
			return nothing, fmt.Errorf("rendering %s: %w", r.at.Load().Where(), context.Cause(ctx))
		case <-time.After(left):
			return nothing, input.Problems{{Pos: *r.at.Load(), Message: fmt.Sprintf("rendering is past the limit of %s", maxTime)}}
		}
	}
}

// readError is a file that exists and could not be read. It keeps its cause, since a failed download is not bad input.
type readError struct{ error }

func (r *renderer) explain(panicked any) error {
	switch fault := panicked.(type) {
	case nil:
		return nil
	case input.Problem:
		return input.Problems{fault}
	case *undefined:
		return input.Problems{fault.problem(r.vars)}
	case readError:
		return fault.error
	default: // a library's answer to some operands
		return input.Problems{{Pos: *r.at.Load(), Message: fmt.Sprint(fault)}}
	}
}

// fail stops the rendering. It returns nothing; its result lets a caller write "return r.fail(...)".
func (r *renderer) fail(format string, args ...any) value {
	panic(input.Problem{Pos: *r.at.Load(), Message: fmt.Sprintf(format, args...) + describeUses(r.through)})
}

func (r *renderer) failWithAdvice(advice, format string, args ...any) value {
	panic(input.Problem{Pos: *r.at.Load(), Message: fmt.Sprintf(format, args...) + describeUses(r.through) + "; " + advice})
}

func (r *renderer) check(err error) {
	if err != nil {
		r.fail("%v", secret.Error(err))
	}
}

// scope holds the names that a template has set. Under the outermost one lie the variables.
type scope struct {
	*renderer
	locals map[string]value
	outer  *scope
	// page is the template that is being rendered, with those that it extends.
	page *page
}

func (r *renderer) newScope() *scope {
	return &scope{renderer: r, locals: map[string]value{}}
}

func (s *scope) inner() *scope {
	return &scope{renderer: s.renderer, locals: map[string]value{}, outer: s, page: s.page}
}

func (s *scope) lookup(name string) value {
	for around := s; around != nil; around = around.outer {
		if v, ok := around.locals[name]; ok {
			return v
		}
	}
	if name == "self" && s.page != nil {
		return s.blocksByName()
	}
	return s.variable(name)
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

func fileText(data []byte) string { return lineEnds.Replace(string(input.ToUTF8(data))) }

func (r *renderer) renderFile(file string, data []byte, s *scope) string {
	source := fileText(data)
	var out strings.Builder
	r.compile(file, source).execute(s, &out)
	return keepLastNewlines(source, out.String())
}

// keepLastNewlines ends the output with as many newlines as its source, as Ansible does.
func keepLastNewlines(source, out string) string {
	count := func(text string) int { return len(text) - len(strings.TrimRight(text, "\n")) }
	return out + strings.Repeat("\n", max(0, count(source)-count(out)))
}
