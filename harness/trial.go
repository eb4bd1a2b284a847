package harness

import (
	"github.com/kube-rehearse/rehearse/harness/internal/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/trial"
)

type (
	// Trial runs one scenario more than once: see its Verify, Fix, Bisect and FirstBad.
	Trial = trial.Trial
	// Candidate is a fix to verify.
	Candidate = plan.Candidate
	// FixOptions are for Trial.Fix.
	FixOptions = trial.FixOptions
)

// Trial runs nothing yet.
func (s *Scenario) Trial(options RunOptions) *Trial { return trial.New(s.loaded, options) }
