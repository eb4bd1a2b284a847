package harness

import (
	"github.com/kube-rehearse/rehearse/harness/internal/command/trial"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

type (
	// Trial runs one scenario more than once: see its Verify, Fix, Bisect and FirstBad.
	Trial = trial.Trial
	// Candidate is a fix to verify.
	Candidate = plan.Candidate
	// FixOptions are for Trial.Fix.
	FixOptions = trial.FixOptions
	// Conclusion is the answer to a Trial's question: a verdict, and the same in words.
	Conclusion = trial.Conclusion
	// Verification is what Trial.Verify found a fix to do.
	Verification = trial.Verification
	// Added is a permission that a fix adds, and whether the run used it.
	Added = trial.Added
	// Permission is one verb on one resource.
	Permission = rbac.Permission
	// Found is the end of Trial.Fix.
	Found = trial.Found
	// Blame is the end of Trial.Bisect or Trial.FirstBad.
	Blame = trial.Blame
)

// Trial runs nothing yet.
func (s *Scenario) Trial(options RunOptions) *Trial { return trial.New(s.loaded, options) }
