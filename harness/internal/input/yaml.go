package input

import (
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

var (
	unquotedVariable = regexp.MustCompile(`[{\[,][^"'#]*\$\{`)
	tabMessage       = regexp.MustCompile(`a tab character|cannot start any token`)
)

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// RequoteJSON spells a JSON file's strings without the escapes that the YAML library lacks: \/ and surrogate pairs.
func RequoteJSON(data []byte) []byte {
	if !json.Valid(data) {
		return data
	}
	return jsonString.ReplaceAllFunc(data, func(quoted []byte) []byte {
		var text string
		_ = json.Unmarshal(quoted, &text) // the whole is valid
		return strconv.AppendQuote(nil, text)
	})
}

// ExplainYAML names the two mistakes that the YAML library's messages do not.
func ExplainYAML(p Problem, data []byte) Problem {
	for i, line := range strings.Split(string(data), "\n") {
		switch {
		case i+1 < p.Line:
		case strings.Contains(p.Message, "expected ','") && unquotedVariable.MatchString(line):
			return Problem{Pos: Pos{File: p.File, Line: i + 1}, Message: `inside { } or [ ], a value with a variable needs quotes: "${name}"`}
		case tabMessage.MatchString(p.Message) && strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			return Problem{Pos: Pos{File: p.File, Line: i + 1}, Message: "a tab in the indentation; YAML takes only spaces"}
		}
	}
	return p
}
