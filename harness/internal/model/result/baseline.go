package result

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// Compare marks what is new, still failing and fixed. Only a run that could tell, and got as far, shows a finding fixed.
func (r Report) Compare(baseline Report) {
	earlier := map[string]Scenario{}
	for _, s := range baseline.Scenarios {
		earlier[s.Name] = s
	}
	for i := range r.Scenarios {
		now, then := &r.Scenarios[i], earlier[r.Scenarios[i].Name]
		now.Change, now.Fixed = "", nil
		fresh := then.Verdict != finding.Fail
		for j, f := range now.Findings {
			switch now.Findings[j].Change = ""; {
			case !f.Status.Fails(now.Strict):
			case then.failsOn(f.ID):
				now.Findings[j].Change = finding.StillFailing
			default:
				now.Findings[j].Change, fresh = finding.New, true
			}
		}
		for _, f := range then.Findings {
			wasTried := now.Verdict != finding.Error && len(now.Errors) == 0 && (now.Verdict == finding.Pass || f.Step < len(now.Steps))
			if wasTried && f.Status.Fails(then.Strict) && !now.failsOn(f.ID) {
				f.Change = finding.Fixed
				now.Fixed = append(now.Fixed, f)
			}
		}
		switch {
		case now.Verdict == finding.Fail && fresh:
			now.Change = finding.New
		case now.Verdict == finding.Fail:
			now.Change = finding.StillFailing
		case now.Verdict == finding.Pass && then.Verdict == finding.Fail:
			now.Change = finding.Fixed
		}
	}
}

func (s Scenario) failsOn(id string) bool {
	return slices.ContainsFunc(s.Findings, func(f finding.Finding) bool { return f.ID == id && f.Status.Fails(s.Strict) })
}
