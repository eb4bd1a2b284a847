package check

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/finding"
)

// reproduce lists the expected findings that are missing, and the failing ones that follow from none of them.
func reproduce(expect []finding.Matcher, findings []finding.Finding, strict bool) (missing, unexpected []string) {
	explained := map[string]bool{}
	for _, m := range expect {
		want := finding.Failing
		if m.Status != "" {
			want = finding.Status(m.Status)
		}
		matched, near := false, ""
		for _, f := range findings {
			if m.Matches(f) && f.Status == want {
				matched, explained[f.ID] = true, true
			} else if m.Matches(f) {
				near = fmt.Sprintf("; one that is %s does", f.Status)
			}
		}
		if !matched {
			text := fmt.Sprintf("no %s finding matches the %s expected at %s%s", want, m.Kind, m.Where(), near)
			missing = append(missing, text)
		}
	}
	for grew := true; grew; {
		grew = false
		for _, f := range findings {
			follows := func(other finding.Finding) bool {
				related := slices.Contains(f.CausedBy, other.ID) || sameFault(f, other) || sameFault(other, f)
				return related && explained[other.ID]
			}
			if !explained[f.ID] && slices.ContainsFunc(findings, follows) {
				explained[f.ID], grew = true, true
			}
		}
	}
	for _, f := range findings {
		if f.Status.Fails(strict) && !explained[f.ID] {
			unexpected = append(unexpected, "not expected: "+f.Message)
		}
	}
	return missing, unexpected
}
