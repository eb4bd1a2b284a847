package source

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/drone/envsubst/v2"
	"github.com/drone/envsubst/v2/parse"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// Limits on substitution in one file. docs/inputs.md states them.
const (
	// maxReferences is for one text that is parsed at once, since the library recurses for each.
	maxReferences = 100_000
	// maxSubstituted is for the text that variables add.
	maxSubstituted = 64 << 20
	// maxCompared is for patterns such as ${NAME##*/}, which take the square of the value's length.
	maxCompared = 1 << 30
	maxProblems = 100
)

func (in Inputs) parse(ctx context.Context, file string, data []byte) (objects []object.Object, err error) {
	if in.Substitute {
		data, err = in.substitute(ctx, file, string(input.ToUTF8(data)))
		if err != nil {
			return nil, err
		}
	}
	return Parse(file, data)
}

// Text gives a variable for substitution at a line. One that is null or not there is not set.
func (in Inputs) Text(ctx context.Context, name string, at input.Pos) (text string, isSet bool, err error) {
	value := in.Vars[name]
	// With no sign of Ansible, braces are for another program, such as cloud-init.
	if len(in.Files) > 0 || in.refersToVariable(fmt.Sprint(value)) {
		value, err = in.variables().Data(ctx, name, at)
	}
	switch value := value.(type) {
	case nil:
		return "", false, err
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64), true, nil // never 1e+06
	case []any, map[string]any:
		if _, given := in.Vars[name]; !given {
			spelled, err := json.Marshal(value)
			return string(spelled), true, err
		}
	}
	return fmt.Sprint(value), true, nil
}

func (in Inputs) refersToVariable(text string) bool {
	return slices.ContainsFunc(jinjaReference.FindAllStringSubmatch(text, -1), func(match []string) bool {
		_, declared := in.Vars[match[1]]
		return declared
	})
}

// A variable with no default, unless its dollar sign is escaped.
var required = regexp.MustCompile(`\$\$|\$\{\s*(\w+)\s*\}`)

// substitute reads the scenario's variables, and never the environment, which would differ from one machine to the next.
func (in Inputs) substitute(ctx context.Context, file, text string) ([]byte, error) {
	var problems input.Problems
	var out strings.Builder
	at, unset := input.Pos{File: file}, map[string]bool{}
	s := Substitution{Value: func(name string) (string, error) {
		text, isSet, err := in.Text(ctx, name, at)
		unset[name] = !isSet
		return text, err
	}}
	for line := range strings.Lines(text) {
		at.Line++
		var needed []string
		line = required.ReplaceAllStringFunc(line, func(reference string) string {
			needed = append(needed, strings.Trim(reference, "${} \t"))
			return strings.Join(strings.Fields(reference), "") // clusterctl accepts ${ NAME }
		})
		line, err := s.Expand(line)
		if _, hasLine := errors.AsType[input.Problems](err); hasLine {
			return nil, err
		} else if err != nil {
			problems.Add(at, "substituting variables: %v", err)
		}
		for _, name := range needed {
			if unset[name] && len(problems) < maxProblems {
				problems.Add(at, "variable %q is undefined%s", name, in.variables().Suggest(name))
			}
		}
		if errors.Is(err, errPastLimit) || len(problems) >= maxProblems {
			break
		}
		out.WriteString(line)
	}
	return []byte(out.String()), problems.Err()
}

var errPastLimit = errors.New("past the limit")

// Substitution expands ${NAME} and its kin in several texts, within one set of limits.
type Substitution struct {
	// Value is asked once for each name.
	Value func(name string) (string, error)

	// Required gets each name that is used with no default, if it is not nil.
	Required map[string]bool

	values          map[string]string
	added, compared int
}

// Expand gives a text with its variables replaced.
func (s *Substitution) Expand(text string) (expanded string, err error) {
	defer func() {
		if recover() != nil { // the library's answer to ${NAME:0:-1}
			err = errors.New("a substring is out of range")
		}
	}()
	if strings.Count(text, "${") > maxReferences {
		return "", fmt.Errorf("%w of %d references at once", errPastLimit, maxReferences)
	}
	tree, err := parse.Parse(text)
	if err != nil {
		return "", err
	}
	if _, err := s.measure(tree.Root); err != nil {
		return "", err
	}
	return envsubst.Eval(text, func(name string) string { return s.values[name] })
}

// measure gives the most that a node can expand to. It runs first, since the library cannot be stopped.
func (s *Substitution) measure(node parse.Node) (size int, err error) {
	var parts []parse.Node
	switch node := node.(type) {
	case *parse.TextNode:
		return len(node.Value), nil
	case *parse.ListNode:
		parts = node.Nodes
	case *parse.FuncNode:
		parts = node.Args
	}
	for _, part := range parts {
		own, err := s.measure(part)
		if err != nil {
			return 0, err
		}
		size += own
	}
	if reference, ok := node.(*parse.FuncNode); ok {
		return s.measureReference(reference, size)
	}
	return size, nil
}

func (s *Substitution) measureReference(reference *parse.FuncNode, argumentsSize int) (int, error) {
	value, known := s.values[reference.Param]
	if !known {
		var err error
		value, err = s.Value(reference.Param)
		if err != nil {
			return 0, err
		}
		if s.values == nil {
			s.values = map[string]string{}
		}
		s.values[reference.Param] = value
	}
	if !strings.ContainsAny(reference.Name, "-+=?") && s.Required != nil {
		s.Required[reference.Param] = true
	}
	size := len(value) + argumentsSize
	switch reference.Name {
	case "//":
		size += len(value) * argumentsSize
	case "#", "##", "%", "%%":
		s.compared += len(value) * len(value) * min(argumentsSize, 1000)
	}
	s.added += size
	if s.added > maxSubstituted {
		return 0, fmt.Errorf("%w of %d MiB of substituted text", errPastLimit, maxSubstituted>>20)
	}
	if s.compared > maxCompared {
		return 0, fmt.Errorf("%w of %d comparisons: the value of %s is too long for a pattern", errPastLimit, maxCompared, reference.Param)
	}
	return size, nil
}
