package suite

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/kube-rehearse/rehearse/harness/internal/command/run"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Scenario is a scenario, or one cell of a matrix, with all its charts and manifests rendered.
type Scenario struct {
	Machine *Machine
	Plan    *plan.Plan
	// Warnings say what was not as asked, such as a download that a cached copy stood in for.
	Warnings []string
	// Hold, if it is set, pauses its run.
	Hold *run.Hold
	// BeforeDeleting, if it is set, gets a pass or a fail before the cluster is deleted. See run.Options.
	BeforeDeleting func(result.Scenario)

	// input is what it was rendered from.
	input plan.Input
	// only is the selection that it was loaded with.
	only []string
	// isVariant is true if it was changed after loading, so no command of run's repeats it.
	isVariant bool
}

func (s *Scenario) render(ctx context.Context, in plan.Input, fetcher *source.Fetcher) (err error) {
	fetcher.Warn = func(message string) { s.Warnings = append(s.Warnings, message) }
	s.input, in.Scenario.Helm.Major = in, cmp.Or(s.Machine.Helm, in.Scenario.Helm.Major)
	s.Plan, err = plan.Build(ctx, in, s.Machine.forPlan(fetcher))
	if s.Plan == nil {
		return err
	}
	return s.checkPlan(err)
}

// checkPlan adds to the error of building a plan all else that keeps it from running, and gathers its warnings.
func (s *Scenario) checkPlan(err error) error {
	var problems input.Problems
	problems.Gather(err)
	if !s.Machine.AllowUnread {
		problems.Gather(s.Plan.Reading.Refusal())
	}
	// A variant expects nothing, and may be there to show the API server's refusal.
	if !s.Machine.AllowUnserved && !s.isVariant {
		problems.Gather(s.Plan.Unserved().Err())
	}
	warnings := slices.Concat(s.Warnings, s.Plan.Reading.Limits(), s.Plan.UnmatchedPatches())
	s.Warnings = nil
	for _, warning := range warnings {
		// A chart may be rendered twice: once to choose what to install.
		if warning = secret.HideError(s.Plan.Reading.Label(warning)); !slices.Contains(s.Warnings, warning) {
			s.Warnings = append(s.Warnings, warning)
		}
	}
	return problems.Err()
}

// Vary renders a changed input under a longer name. It expects nothing, so that its verdict is that of its findings.
func (s *Scenario) Vary(ctx context.Context, suffix string, in plan.Input) (*Scenario, error) {
	spec := *in.Scenario
	spec.Name.Value, spec.Expect = scenario.SafeName(s.Plan.Scenario.Name.Value+"."+suffix), nil
	spec.Base, spec.Cell, in.Scenario = spec.Name.Value, nil, &spec
	variant := &Scenario{Machine: s.Machine, isVariant: true}
	return variant, variant.render(ctx, in, s.Machine.Fetcher(nil))
}

// DefaultOut is where reports and evidence go.
const DefaultOut = "rehearse-out"

// RunOptions say how to run a scenario. The zero value will do.
type RunOptions struct {
	// Out gets a folder of evidence, named after the scenario. The default is DefaultOut.
	Out string
	// Keep leaves the cluster running, until Clean.
	Keep bool
	// Strict fails the run on preexisting findings and warnings too.
	Strict   bool
	Progress run.Progress
}

// Filled has the defaults in place of what was left out.
func (o RunOptions) Filled() RunOptions {
	o.Out, o.Progress = cmp.Or(o.Out, DefaultOut), cmp.Or[run.Progress](o.Progress, run.Silent{})
	return o
}

// Run takes the scenario through a cluster of its own. then may be nil.
func (s *Scenario) Run(ctx context.Context, options RunOptions, then run.Then) (result.Scenario, *evidence.Run) {
	options = options.Filled()
	if s.NoChange() {
		return s.unchanged(options), &evidence.Run{Scenario: s.Plan.Scenario.Name.Value, File: s.Plan.Scenario.File}
	}
	err := outdir.CheckEvidence(filepath.Join(options.Out, s.Plan.Scenario.Name.Value))
	if err != nil {
		return s.refused(err)
	}
	forRun := run.Options{
		NewCluster: s.Machine.NewCluster,
		Out:        options.Out, Keep: options.Keep, Strict: options.Strict, Progress: options.Progress,
		Then: then, Hold: s.Hold, Rerun: s.rerun(options.Strict),
	}
	if s.BeforeDeleting != nil {
		forRun.BeforeDeleting = func(early result.Scenario) { s.BeforeDeleting(s.completed(early)) }
	}
	judged, seen := run.Scenario(ctx, s.Plan, forRun)
	return s.completed(judged), seen
}

// completed adds to a result what the evidence does not hold.
func (s *Scenario) completed(result result.Scenario) result.Scenario {
	result.Of, result.Matrix, result.Versions = s.Plan.Scenario.Base, s.Plan.Scenario.Cell, s.Plan.Versions()
	result.Notes, result.Differences = slices.Concat(result.Notes, s.Warnings, s.accounting()), s.Plan.Reading.Differences
	return result
}

// refused is the result of a run that could not start.
func (s *Scenario) refused(why error) (result.Scenario, *evidence.Run) {
	spec := s.Plan.Scenario
	seen := &evidence.Run{Scenario: spec.Name.Value, File: spec.File}
	seen.Errors = append(seen.Errors, evidence.UnscrubbedText(why.Error()))
	result := check.Judge(seen)
	result.Of, result.Matrix = spec.Base, spec.Cell
	return result, seen
}

// rerun is the command that runs just this cell.
func (s *Scenario) rerun(strict bool) string {
	if s.isVariant {
		return ""
	}
	spec := s.Plan.Scenario
	words := append([]string{"rehearse", "run", spec.File}, s.Machine.comparisonFlags(s.only)...)
	if len(spec.Cell) > 0 && (s.Machine.Base == "" || !slices.Contains(s.only, spec.Name.Value)) {
		words = append(words, "--only", spec.Name.Value)
	}
	command := shellescape.QuoteCommand(words)
	for _, name := range slices.Sorted(maps.Keys(s.Machine.Set)) {
		if _, declared := spec.Vars[name]; declared {
			command += " --set " + s.setArgument(name)
		}
	}
	words = nil
	for _, flag := range [][]string{{"--mirror", s.Machine.LoadOptions.Mirror}, {"--config", s.Machine.LoadOptions.Config}} {
		if flag[1] != "" {
			words = append(words, flag...)
		}
	}
	if settle := s.Machine.Settle; settle > 0 {
		words = append(words, "--settle", settle.String())
	}
	if s.Machine.Helm != 0 {
		words = append(words, "--helm", strconv.Itoa(s.Machine.Helm))
	}
	if s.Machine.Rollback {
		words = append(words, "--rollback")
	}
	if strict {
		words = append(words, "--strict")
	}
	return strings.TrimSpace(command + " " + shellescape.QuoteCommand(words))
}

// RunWithRetries runs the scenario again, up to retries times, while the machine alone keeps it from a verdict.
// Each earlier attempt keeps its evidence, and is in the result.
func (s *Scenario) RunWithRetries(ctx context.Context, options RunOptions, retries int) result.Scenario {
	options = options.Filled()
	var attempts []result.Attempt
	for {
		last, seen := s.Run(ctx, options, nil)
		last.Attempts = attempts
		if len(attempts) == retries || ctx.Err() != nil || last.Evidence == "" || !check.InfrastructureFault(seen) {
			return last
		}
		kept := fmt.Sprintf("%s.attempt-%d", last.Evidence, len(attempts)+1)
		attempt := result.Attempt{Errors: last.Errors, Seconds: last.Seconds, Evidence: kept}
		// It is rendered anew, since a download may be what failed. Only its final result names the earlier attempts.
		again := &Scenario{Machine: s.Machine, only: s.only}
		err := again.render(ctx, s.input, s.Machine.Fetcher(nil))
		if err == nil {
			err = outdir.MoveEvidence(filepath.Join(options.Out, last.Evidence), filepath.Join(options.Out, kept))
		}
		if err != nil {
			last.Notes = append(last.Notes, "not tried again: "+secret.HideError(err.Error()))
			return last
		}
		options.Progress.Done(last.Name, "trying again after an infrastructure error: "+last.Errors[0])
		s, attempts = again, append(attempts, attempt)
	}
}
