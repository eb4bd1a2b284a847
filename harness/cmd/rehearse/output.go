package main

import (
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

// choice is a flag with a few values. The first is the default.
type choice struct {
	value   string
	choices []string
}

func (c *choice) String() string { return c.value }
func (c *choice) Type() string   { return "FORMAT" }

func (c *choice) Set(value string) error {
	c.value = value
	if !slices.Contains(c.choices, value) {
		return errors.New("the choices are " + strings.Join(c.choices, ", "))
	}
	return nil
}

func addFormatFlag(cmd *cobra.Command, choices ...string) *choice {
	format := &choice{choices[0], choices}
	cmd.Flags().Var(format, "format", "one of "+strings.Join(choices, ", "))
	_ = cmd.RegisterFlagCompletionFunc("format", cobra.FixedCompletions(choices, cobra.ShellCompDirectiveNoFileComp)) // it is defined above
	return format
}

func printJSON[T any](cmd *cobra.Command, value T) error {
	return cannotTell(report.PrintJSON(cmd.OutOrStdout(), value, "  "))
}

func warn(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		cmd.PrintErrln("warning: " + words.Printable(secret.HideError(warning)))
	}
}

// console is the only way to standard output and standard error.
func console(out io.Writer) *report.Console { return report.NewConsole(out, terminalWidth(out) != nil) }

// terminalWidth is nil when the output is not a terminal.
func terminalWidth(out io.Writer) func() int {
	if wrapped, ok := out.(*report.Console); ok {
		out = wrapped.Unwrap()
	}
	file, ok := out.(*os.File)
	if !ok || !term.IsTerminal(int(file.Fd())) || os.Getenv("TERM") == "dumb" {
		return nil
	}
	return func() int {
		width, _, _ := term.GetSize(int(file.Fd())) // zero hides the live line
		return width
	}
}

func printer(cmd *cobra.Command) report.Printer {
	return report.Printer{Out: cmd.OutOrStdout(), Color: terminalWidth(cmd.OutOrStdout()) != nil && os.Getenv("NO_COLOR") == ""}
}
