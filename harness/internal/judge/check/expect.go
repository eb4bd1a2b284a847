package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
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
			matches := m.Matches(f) || f.Kind == finding.Denial && slices.ContainsFunc(asDenials(f), m.Matches)
			if matches && f.Status == want {
				matched, explained[f.ID] = true, true
			} else if matches {
				near = fmt.Sprintf("; one that is %s does", f.Status)
			}
		}
		if !matched {
			text := fmt.Sprintf("no %s finding matches the %s expected at %s%s", want, m.Kind, m.Where(), near)
			missing = append(missing, text)
		}
	}
	explainRelated(findings, explained)
	for _, f := range findings {
		if f.Status.Fails(strict) && !explained[f.ID] {
			unexpected = append(unexpected, "not expected: "+f.Message)
		}
	}
	return missing, unexpected
}

// explainRelated adds the effects of what is explained, and the other forms of the same fault.
func explainRelated(findings []finding.Finding, explained map[string]bool) {
	related, explainsOnly := map[string][]string{}, map[string]bool{}
	byCall := map[rbac.Call][]string{}
	for _, f := range findings {
		explainsOnly[f.ID] = onlyExplains(f)
		if f.Kind == finding.Denial {
			byCall[f.Call] = append(byCall[f.Call], f.ID)
		}
	}
	for _, f := range findings {
		for _, cause := range f.CausedBy {
			related[cause] = append(related[cause], f.ID)
			if explainsOnly[cause] {
				related[f.ID] = append(related[f.ID], cause)
			}
		}
		// A revoked watch may or may not turn into a denial before a run ends.
		for _, denial := range asDenials(f) {
			for _, id := range byCall[denial.Call] {
				related[f.ID], related[id] = append(related[f.ID], id), append(related[id], f.ID)
			}
		}
	}
	for queue := slices.Collect(maps.Keys(explained)); len(queue) > 0; queue = queue[1:] {
		for _, id := range related[queue[0]] {
			if !explained[id] {
				explained[id] = true
				queue = append(queue, id)
			}
		}
	}
}

// onlyExplains is true of a cause that tells more of its effect, and is no second fault. Expecting the effect is
// enough.
func onlyExplains(f finding.Finding) bool {
	return f.Kind == finding.Dangling || f.Kind == finding.LogErrors ||
		slices.Contains([]finding.Cause{finding.StaleCRD, finding.Recreated, finding.WebhookDeadlock}, f.Cause)
}
