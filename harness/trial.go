package harness

import (
	"github.com/kube-rehearse/rehearse/harness/internal/command/experiment"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

type (
	// Trial runs one scenario more than once: see its Verify, Fix, Bisect and FirstBad.
	Trial = experiment.Trial
	// Candidate is a fix to verify.
	Candidate = plan.Candidate
	// FixOptions are for Trial.Fix.
	FixOptions = experiment.FixOptions
	// Conclusion is the answer to a Trial's question: a verdict, and the same in words.
	Conclusion = experiment.Conclusion
	// Verification is what Trial.Verify found a fix to do.
	Verification = experiment.Verification
	// Added is a permission that a fix adds, and whether the run used it.
	Added = experiment.Added
	// Permission is one verb on one resource.
	Permission = rbac.Permission
	// Found is the end of Trial.Fix.
	Found = experiment.Found
	// Blame is the end of Trial.Bisect or Trial.FirstBad.
	Blame = experiment.Blame
)

// Trial runs nothing yet.
func (s *Scenario) Trial(options RunOptions) *Trial { return experiment.New(s.loaded, options) }
