// Package jinja renders templates as Ansible's template module does.
package jinja

import (
	"fmt"
	"math"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/nikolalohinski/gonja/v2"
	"github.com/nikolalohinski/gonja/v2/config"
	"github.com/nikolalohinski/gonja/v2/exec"
	"github.com/nikolalohinski/gonja/v2/loaders"
	"github.com/nikolalohinski/gonja/v2/parser"
	"github.com/nikolalohinski/gonja/v2/tokens"

	"github.com/kube-rehearse/rehearse/harness/internal/input"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

// Render gives a template's output. Its error is scenario.Problems.
func Render(file string, text []byte, vars scenario.Values) (out []byte, err error) {
	source := strings.ReplaceAll(string(input.ToUTF8(text)), "\r\n", "\n")
	defer func() {
		if panicked := recover(); panicked != nil { // gonja's answer to some operands, such as a modulus of zero
			err = fmt.Errorf("%v", panicked)
		}
		if err != nil {
			err = input.Problems{explain(file, strings.Replace(err.Error(), source, "", 1), vars)}
		}
	}()
	settings := config.New()
	settings.StrictUndefined, settings.TrimBlocks, settings.KeepTrailingNewline = true, true, true
	// A template from a URL has no folder, and so can include nothing.
	siblings := loaders.MustNewMemoryLoader(map[string]string{"/none": ""})
	if folder, err := loaders.NewFileSystemLoader(filepath.Dir(file)); err == nil {
		siblings = folder
	}
	loader, err := loaders.NewShiftedLoader(file, strings.NewReader(source), siblings)
	if err != nil {
		return nil, err
	}
	environment := *gonja.DefaultEnvironment
	environment.Filters, environment.Tests = filters(), tests()
	template, err := exec.NewTemplate(file, settings, loader, &environment)
	if err != nil {
		// Not every syntax error says where, so see where the parser stops.
		stopped := parser.NewParser(file, tokens.LexAll(source, settings), settings, loader, environment.ControlStructures)
		if _, again := stopped.Parse(); again != nil && !lineNumber.MatchString(again.Error()) {
			err = fmt.Errorf("%w (near line %d)", err, stopped.Current().Line)
		}
		return nil, err
	}
	context := exec.EmptyContext()
	for name, value := range vars {
		context.Set(name, withIntegers(value))
	}
	return template.ExecuteToBytes(context)
}

// withIntegers undoes JSON's having one kind of number, or 2 would print as 2.0.
func withIntegers(value any) any {
	switch value := value.(type) {
	case float64:
		if value == math.Trunc(value) {
			return int(value)
		}
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = withIntegers(item)
		}
		return list
	case map[string]any:
		copied := map[string]any{}
		for key, item := range value {
			copied[key] = withIntegers(item)
		}
		return copied
	}
	return value
}

// gonja's errors are text, wrapped once for each level of the template.
var (
	lineNumber    = regexp.MustCompile(`(?i)\bline[ :=]+(\d+)`)
	undefinedName = regexp.MustCompile(`Unable to evaluate name "([^"]+)"`)
	unknownName   = regexp.MustCompile(`(filter|test) '([^']+)' not found`)
	refusedCall   = regexp.MustCompile(`invalid call to (.*)`)
)

func explain(file, message string, vars scenario.Values) input.Problem {
	p := input.Problem{Pos: input.Pos{File: file}, Message: strings.TrimPrefix(message, "failed to parse template '': ")}
	for _, m := range lineNumber.FindAllStringSubmatch(message, -1) {
		line, _ := strconv.Atoi(m[1]) // digits
		p.Line = max(p.Line, line)    // the innermost level is the furthest down
	}
	if m := undefinedName.FindStringSubmatch(message); m != nil {
		p.Message = fmt.Sprintf("variable %q is undefined%s", m[1], vars.Suggest(m[1]))
	} else if m := unknownName.FindStringSubmatch(message); m != nil {
		p.Message = fmt.Sprintf("unknown %s %q", m[1], m[2])
	} else if m := refusedCall.FindStringSubmatch(message); m != nil {
		p.Message = m[1]
	}
	return p
}
