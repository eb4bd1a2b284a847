package secret

import (
	"regexp"
	"strings"
)

const (
	doubleQuoted = `"(?:[^"\\]|\\.)*"`
	singleQuoted = `'(?:[^'\\]|\\.)*'`
)

// quotations are the places where other libraries put their input in an error. What is wrong, and where, stays.
var quotations = []struct {
	pattern *regexp.Regexp
	with    string
}{
	// YAML and JSON
	{regexp.MustCompile(`unknown anchor '.*' referenced`), UnknownAlias},
	{regexp.MustCompile("(?s)(cannot (?:decode|unmarshal) !\\S*) `.*?` (as a|into) "), "$1 $2 "},
	{regexp.MustCompile(`(?:invalid map key:|unsupported map key) .*`), "a key is not text; quote a value that starts with {"},
	{regexp.MustCompile(`(cannot unmarshal number) \S+ into`), "$1 into"},

	// Go's standard library
	{regexp.MustCompile(`\b(parsing(?: time)?|parse|time: invalid duration|invalid port|invalid URL escape) ` + doubleQuoted),
		"$1 " + Redacted},
	{regexp.MustCompile(`(range can't iterate over|non-comparable types?|error parsing regexp: [\w ]+:) .*`), "$1 " + Redacted},

	// Helm's schemas, templates and --set
	{regexp.MustCompile(singleQuoted + ` (does not match pattern)`), "the value $1"},
	{regexp.MustCompile(`(at ` + singleQuoted + `:) .* (is not valid [\w-]+):.*`), "$1 the value $2"},
	{regexp.MustCompile(`((?:imum|multipleOf):) got [\d,.]{6,}[^,]*, want`), "$1 want"},
	{regexp.MustCompile(`(tpl function execution|cannot parse template)(?: for)? ` + doubleQuoted), "$1"},
	{regexp.MustCompile(`key (?:map )?` + doubleQuoted + ` has no value`), "a part of it has no value"},

	// kustomize
	{regexp.MustCompile(`(?s)literal sources \[.*, expected key=value`), "one of a generator's literals is not KEY=VALUE"},
	{regexp.MustCompile(`(?s)line \[?[\d ]*\]? has invalid utf8 bytes.*`), "a line is not UTF-8"},
	{regexp.MustCompile(doubleQuoted + ` (is not a valid key name)`), "a key $1"},
	{regexp.MustCompile("(?s)(trouble configuring builtin \\w+) with config: `\n.*\n`"), "$1"},
	{regexp.MustCompile(`\[patch: ` + doubleQuoted + `\]`), "an inline patch"},
	{regexp.MustCompile(`(?s)(patch and path(?: can't be set at the same time)?)(?: in)?\n.*`), "$1"},
	{regexp.MustCompile(`(?s)(must specify a target for patch|appears to be empty|is out of bounds)[; ].*`), "$1"},
	{regexp.MustCompile(`(?s)(?:decoding [\[{-]|(?:failure on|from) '[^'\n]*\n).*`), "an inline patch or object is not valid"},
	{regexp.MustCompile(`(?s):? node contents:\n.*`), ""},
	{regexp.MustCompile(`(expected 1 resource, found \d+) in \[[\d ]*\]`), "$1"},
}

// UnknownAlias takes the place of the YAML libraries' message, which quotes a password that starts with a star.
const UnknownAlias = "a value starts with *, and no anchor has its name; quote it if it is text"

var (
	// valueStart is where the API server quotes a field's value, or where Go or kustomize prints a whole structure.
	valueStart = regexp.MustCompile(`((?:Invalid|Unsupported|Duplicate) value: |in object |ID conflict: )|` +
		`\bmap\[|\[\]interface ?\{|&\w+\.\w+\{|&\{`)
	// harmlessValue is a small number, a switch, or the version of an API.
	harmlessValue = regexp.MustCompile(`^"?(-?\d{0,5}|true|false|null|v\d+((alpha|beta)\d+)?)"?$`)
)

// WithoutInput takes out of another library's error the input that it quotes. No secret needs to be known for this.
// Two different inputs may then give the same error.
func WithoutInput(message string) string {
	for _, q := range quotations {
		message = q.pattern.ReplaceAllString(message, q.with)
	}
	var out strings.Builder
	for {
		at := valueStart.FindStringSubmatchIndex(message)
		if at == nil {
			return out.String() + message
		}
		start := max(at[0], at[3])
		value := message[start : start+valueLength(message[start:])]
		out.WriteString(message[:start])
		if harmlessValue.MatchString(value) || isGoType(value) {
			out.WriteString(value)
		} else {
			out.WriteString(Redacted)
		}
		message = message[start+len(value):]
	}
}

var goType = regexp.MustCompile(`^(map\[string\]|\[\])+[\w.*]+( ?\{\})?$`)

// isGoType is true of the end of "cannot unmarshal string into map[string]string", which says what was wanted.
func isGoType(text string) bool { return goType.MatchString(strings.TrimRight(text, "'")) }

// valueLength measures a printed value. It ends at a space, colon, comma or semicolon outside its quotes and brackets.
func valueLength(text string) int {
	depth, isQuoted := 0, false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case isQuoted && c == '\\':
			i++
		case c == '"':
			isQuoted = !isQuoted
		case isQuoted:
		case strings.IndexByte("{[(", c) >= 0:
			depth++
		case depth > 0 && strings.IndexByte("}])", c) >= 0:
			depth--
		case depth == 0 && strings.IndexByte(" :,;\n", c) >= 0 && !strings.HasPrefix(text[i:], " {}"):
			return i
		}
	}
	return len(text)
}

// Error gives another library's error without the input that it quotes. errors.Is and errors.As still see through it.
func Error(err error) error {
	if err == nil {
		return nil
	}
	return withoutInput{err}
}

type withoutInput struct{ cause error }

func (e withoutInput) Error() string { return WithoutInput(e.cause.Error()) }
func (e withoutInput) Unwrap() error { return e.cause }
