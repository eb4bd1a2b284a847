package experiment

import (
	"context"
	"slices"
	"strconv"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// Verification is what a candidate fix did.
type Verification struct {
	Conclusion
	// Added are the permissions that it adds.
	Added []Added
}

// Added is a permission that a fix adds.
type Added struct {
	rbac.Permission
	// Used is true if a call that the audit log shows needed it.
	Used bool
}

// Verify passes only a fix without which the scenario is red, and with which it is green.
// If the red run could be a flake, it is made a second time.
// Its error is bad input, or a failed download, and comes before any cluster.
func (t *Trial) Verify(ctx context.Context, candidate plan.Candidate) (Verification, error) {
	fixed, step, err := t.with(ctx, t.nextFix(), candidate)
	if err != nil {
		return Verification{}, err
	}
	t.beginEarly(ctx, []*suite.Scenario{fixed})
	defer t.dropEarly()
	stop := t.reproduce(ctx)
	if stop != nil {
		return Verification{Conclusion: *stop}, nil
	}
	return t.verdictOn(ctx, t.runBeside(ctx, fixed, step), fixed, step), nil
}

// nextFix gives what the name of the next run with a fix ends in.
func (t *Trial) nextFix() string {
	t.fixes++
	if t.fixes > 1 {
		return "with-fix-" + strconv.Itoa(t.fixes)
	}
	return "with-fix"
}

func (t *Trial) with(ctx context.Context, suffix string, candidate plan.Candidate) (*suite.Scenario, int, error) {
	s := t.scenario
	if s.Plan.Unreachable != nil {
		return nil, 0, s.Plan.Unreachable
	}
	fix, err := s.Plan.ReadFix(ctx, candidate, s.Machine.Fetcher(func(warning string) { t.options.Progress.Done(plan.FixName, warning) }))
	if err != nil {
		return nil, 0, err
	}
	in := s.Plan.Again()
	in.Fix = fix
	fixed, err := s.Vary(ctx, suffix, in)
	return fixed, fix.Step, err
}

func (t *Trial) judgeFix(o *outcome, fixed *suite.Scenario, step int) (v Verification) {
	switch {
	case len(o.faults) > 0:
		v.Conclusion = conclude(finding.Fail, "not verified: red without the fix, and still red with it")
		for _, f := range roots(o.faults) {
			v.say("  %s", f.Message)
			if f.Step < step {
				v.say("    That is in step %d, and the fix went with step %d; see --step.", f.Step, step)
			}
		}
	case len(o.result.Errors) > 0:
		v.Conclusion = conclude(finding.Error, "red without the fix, but could not tell with it: %s", o.result.Errors[0])
	default:
		v.Conclusion = conclude(finding.Pass, "verified: red without the fix, green with it")
	}
	last := len(fixed.Plan.Stages) - 1
	v.compare(t.scenario.Plan.RBAC(last), fixed.Plan.RBAC(last), o.evidence.Access)
	return v
}

// compare lays each side over the cluster's own roles, so that a binding to one of those shows all that it grants.
func (v *Verification) compare(before, after []rbac.Object, access *evidence.Access) {
	old, fixed := access.Policies(before, after)
	diff := rbac.NewDiff(old, fixed)
	var needed []evidence.Use
	if access != nil {
		// An account that the upgrade removed made its calls under the roles of that time.
		needed = slices.DeleteFunc(access.Needing(fixed, old), func(u evidence.Use) bool {
			_, _, isAccount := rbac.SplitServiceAccount(u.Subject)
			return isAccount && !fixed.HasAccount(u.Subject)
		})
	}
	byUse := map[bool][]rbac.Permission{}
	for _, p := range diff.Gained {
		used := slices.ContainsFunc(needed, func(u evidence.Use) bool { return p.Covers(u.Call, u.Groups) })
		v.Added, byUse[used] = append(v.Added, Added{p, used}), append(byUse[used], p)
	}
	if len(diff.Gained) == 0 {
		v.say("the fix adds no permission")
	}
	unused := "added, and never used in this run:"
	if v.Verdict == finding.Error {
		unused = "added; the run ended too soon to tell if they are used:"
	}
	v.Lines = slices.Concat(v.Lines,
		report.Permissions("added, and used:", "+", byUse[true]), report.Permissions(unused, "+", byUse[false]),
		report.Lost("removed:", diff), report.Dangling(diff.Dangling))
}
