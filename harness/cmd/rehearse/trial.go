package main

import (
	"bufio"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness/internal/command/experiment"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// onTrial makes a command of a question about one scenario.
func onTrial(cmd *cobra.Command, ask func(context.Context, *experiment.Trial, *results) (experiment.Conclusion, error)) *cobra.Command {
	flags, options := addLoadFlags(cmd).withSettle(cmd).withBase(cmd), addRunFlags(cmd)
	cmd.Args = exactly(1, "one scenario, or one PATH with --base")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if err := flags.parse(); err != nil {
			return err
		}
		if flags.options.Base != "" && cmd.Flags().Changed("versions") {
			return errors.New("--versions needs a scenario with that variable, and does not go with --base")
		}
		s, err := suite.One(cmd.Context(), paths[0], flags.options, flags.Only)
		if err != nil {
			return cannotTell(err)
		}
		results, err := startResults(cmd, options, result.Report{})
		if err != nil {
			return err
		}
		if s.NoChange() {
			results.add(s.RunWithRetries(cmd.Context(), *options, 0))
			results.Conclude(cmd.Name(), verdictOfNoChange(cmd), []string{"nothing to " + cmd.Name() + ": " + suite.NoChangeNote})
			return results.end()
		}
		t := experiment.New(s, *options)
		t.Ran, t.Parallel = results.add, parallel(cmd, s)
		conclusion, err := ask(cmd.Context(), t, results)
		if err != nil {
			results.stop()
			return cannotTell(err)
		}
		results.Conclude(cmd.Name(), conclusion.Verdict, conclusion.Lines)
		return results.end()
	}
	return cmd
}

// verdictOfNoChange keeps verify's promise that exit 0 is only for red, then green.
func verdictOfNoChange(cmd *cobra.Command) finding.Verdict {
	if cmd.Name() == "verify" {
		return finding.Fail
	}
	return finding.Pass
}

func verifyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "verify SCENARIO --fix PATH",
		Short: "Prove that a scenario is red without a fix, and green with it",
		Long: `Prove that a scenario is red without a fix, and green with it, each in a fresh cluster.
List the permissions that the fix adds, those that the run never used, and the dangerous ones.

Exit 0 is only for red, then green.`,
		Example: `  rehearse verify bug.yaml --fix roles/apiserver.yml.j2
  rehearse verify bug.yaml --fix-values cilium=values.yaml
  rehearse verify bug.yaml --fix-patch operator=patch.yaml --step 1
  rehearse verify bug.yaml --fix role.yaml --interactive`,
	}
	addParallelFlag(cmd)
	var candidate plan.Candidate
	cmd.Flags().StringArrayVar(&candidate.Manifests, "fix", nil, "manifests or templates at `PATH`, in place of objects of the same name")
	cmd.Flags().StringArrayVar(&candidate.Values, "fix-values", nil, "Helm values, as `COMPONENT=PATH`")
	cmd.Flags().StringArrayVar(&candidate.Patches, "fix-patch", nil, "patches, as `COMPONENT=PATH`")
	step := cmd.Flags().Int("step", 0, "apply the fix with step `N` (default: the last upgrade of a component)")
	cmd.MarkFlagsOneRequired("fix", "fix-values", "fix-patch")
	interactive := cmd.Flags().Bool("interactive", false, "try the fix again at each Enter, in a cluster made ready while you edit it")
	defer cmd.MarkFlagsMutuallyExclusive("interactive", "keep") // once onTrial has added it
	return onTrial(cmd, func(ctx context.Context, t *experiment.Trial, results *results) (experiment.Conclusion, error) {
		if cmd.Flags().Changed("step") {
			candidate.Step = step
		}
		if *interactive {
			verification, err := t.Iterate(ctx, candidate, eachLine(cmd.InOrStdin()), results.tell)
			return verification.Conclusion, err
		}
		verification, err := t.Verify(ctx, candidate)
		return verification.Conclusion, err
	})
}

func eachLine(input io.Reader) <-chan struct{} {
	entered := make(chan struct{})
	go func() {
		defer close(entered)
		for lines := bufio.NewScanner(input); lines.Scan(); {
			entered <- struct{}{}
		}
	}()
	return entered
}

func fixCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "fix SCENARIO",
		Short: "Find the smallest RBAC change that makes a scenario green",
		Long: `Grant what is denied, let the component run again, and repeat until nothing is denied.
Then prove the result in a fresh cluster, and only then write fix.yaml and exit 0.`,
		Example: "  rehearse fix bug.yaml --out fixed --kubebuilder",
	}
	var options experiment.FixOptions
	cmd.Flags().BoolVar(&options.AllowDangerous, "allow-dangerous", false, "let it grant Secrets, escalate, bind, impersonate, exec and the like")
	cmd.Flags().BoolVar(&options.Markers, "kubebuilder", false, "give each rule as a +kubebuilder:rbac marker too")
	return onTrial(cmd, func(ctx context.Context, t *experiment.Trial, _ *results) (experiment.Conclusion, error) {
		found, err := t.Fix(ctx, options)
		return found.Conclusion, err
	})
}

func bisectCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bisect SCENARIO",
		Short: "Find which upgrade, or which version, brings a failure",
		Long: `Find which of a scenario's upgrades brings its failure, by running it without some of them.
With --versions, find the first value of a variable that brings it.

Exit 0 means that a culprit was found.`,
		Example: `  rehearse bisect bug.yaml
  rehearse bisect bug.yaml --versions to=3.29.1,3.29.2,3.29.3,3.29.4`,
	}
	addParallelFlag(cmd)
	versions := cmd.Flags().String("versions", "", "search the values of a variable, oldest first, as `NAME=A,B,C`")
	return onTrial(cmd, func(ctx context.Context, t *experiment.Trial, _ *results) (experiment.Conclusion, error) {
		if !cmd.Flags().Changed("versions") {
			return t.Bisect(ctx).Conclusion, nil
		}
		variable, list, _ := strings.Cut(*versions, "=")
		blame, err := t.FirstBad(ctx, variable, strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }))
		return blame.Conclusion, err
	})
}
