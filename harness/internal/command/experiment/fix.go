package experiment

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/command/run"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Limits on the search, far above what real faults need.
const (
	mostRounds   = 30
	mostClusters = 5
)

// FixOptions say what a fix may hold, and how to tell of it.
type FixOptions struct {
	// AllowDangerous lets it grant Secrets, escalate, bind, impersonate and the like.
	AllowDangerous bool
	// Markers adds a +kubebuilder:rbac marker for each rule.
	Markers bool
}

// Found is the end of a search for a fix.
type Found struct {
	Verification
	// Candidate is the fix, if one was proved.
	Candidate plan.Candidate
}

type search struct {
	*Trial
	grants
	// step is the one that the fix goes with.
	step int
	err  error
}

// Fix grants what is denied until nothing is, and then proves that on a fresh cluster. It must be a Trial's first question.
func (t *Trial) Fix(ctx context.Context, options FixOptions) (found Found, err error) {
	proved, unproved := filepath.Join(t.options.Out, fixFile), filepath.Join(t.options.Out, unprovedFile)
	if t.asWritten != nil {
		return found, errors.New("the scenario's cluster is gone; Fix must come first")
	}
	err = errors.Join(os.MkdirAll(t.options.Out, 0o755), removeEarlierFix(proved), removeEarlierFix(unproved))
	if err != nil {
		return found, err
	}
	s := &search{Trial: t, grants: newGrants(options.AllowDangerous)}
	red, stop := t.red(ctx, s.grantInCluster)
	if stop == nil {
		_, stop = t.targets(red)
	}
	if stop != nil {
		return Found{Verification: Verification{Conclusion: *stop}}, nil
	}
	found.Conclusion = conclude(finding.Fail, "no grant fixes this: %s", roots(red.faults)[0].Message)
	for tried := 0; s.changes > tried && s.err == nil && s.withheld == nil && s.cluster <= mostClusters; {
		tried = s.changes
		if err := os.WriteFile(unproved, rbac.Manifest(s.objects()), 0o644); err != nil {
			return found, err
		}
		fixed, step, err := t.with(ctx, t.nextFix(), plan.Candidate{Manifests: []string{unproved}, Step: &s.step})
		if err != nil {
			return found, err
		}
		o := t.run(ctx, fixed, step, s.grantInCluster)
		found.Verification = t.verdictOn(ctx, o, fixed, step)
		if found.Verdict == finding.Pass {
			if doubt := s.doubtUnused(ctx, o, step); doubt != nil {
				found.Conclusion = *doubt
			}
		}
		if found.Verdict == finding.Pass {
			found.Candidate = plan.Candidate{Manifests: []string{proved}, Step: &s.step}
			s.describe(&found, options)
			return found, os.Rename(unproved, proved)
		}
	}
	switch {
	case s.withheld != nil:
		const heading = "not fixed: it needs dangerous grants, which --allow-dangerous lets it make"
		found.Conclusion = Conclusion{finding.Fail, report.Permissions(heading, "+", s.withheld)}
	case s.err != nil || ctx.Err() != nil:
		found.Conclusion = conclude(finding.Error, "could not go on with the search: %v", cmp.Or(context.Cause(ctx), s.err))
	case s.cluster == 0:
		found.Conclusion = conclude(finding.Error, "the run ended before a fix could be tried: %s", strings.Join(red.result.Errors, "; "))
	}
	found.Lines = append(found.Lines, s.advice...)
	return found, nil
}

// doubtUnused looks for granted calls that were denied once, and that nobody made in the green run.
// It takes them out of the fix, which must then be proved again. It returns nil if the fix stands as it is.
func (s *search) doubtUnused(ctx context.Context, green *outcome, step int) *Conclusion {
	unused := s.unused(green.evidence.Access)
	if len(unused) == 0 {
		return nil
	}
	if len(unused) == len(s.calls) && len(s.corrected) == 0 {
		// To try no grant at all is to run the scenario as it is written.
		return s.comesAgain(ctx, s.sought(s.asWritten.faults), step)
	}
	s.drop(unused)
	return new(conclude(finding.Error, "could not tell whether %s is needed", unused[0].Action()))
}

func (s *search) describe(found *Found, options FixOptions) {
	p := s.scenario.Plan
	found.Lines[0] = "fixed: red without " + found.Candidate.Manifests[0] + ", and green with it on a fresh cluster"
	found.Lines = slices.Concat(found.Lines, s.advice, s.homes(p.RBAC(len(p.Stages)-1), options.Markers))
	for _, written := range p.RBAC(s.step) {
		if _, corrected := s.corrected[written.Name]; corrected {
			found.say("%s is in %s", written.Name, written.From)
		}
	}
	if s.step != p.FixStep(len(p.Stages)) {
		found.say("it goes with step %d; give verify --step %[1]d", s.step)
	}
}

// grantInCluster grants what a run was denied, and goes on in its cluster, since one denial often hides the next.
func (s *search) grantInCluster(ctx context.Context, seen *evidence.Run, after *run.LiveCluster) {
	faults := s.faults(newOutcome(result.Scenario{}, seen), s.step)
	if len(faults) == 0 {
		return
	}
	s.cluster++
	if s.cluster == 1 {
		first := len(s.scenario.Plan.Stages)
		for _, f := range faults {
			if f.Step > 0 {
				first = min(first, f.Step)
			}
		}
		s.step = s.scenario.Plan.FixStep(first)
	}
	live, err := after.Policy(ctx)
	s.err = err
	if err != nil {
		return
	}
	s.learn(live)
	granted := s.changes
	subjects := s.addFaults(seen, faults)
	for round := 1; s.changes > granted && s.withheld == nil && s.err == nil && round <= mostRounds; round++ {
		granted = s.changes
		s.options.Progress.Done(seen.Scenario,
			fmt.Sprintf("round %d: trying %d grants and %d corrected bindings", round, len(s.needed()), len(s.corrected)))
		objects, _ := source.Parse(fixFile, rbac.Manifest(s.objects())) // we wrote it
		var denials []evidence.Denial
		denials, s.err = after.ApplyAndRecheck(ctx, objects, subjects)
		subjects = nil
		tolerated := check.Tolerance(seen)
		for _, d := range denials {
			call := check.StableCall(d, seen.Cluster)
			expected := check.Expected(finding.Finding{Kind: finding.Denial, Call: call, Cause: d.Cause()}, s.expect())
			if !d.Healed() && check.IsRBACDenial(d) && (expected || !tolerated(d)) {
				s.add(call, d.Class, string(d.Message))
				subjects = append(subjects, d.Subject)
			}
		}
	}
}

// addFaults fixes a run's own findings, and gives their subjects.
func (s *search) addFaults(seen *evidence.Run, faults []finding.Finding) (subjects []string) {
	for _, f := range faults {
		if f.Kind == finding.Revoked {
			list := f.Call
			list.Verb = "list"
			s.add(list, rbac.Authorizer, "")
			s.add(f.Call, rbac.Authorizer, "")
		}
		for _, d := range seen.Denials() {
			if call := check.StableCall(d, seen.Cluster); f.Kind == finding.Denial && f.Cause == d.Cause() && call == f.Call {
				s.add(call, d.Class, string(d.Message))
				subjects = append(subjects, d.Subject)
			}
		}
	}
	return subjects
}
