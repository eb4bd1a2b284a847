package gitops

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"text/template"
	"time"

	"github.com/Masterminds/sprig/v3"
	"sigs.k8s.io/yaml"
)

// These bound one template of an ApplicationSet or a ResourceSet.
const (
	longestExpansion = 8 << 20
	mostRepeats      = 10_000
	templateTimeout  = 10 * time.Second
)

var errTooLong = fmt.Errorf("a template is past the limit of %d MiB, or of %d repeats", longestExpansion>>20, mostRepeats)

// templateFunctions are Sprig's, less those that read the clock or the machine, and those that both controllers add.
var templateFunctions = sync.OnceValue(func() template.FuncMap {
	all := sprig.HermeticTxtFuncMap()
	limitRepeats(all)
	all["toYaml"] = func(value any) (string, error) {
		text, err := yaml.Marshal(value)
		return strings.TrimSuffix(string(text), "\n"), err
	}
	all["mustToYaml"], all["normalize"] = all["toYaml"], normalize
	all["fromYaml"] = func(text string) (value map[string]any, err error) {
		err = yaml.Unmarshal([]byte(text), &value)
		return value, err
	}
	all["fromYamlArray"] = func(text string) (value []any, err error) {
		err = yaml.Unmarshal([]byte(text), &value)
		return value, err
	}
	return all
})

// limitRepeats bounds the functions that make a large value from a small number. text/template turns a panic in a
// function into an error.
func limitRepeats(all template.FuncMap) {
	within := func(n, limit int) int {
		if n > limit || n < -limit {
			panic(errTooLong)
		}
		return n
	}
	untilStep, seq := all["untilStep"].(func(int, int, int) []int), all["seq"].(func(...int) string)
	until := all["until"].(func(int) []int)
	all["until"] = func(n int) []int { return until(within(n, mostRepeats)) }
	all["untilStep"] = func(from, to, step int) []int { return untilStep(from, from+within(to-from, mostRepeats), step) }
	all["seq"] = func(numbers ...int) string {
		for _, n := range numbers {
			within(n, mostRepeats)
		}
		return seq(numbers...)
	}
	for name, copies := range map[string]func(text string) int{
		"repeat":  func(text string) int { return len(text) },
		"indent":  func(text string) int { return strings.Count(text, "\n") },
		"nindent": func(text string) int { return strings.Count(text, "\n") },
	} {
		original := all[name].(func(int, string) string)
		all[name] = func(n int, text string) string { return original(within(n, longestExpansion/(1+copies(text))), text) }
	}
}

var (
	notInName = regexp.MustCompile(`[^-a-z0-9.]`)
	notInSlug = regexp.MustCompile(`[^a-z0-9]+`)
)

// normalize makes the name of an object from a text, as Argo CD does.
func normalize(text string) string {
	const longest = 253
	text = notInName.ReplaceAllString(strings.ToLower(text), "-")
	return strings.Trim(text[:min(len(text), longest)], "-.")
}

// slugify makes a label's value from a text. With wholeWords it cuts a long one between two words.
func slugify(text string, longest int, wholeWords bool) string {
	text = strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(text), "-"), "-")
	if len(text) <= longest || longest <= 0 {
		return text
	}
	if i := strings.LastIndexByte(text[:longest+1], '-'); wholeWords && i > 0 {
		longest = i
	}
	return strings.Trim(text[:longest], "-")
}

// boundedText ends a template that writes too much, or whose time is over.
type boundedText struct {
	ctx  context.Context
	text strings.Builder
}

func (b *boundedText) Write(data []byte) (int, error) {
	if b.text.Len()+len(data) > longestExpansion {
		return 0, errTooLong
	}
	b.text.Write(data)
	return len(data), context.Cause(b.ctx)
}

// execute parses a text into an empty template, and runs it.
func execute(ctx context.Context, empty *template.Template, text string, data any) (string, error) {
	parsed, err := empty.Parse(text)
	if err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, templateTimeout, errors.New("a template did not end in "+templateTimeout.String()))
	defer cancel()
	// Nothing can stop a loop that writes nothing, so it is left behind.
	out, ended := &boundedText{ctx: ctx}, make(chan error, 1)
	go func() { ended <- parsed.Execute(out, data) }()
	select {
	case err := <-ended:
		return out.text.String(), err
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}
