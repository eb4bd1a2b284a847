package report

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

func printed(isTerminal bool, writes ...string) string {
	var out strings.Builder
	console := NewConsole(&out, isTerminal)
	for _, text := range writes {
		_, _ = fmt.Fprint(console, text)
	}
	return out.String()
}

func TestNoTextIsACommandToARunnerOrATerminal(t *testing.T) {
	for text, want := range map[string]string{
		"a\n::error::b\n":           "a\n| ::error::b\n",
		" \t\u00a0::add-mask::b":    "|  \t\u00a0::add-mask::b",
		"a\r::error::b":             `a\r::error::b`,
		"a ##[error]b ##vso[task.c": "a ## [error]b ## vso[task.c",
		"\x1b[31ma\x1b]0;b\a\u202e": `\x1b[31ma\x1b]0;b\a\u202e`,
		"## é\t::1 [a](b) →\n":      "## é\t::1 [a](b) →\n",
	} {
		assert.Equal(t, want, printed(false, text))
	}
	assert.Equal(t, "a\n  | ::b\nc ::d", printed(false, "a\n", "  ", "::b\n", "c ", "::d"))
	assert.Equal(t, "\r\x1b[K\x1b[2ma\x1b[0m"+`\x1b[2J`, printed(true, "\r\x1b[K\x1b[2ma\x1b[0m\x1b[2J"))
}

func TestRedactionBreaksNoFormat(t *testing.T) {
	t.Cleanup(secret.Forget)
	// These are also a part of the syntax, a number, and a word of the report's own.
	const password = `pa55|wo<r>d"&`
	for _, value := range []string{password, `","verdict":"`, `</testcase>`, "123456", "warning"} {
		secret.Learn(map[string]any{"password": value})
	}
	r := result.Report{Scenarios: []result.Scenario{{
		Name: "a", Verdict: finding.Fail, Seconds: 123456,
		Notes:    []string{"-----BEGIN RSA PRIVATE KEY----- cut short", "##[error] " + password},
		Findings: []finding.Finding{{Status: finding.Warning, Message: "refused " + password}},
	}}}
	files, err := Render(r)
	require.NoError(t, err)
	assert.Contains(t, r.Scenarios[0].Findings[0].Message, password, "the caller's result is not changed")
	for _, name := range []string{JSONFile, JUnitFile, MarkdownFile, HTMLFile} {
		assert.Contains(t, string(files[name]), "refused [redacted]", name)
		assert.NotContains(t, string(files[name]), "pa55", name)
	}
	require.NoError(t, xml.Unmarshal(files[JUnitFile], new(struct{})))

	var out strings.Builder
	require.NoError(t, PrintJSON(NewConsole(&out, false), r, ""))
	assert.NotContains(t, out.String(), "##[")
	for _, text := range [][]byte{files[JSONFile], []byte(out.String())} {
		var read result.Report
		require.NoError(t, json.Unmarshal(text, &read))
		assert.EqualValues(t, 123456, read.Scenarios[0].Seconds)
		assert.Equal(t, finding.Warning, read.Scenarios[0].Findings[0].Status)
		assert.Equal(t, []string{"[redacted]", "##[error] [redacted]"}, read.Scenarios[0].Notes)
	}
}
