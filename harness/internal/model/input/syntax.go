package input

import (
	"bytes"
	"regexp"
	"strconv"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

var (
	yamlLine     = regexp.MustCompile(`(?s)^.*?\bline (\d+): (.*)`)
	unknownAlias = regexp.MustCompile(`unknown anchor '(.*)' referenced`)
)

// syntaxProblem moves the line out of a YAML library's message.
func syntaxProblem(start Pos, err error) Problem {
	message := secret.WithoutInput(err.Error())
	m := yamlLine.FindStringSubmatch(message)
	if m == nil {
		return Problem{start, strings.TrimPrefix(message, "yaml: ")}
	}
	line, _ := strconv.Atoi(m[1]) // the pattern admits only digits
	return Problem{Pos{start.File, start.Line + line - 1}, m[2]}
}

const noBreakSpace = "a no-break space, as copying from a web page leaves; YAML takes only plain spaces"

// mistakes are those that the YAML libraries' messages do not name.
var mistakes = []struct {
	line, libraryMessage *regexp.Regexp
	// inBlock: the library gives the line where the block or the braces start, which may be far above.
	inBlock bool
	message string
}{
	{
		line: regexp.MustCompile("^\\s*```"), libraryMessage: regexp.MustCompile(`cannot start any token`),
		message: "a Markdown fence; delete the lines with ```",
	},
	{
		line: regexp.MustCompile(`^ *\t`), libraryMessage: regexp.MustCompile(`a tab character|cannot start any token`), inBlock: true,
		message: "a tab in the indentation; YAML takes only spaces",
	},
	{
		line: regexp.MustCompile(`[{\[,][^"'#]*\$\{`), libraryMessage: regexp.MustCompile(`expected ','`), inBlock: true,
		message: `inside { } or [ ], a value with a variable needs quotes: "${name}"`,
	},
	{
		line: regexp.MustCompile(`^\s*//`), libraryMessage: regexp.MustCompile(`mapping values|expected`),
		message: "a // comment; JSON has no comments, and YAML's start with #",
	},
	{
		line: regexp.MustCompile(`^[\s-]*([\w./-]+:)?\x{a0}`), libraryMessage: regexp.MustCompile(`mapping values|expected`),
		message: noBreakSpace,
	},
}

// ExplainSyntax places a YAML library's error in its file, and names the mistake if it is a usual one. start is where text begins.
func ExplainSyntax(start Pos, text []byte, err error) Problem {
	problem, at := syntaxProblem(start, err), start
	// The library names the alias, which may be a password, and not its line.
	if alias := unknownAlias.FindStringSubmatch(err.Error()); alias != nil {
		before, _, _ := bytes.Cut(text, []byte("*"+alias[1]))
		return Problem{Pos{start.File, start.Line + bytes.Count(before, []byte("\n"))}, secret.UnknownAlias}
	}
	for line := range bytes.Lines(text) {
		below := at.Line - problem.Line
		for _, mistake := range mistakes {
			isInReach := mistake.inBlock && below >= 0 || !mistake.inBlock && -2 <= below && below <= 1
			if isInReach && mistake.libraryMessage.MatchString(problem.Message) && mistake.line.Match(line) {
				return Problem{at, mistake.message}
			}
		}
		at.Line++
	}
	return problem
}

var noBreakIndent = regexp.MustCompile(`(?m)^\x{a0}[ \x{a0}]*[\w"'-]`)

// CheckIndentation finds a line that only looks indented. YAML would take it for a key at the top, with no error.
func CheckIndentation(start Pos, text []byte, problems *Problems) {
	if !bytes.Contains(text, []byte("\n\u00a0")) {
		return
	}
	if found := noBreakIndent.FindIndex(text); found != nil {
		problems.Add(Pos{start.File, start.Line + bytes.Count(text[:found[0]], []byte("\n"))}, noBreakSpace)
	}
}
