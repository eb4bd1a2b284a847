package experiment

import (
	"context"
	"slices"

	"k8s.io/apiserver/pkg/authentication/serviceaccount"
	"k8s.io/apiserver/pkg/authentication/user"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Red and then green proves nothing if the red was a flake. This file decides whether a fix gets the credit.

// reproduce makes the run as written. It returns why not to go on, unless that run has every expected fault.
func (t *Trial) reproduce(ctx context.Context) *Conclusion {
	red, stop := t.red(ctx, nil)
	if stop != nil {
		return stop
	}
	missing := slices.DeleteFunc(t.expectedFaults(), func(m finding.Matcher) bool {
		return slices.ContainsFunc(red.faults, func(f finding.Finding) bool {
			return check.Expected(f, []finding.Matcher{m})
		})
	})
	if len(missing) == 0 {
		return nil
	}
	if len(red.result.Errors) > 0 {
		return new(conclude(finding.Error, "could not tell whether the expected faults come: %s", red.result.Errors[0]))
	}
	c := conclude(finding.Fail, "not verified: the scenario is red, but not with the faults that it expects")
	for _, m := range missing {
		c.say("  no fault matches the %s expected at %s", m.Kind, m.Where())
	}
	return &c
}

// verdictOn judges the run with a fix, and makes sure that a green one is the fix's doing.
func (t *Trial) verdictOn(ctx context.Context, o *outcome, fixed *suite.Scenario, step int) Verification {
	v := t.judgeFix(o, fixed, step)
	if v.Verdict != finding.Pass {
		return v
	}
	doubt := t.doubt(ctx, fixed, step)
	if doubt != nil {
		v.Conclusion = Conclusion{doubt.Verdict, append(doubt.Lines, v.Lines[1:]...)}
	}
	return v
}

// doubt returns why a green run does not prove the fix, or nil if it does.
func (t *Trial) doubt(ctx context.Context, fixed *suite.Scenario, step int) *Conclusion {
	faults := t.sought(check.Faults(t.asWritten.since(step), t.expect(), t.options.Strict))
	if len(faults) == 0 {
		return new(conclude(finding.Fail,
			"not verified: the fault was gone before step %d, which the fix went with; see --step", step))
	}
	// RBAC gives the same answer every time.
	if slices.ContainsFunc(faults, func(f finding.Finding) bool { return t.allows(fixed, f) }) {
		return nil
	}
	return t.comesAgain(ctx, faults, step)
}

// allows reports whether f is a refused call that the fix's roles allow and the scenario's own do not.
func (t *Trial) allows(fixed *suite.Scenario, f finding.Finding) bool {
	if f.Kind != finding.Denial && f.Kind != finding.Revoked {
		return false
	}
	without, with := t.asWritten.evidence.Access.Policies(t.scenario.Plan.RBAC(f.Step), fixed.Plan.RBAC(f.Step))
	groups := []string{user.AllAuthenticated}
	namespace, _, isAccount := rbac.SplitServiceAccount(f.Subject)
	if isAccount {
		groups = append(groups, serviceaccount.MakeGroupNames(namespace)...)
	}
	if f.Kind == finding.Denial && f.Cause != finding.Authorizer {
		// The call itself was allowed. What the caller lacked is some other permission.
		return slices.ContainsFunc(rbac.NewDiff(without, with).Gained, func(p rbac.Permission) bool {
			return p.Subject == f.Subject
		})
	}
	return with.Allows(f.Call, groups) && !without.Allows(f.Call, groups)
}

// comesAgain runs the scenario without the fix a second time. It returns nil if one of the faults is there again.
func (t *Trial) comesAgain(ctx context.Context, faults []finding.Finding, step int) *Conclusion {
	if t.repeated == nil {
		s := t.scenario
		variant, err := s.Vary(ctx, "again", s.Plan.Again())
		if err != nil {
			return new(conclude(finding.Error, "could not tell whether the fault comes again: %v", err))
		}
		t.options.Progress.Done(s.Plan.Scenario.Name.Value, "running it without the fix again, to rule out a flake")
		t.repeated = t.run(ctx, variant, 0, nil)
	}
	again := t.repeated
	if len(recurring(faults, t.sought(check.Faults(again.since(step), t.expect(), t.options.Strict)))) > 0 {
		return nil
	}
	if len(again.result.Errors) > 0 {
		return new(conclude(finding.Error, "could not tell whether the fault comes again: %s", again.result.Errors[0]))
	}
	c := conclude(finding.Error, "could not tell: green with the fix, but without it the fault did not come again")
	c.sayFaults(faults)
	return &c
}
