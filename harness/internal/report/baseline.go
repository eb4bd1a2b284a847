package report

import "slices"

// Change is how a scenario or a finding stands against an earlier report.
type Change string

// The changes.
const (
	New          Change = "new"
	StillFailing Change = "still failing"
	Fixed        Change = "fixed"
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
		fresh := then.Verdict != Fail
		for j, f := range now.Findings {
			switch now.Findings[j].Change = ""; {
			case !f.Status.Fails(now.Strict):
			case then.failsOn(f.ID):
				now.Findings[j].Change = StillFailing
			default:
				now.Findings[j].Change, fresh = New, true
			}
		}
		for _, f := range then.Findings {
			if f.Status.Fails(then.Strict) && !now.failsOn(f.ID) && now.Verdict != Error && len(now.Errors) == 0 && (now.Verdict == Pass || f.Step < len(now.Steps)) {
				f.Change = Fixed
				now.Fixed = append(now.Fixed, f)
			}
		}
		switch {
		case now.Verdict == Fail && fresh:
			now.Change = New
		case now.Verdict == Fail:
			now.Change = StillFailing
		case now.Verdict == Pass && then.Verdict == Fail:
			now.Change = Fixed
		}
	}
}

func (s Scenario) failsOn(id string) bool {
	return slices.ContainsFunc(s.Findings, func(f Finding) bool { return f.ID == id && f.Status.Fails(s.Strict) })
}
