package report

import (
	"bytes"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// Console is the one way to standard output and standard error. It hides secrets, and no text that passes through it
// is a command to a terminal or to a CI runner. Write a whole line or word at a time, or a secret may be missed.
type Console struct {
	out io.Writer
	// isTerminal lets colours and the erasing of the live line through.
	isTerminal bool

	mu sync.Mutex
	// hasText is true once the current line has more than spaces.
	hasText bool
}

// NewConsole wraps a stream.
func NewConsole(out io.Writer, isTerminal bool) *Console {
	return &Console{out: out, isTerminal: isTerminal}
}

// Unwrap gives the stream, to ask a terminal for its width.
func (c *Console) Unwrap() io.Writer { return c.out }

var (
	// GitHub's older commands, and those of Azure Pipelines and TeamCity, may stand anywhere in a line.
	runnerCommand = regexp.MustCompile(`##(|vso|teamcity)\[`)
	// control matches our own sequences first, and then any other character that is not to be seen.
	control = regexp.MustCompile(`\x1b\[[\d;]*m|\r\x1b\[K|[^\t\n\pL\pM\pN\pP\pS\p{Zs}]`)
)

func (c *Console) Write(data []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	text := control.ReplaceAllStringFunc(secret.Hide(string(data)), func(found string) string {
		if c.isTerminal && strings.Contains(found, "[") {
			return found
		}
		return words.Printable(found)
	})
	var out strings.Builder
	for line := range strings.Lines(runnerCommand.ReplaceAllString(text, "## $1[")) {
		content := strings.TrimSpace(line)
		if !c.hasText && strings.HasPrefix(content, "::") {
			out.WriteString("| ")
		}
		out.WriteString(line)
		c.hasText = (c.hasText || content != "") && !strings.HasSuffix(line, "\n")
	}
	_, err := io.WriteString(c.out, out.String())
	return len(data), err
}

// PrintJSON writes one value, on one line if indent is empty. Its strings are redacted before they are encoded, so the
// JSON stays valid.
func PrintJSON[T any](to io.Writer, value T, indent string) error {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(secret.HideIn(value)); err != nil {
		return err
	}
	if console, ok := to.(*Console); ok {
		to = console.out
	}
	_, err := to.Write(runnerCommand.ReplaceAll(text.Bytes(), []byte(`#\u0023$1[`)))
	return err
}
