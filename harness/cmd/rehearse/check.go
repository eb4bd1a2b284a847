package main

import (
	"errors"
	"reflect"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/internal/command/scan"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check --kubeconfig FILE",
		Short: "Make the checks on an existing cluster, changing nothing",
		Long: `Make the checks on an existing cluster, changing nothing: every eviction is a dry run.
Denials come from the audit log if you give one, and from pod logs and Events. It says what it could not see.`,
		Example: `  rehearse check --kubeconfig ~/.kube/config --context staging
  rehearse check --kubeconfig admin.conf --audit-log audit.log --out checked`,
		Args: cobra.NoArgs,
	}
	var options harness.CheckOptions
	kubeconfig := addKubeconfigFlags(cmd)
	cmd.Flags().StringArrayVar(&options.AuditLogs, "audit-log", nil, "the API server's audit log, as a `FILE`; may be repeated")
	cmd.Flags().DurationVar(&options.Since, "since", time.Hour, "how far back to read pod logs and Events")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", time.Minute, "how long a workload gets to turn healthy")
	cmd.Flags().BoolVar(&options.Strict, "strict", false, "fail on warnings too")
	allow := cmd.Flags().String("allow", "", "take allow from `FILE`: a scenario, or a file with only that key")
	set := cmd.Flags().StringArray("set", nil, "override a variable of that scenario, as `NAME=VALUE`; may be repeated")
	out := cmd.Flags().String("out", suite.DefaultOut, "write the reports to `DIR`")
	_ = cmd.MarkFlagRequired("kubeconfig") // it is defined above
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if kubeconfig.file == "" || options.Since <= 0 || options.Timeout <= 0 {
			return errors.New("--kubeconfig needs a file, and --since and --timeout a time above zero")
		}
		allowances, err := readAllowances(*allow, *set)
		if err != nil {
			return err
		}
		options.Allow = allowances
		config, err := kubeconfig.config()
		if err != nil {
			return err
		}
		if _, _, err := scan.AuditLogs(cmd.Context(), options.AuditLogs); err != nil {
			return cannotTell(err)
		}
		running := &suite.RunOptions{Out: *out}
		results, err := startResults(cmd, running, result.Report{})
		if err != nil {
			return err
		}
		options.Progress, options.Settle = running.Progress, min(scenario.DefaultSettle, options.Timeout/4)
		results.add(harness.Check(cmd.Context(), config, options))
		return results.end()
	}
	return cmd
}

// readAllowances gives those of every cell of a scenario. An empty name gives none.
func readAllowances(file string, pairs []string) ([]harness.Allowance, error) {
	if file == "" && len(pairs) > 0 {
		return nil, errors.New("--set needs --allow")
	}
	set, err := parseSet(pairs)
	if file == "" || err != nil {
		return nil, err
	}
	cells, err := scenario.LoadMatchers(file, set, component.All())
	if err != nil {
		return nil, err
	}
	var all []harness.Allowance
	for _, cell := range cells {
		for _, m := range cell.Allow {
			m.Step = nil // an existing cluster has no steps
			if !slices.ContainsFunc(all, func(had harness.Allowance) bool { return reflect.DeepEqual(had, m) }) {
				all = append(all, m)
			}
		}
	}
	return all, nil
}
