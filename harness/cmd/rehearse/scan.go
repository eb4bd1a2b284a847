package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kube-rehearse/rehearse/harness/internal/command/scan"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

func scanCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scan [FILE...]",
		Short: "Find the RBAC denials in a log, a bug report or an audit log",
		Long: `Find the RBAC denials in pod logs, a whole bug report or an audit log, gzipped or not. No cluster is needed.
Audit logs may be as the API server writes them, or as EKS, GKE or AKS export them in JSON.
Print the rules that would allow them, and an expect block for a scenario. With no file, or -, read standard input.
Exit 1 means that a denial is failing, and 2 that some input could not be read.`,
		Example: `  kubectl logs deploy/operator | rehearse scan
  rehearse scan audit.log.gz --format json`,
	}
	format := addFormatFlag(cmd, "text", "json")
	cmd.RunE = func(cmd *cobra.Command, files []string) (err error) {
		scanner := scan.New()
		if len(files) == 0 {
			if file, ok := cmd.InOrStdin().(*os.File); ok && term.IsTerminal(int(file.Fd())) {
				cmd.PrintErrln("paste the log, then press Ctrl-D")
			}
			files = []string{"-"}
		}
		for _, file := range files {
			if file == "-" {
				err = scanner.Read(cmd.Context(), "standard input", cmd.InOrStdin())
			} else {
				err = scanner.ReadFile(cmd.Context(), file)
			}
			if err != nil {
				return cannotTell(err)
			}
		}
		findings := scanner.Findings()
		failing := check.Faults(findings, nil, false)
		if format.value == "json" {
			err = printJSON(cmd, struct {
				Findings []finding.Finding `json:"findings"`
				Read     scan.Amount       `json:"read"`
			}{findings, scanner.Amount()})
		} else {
			p := printer(cmd)
			p.Chains(failing)
			p.Rules(adviceFirst(failing))
			p.Lines(append(report.Expect(failing), "# "+scanner.Amount().String(),
				fmt.Sprintf("# %d failing; not shown: %d healed or allowed", len(failing), len(findings)-len(failing))))
		}
		return cmp.Or(err, exitIf(len(failing) > 0))
	}
	return cmd
}

// adviceFirst drops a rule that comes with advice, which says more: the rule's heading would name a scope that is not known.
func adviceFirst(findings []finding.Finding) []finding.Finding {
	findings = slices.Clone(findings)
	for i, f := range findings {
		if f.Advice != "" {
			findings[i].Rule = nil
		}
	}
	return findings
}
