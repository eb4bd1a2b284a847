package check

import (
	"fmt"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/report"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

func glob(pattern *string, texts ...string) bool {
	return pattern == nil || scenario.Glob(*pattern, texts...)
}

// Matches tells whether a matcher selects a finding, whatever its status.
func Matches(m scenario.Matcher, f report.Finding) bool {
	return m.Kind == string(f.Kind) && (m.Step == nil || *m.Step == f.Step) &&
		glob(m.Subject, f.Subject) && glob(m.Verb, f.Verb) && glob(m.Group, f.Group) &&
		glob(m.Resource, f.Resource, f.FullResource()) && glob(m.Subresource, f.Subresource) &&
		glob(m.Namespace, f.Namespace) && glob(m.Name, f.Name) && glob(m.NonResourceURL, f.NonResourceURL) &&
		glob(m.Object, f.Object) && glob(m.Cause, f.Cause) && glob(m.Message, f.Message)
}

// reproduce lists the expected findings that are missing, and the failing ones that follow from none of them.
func reproduce(expect []scenario.Matcher, findings []report.Finding, strict bool) (missing, unexpected []string) {
	explained := map[string]bool{}
	for _, m := range expect {
		want := report.Failing
		if m.Status != "" {
			want = report.Status(m.Status)
		}
		matched, near := false, ""
		for _, f := range findings {
			if Matches(m, f) && f.Status == want {
				matched, explained[f.ID] = true, true
			} else if Matches(m, f) {
				near = fmt.Sprintf("; one that is %s does", f.Status)
			}
		}
		if !matched {
			missing = append(missing, fmt.Sprintf("no %s finding matches the %s expected at %s%s", want, m.Kind, m.Where(), near))
		}
	}
	for grew := true; grew; {
		grew = false
		for _, f := range findings {
			follows := func(other report.Finding) bool {
				return explained[other.ID] && (slices.Contains(f.CausedBy, other.ID) || sameFault(f, other) || sameFault(other, f))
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
