// Package input reads files within limits, and says where in them a problem is.
package input

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

// Pos is a place in a file. Line is 0 when the whole file is meant.
type Pos struct {
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

// Where gives the place as editors and terminals link it.
func (p Pos) Where() string {
	if p.Line == 0 {
		return p.File
	}
	return fmt.Sprintf("%s:%d", p.File, p.Line)
}

// Problem is bad input, and where it is.
type Problem struct {
	Pos
	Message string
}

func (p Problem) Error() string {
	if p.File == "" {
		return p.Message
	}
	return p.Where() + ": " + p.Message
}

// Problems is all that is wrong with some input.
type Problems []Problem

// Add records a problem, once: a merged upgrade meets the lines of the stack again.
// An error among the arguments loses the input that it quotes.
func (ps *Problems) Add(at Pos, format string, args ...any) {
	for i, arg := range args {
		if err, isError := arg.(error); isError {
			args[i] = secret.Error(err)
		}
	}
	p := Problem{at, fmt.Sprintf(format, args...)}
	if !slices.Contains(*ps, p) {
		*ps = append(*ps, p)
	}
}

// Gather adds the problems that an error holds.
func (ps *Problems) Gather(err error) {
	more, _ := errors.AsType[Problems](err)
	for _, p := range more {
		ps.Add(p.Pos, "%s", p.Message)
	}
}

// Err is nil when there are no problems.
func (ps Problems) Err() error {
	if len(ps) == 0 {
		return nil
	}
	slices.SortStableFunc(ps, func(a, b Problem) int { return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line)) })
	return ps
}

func (ps Problems) Error() string {
	lines := make([]string, len(ps))
	for i, p := range ps {
		lines[i] = p.Error()
	}
	return strings.Join(lines, "\n")
}

// Suggest gives `; did you mean "x"?` for the nearest of the choices, or nothing when none is near.
func Suggest(word string, choices []string) string {
	length := utf8.RuneCountInString(word)
	best, limit := "", max(2, length/3)+1
	for _, choice := range slices.Sorted(slices.Values(choices)) {
		if d := levenshtein.ComputeDistance(strings.ToLower(word), strings.ToLower(choice)); d < limit && d < length {
			best, limit = choice, d
		}
	}
	if best == "" {
		return ""
	}
	return fmt.Sprintf("; did you mean %q?", best)
}

// SuggestOrList is Suggest, or else the list of choices.
func SuggestOrList(word string, choices []string) string {
	return cmp.Or(Suggest(word, choices), "; the choices are "+strings.Join(choices, ", "))
}
