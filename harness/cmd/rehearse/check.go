package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
	"github.com/kube-rehearse/rehearse/harness/internal/scan"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/suite"
)

func checkCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check --kubeconfig FILE",
		Short: "Make the three checks on an existing cluster, changing nothing",
		Long: `Make the three checks on an existing cluster, changing nothing: every eviction is a dry run.
Denials come from the audit log if you give one, and from pod logs and Events. It says what it could not see.`,
		Example: `  rehearse check --kubeconfig ~/.kube/config --context staging
  rehearse check --kubeconfig admin.conf --audit-log audit.log --out checked`,
		Args: cobra.NoArgs,
	}
	var options harness.CheckOptions
	var rules clientcmd.ClientConfigLoadingRules
	var overrides clientcmd.ConfigOverrides
	cmd.Flags().StringVar(&rules.ExplicitPath, "kubeconfig", "", "the cluster's kubeconfig `FILE`; it is never taken from the environment")
	cmd.Flags().StringVar(&overrides.CurrentContext, "context", "", "the `NAME` of a context in it (default: its current one)")
	cmd.Flags().StringArrayVar(&options.AuditLogs, "audit-log", nil, "the API server's audit log, as a `FILE`; may be repeated")
	cmd.Flags().DurationVar(&options.Since, "since", time.Hour, "how far back to read pod logs and Events")
	cmd.Flags().DurationVar(&options.Timeout, "timeout", time.Minute, "how long a workload gets to turn healthy")
	cmd.Flags().BoolVar(&options.Strict, "strict", false, "fail on warnings too")
	out := cmd.Flags().String("out", suite.DefaultOut, "write the reports to `DIR`")
	_ = cmd.MarkFlagRequired("kubeconfig") // it is defined above
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if rules.ExplicitPath == "" || options.Since <= 0 || options.Timeout <= 0 {
			return errors.New("--kubeconfig needs a file, and --since and --timeout a time above zero")
		}
		// Not the deferred loader, which turns to the cluster that it runs in when a file is empty.
		file, err := rules.Load()
		if err != nil {
			return fmt.Errorf("--kubeconfig: %w", err)
		}
		config, err := clientcmd.NewNonInteractiveClientConfig(*file, overrides.CurrentContext, &overrides, nil).ClientConfig()
		if err != nil {
			return fmt.Errorf("--kubeconfig %s: %w", rules.ExplicitPath, err)
		}
		if _, _, err := scan.AuditLogs(cmd.Context(), options.AuditLogs); err != nil {
			return cannotTell(err)
		}
		running := &suite.RunOptions{Out: *out}
		results, err := startResults(cmd, running, report.Report{})
		if err != nil {
			return err
		}
		options.Progress, options.Settle = running.Progress, min(scenario.DefaultSettle, options.Timeout/4)
		results.add(harness.Check(cmd.Context(), config, options))
		return results.end()
	}
	return cmd
}
