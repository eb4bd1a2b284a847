package result

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// Outline is the result as text to compare with another: a line for the verdict, for each error, and for each finding.
// A finding's line has its step, status, kind, id, cause, causedBy and message, with - for what is empty.
func (s Scenario) Outline() string {
	lines := []string{string(s.Verdict)}
	for _, text := range s.Errors {
		lines = append(lines, "error: "+text)
	}
	for _, f := range s.Findings {
		cause, causedBy := cmp.Or(f.Cause, "-"), cmp.Or(strings.Join(f.CausedBy, ","), "-")
		line := fmt.Sprintf("%d %s %s %s %s %s %s", f.Step, f.Status, f.Kind, f.ID, cause, causedBy, f.Message)
		lines = append(lines, line)
	}
	var text strings.Builder
	for _, line := range lines {
		text.WriteString(words.Printable(line) + "\n")
	}
	return text.String()
}
