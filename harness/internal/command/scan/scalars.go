package scan

import (
	"encoding/json"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// mostFolded is how many lines one YAML scalar may have. Anything longer is read line by line.
const mostFolded = 2000

var (
	// margin is what a CI job or a quotation puts before each line. It leaves the line's own indentation.
	margin = regexp.MustCompile(`^(?:\d{4}-\d\d-\d\dT[\d:.]+Z )?(?:[>│┃] ?)*`)
	// scalarStart has the indentation, the key if there is one, and a value that may go on in later lines.
	scalarStart = regexp.MustCompile(`^( *(?:- +)*)(?:([\w./-]+|"[^"]*"|'[^']*'):(?: +|$)|- +)(["'>].*|)$`)
	jsonString  = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
)

// scalars hands text to prose. A value that YAML has folded over lines, or a JSON string with line breaks in it,
// goes through that format's parser first. It needs no whole document, since people paste parts of them.
type scalars struct {
	prose *prose
	// held are the lines of a scalar that may not have ended, and value is that scalar as YAML.
	held  []string
	value strings.Builder
	// indent is that of the scalar's key. Its later lines have more.
	indent int
}

// add reads one line, and reports whether it ended a message.
func (s *scalars) add(line string) bool {
	if strings.Contains(line, "\x1b") {
		line = colours.ReplaceAllString(line, "")
	}
	// Text that was copied from a page may have no-break spaces.
	line = strings.ReplaceAll(line, "\u00a0", " ")
	if s.held == nil && !mayOpenScalar(line) {
		return s.addLine(line)
	}
	bare := line[len(margin.FindString(line)):]
	if s.continues(bare) {
		s.held = append(s.held, line)
		s.value.WriteString("\n" + bare)
		return false
	}
	s.flush()
	start := scalarStart.FindStringSubmatch(bare)
	if start == nil || isClosed(start[3]) {
		return s.addLine(line)
	}
	s.held, s.indent = []string{line}, len(start[1])
	s.value.WriteString(start[3])
	return false
}

// mayOpenScalar spares most lines of a log the patterns, which are slow.
func mayOpenScalar(line string) bool {
	return strings.HasSuffix(line, ":") || strings.Contains(line, " '") || strings.Contains(line, " >") ||
		strings.Contains(line, `: "`) || strings.Contains(line, `- "`)
}

// isClosed reports whether a value is a string in double quotes that ends in its own line, as all in JSON do.
func isClosed(value string) bool {
	at := jsonString.FindStringIndex(value)
	return at != nil && at[0] == 0
}

func (s *scalars) continues(line string) bool {
	text := strings.TrimLeft(line, " ")
	isIndented := len(line)-len(text) > s.indent
	switch {
	case s.held == nil || len(s.held) == mostFolded:
		return false
	case s.value.Len() == 0: // a key alone is followed by a scalar, or by a map or a list
		return isIndented && strings.IndexAny(text, `"'`) == 0 && !scalarStart.MatchString(text)
	}
	return isIndented || text == ""
}

// flush ends the scalar. If it is no YAML after all, its lines are read as they are.
func (s *scalars) flush() {
	lines := s.held
	var parsed map[string]string
	// The comma is that of a flow mapping, as kubectl's kyaml has.
	if len(lines) > 1 && yaml.Unmarshal([]byte("v: "+strings.TrimRight(s.value.String(), ", \n")), &parsed) == nil {
		lines = strings.Split(parsed["v"], "\n")
	}
	for _, line := range lines {
		s.addLine(line)
	}
	s.held = nil
	s.value.Reset()
}

// addLine reads the JSON strings of a line apart, if the line breaks in them keep its message from being whole.
func (s *scalars) addLine(line string) bool {
	mayBeBroken := strings.Contains(line, `\n`) && strings.Contains(line, "cannot")
	if !mayBeBroken || rbac.ParseRefusals(line) != nil {
		return s.prose.add(line)
	}
	inner, found := scalars{prose: s.prose}, false
	for _, quoted := range jsonString.FindAllString(line, -1) {
		var text string
		if json.Unmarshal([]byte(quoted), &text) != nil || !strings.Contains(text, "\n") {
			continue
		}
		found = found || strings.Contains(text, "cannot")
		for part := range strings.Lines(text) {
			inner.add(strings.TrimRight(part, " \r\n"))
		}
		inner.flush()
	}
	return !found && s.prose.add(line)
}
