// Command rehearse rehearses Kubernetes upgrades in real kind clusters.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"k8s.io/klog/v2"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
)

func main() {
	// Helm and client-go log what is already in our errors.
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())
	// A reader that goes away, such as head, must not end the process before its cluster is deleted.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		cancel(fmt.Errorf("interrupted (%s)", <-signals))
		fmt.Fprintln(os.Stderr, "\ninterrupted: saving the evidence and cleaning up")
	}()
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}

// exit is an error that carries an exit code. Its own error, if any, is still to be printed.
type exit struct {
	code int
	error
}

func cannotTell(err error) error {
	if _, bad := errors.AsType[harness.Problems](err); err == nil || bad {
		return err
	}
	return exit{report.ExitCannotSay, err}
}

func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := &cobra.Command{
		Use:   "rehearse",
		Short: "Rehearse a Kubernetes upgrade in a real kind cluster",
		Long: `Rehearse a Kubernetes upgrade in a real kind cluster, and learn what would break:
RBAC denials, unhealthy pods, and disruption budgets that block a drain.

Exit codes: 0 pass, 1 findings, 2 bad input, 3 could not tell.`,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(runCommand(), validateCommand(), initCommand(), schemaCommand(), doctorCommand(), cleanCommand())
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)

	result := exit{report.ExitBadInput, root.ExecuteContext(ctx)}
	if result.error == nil {
		return report.ExitPass
	}
	if coded, ok := errors.AsType[exit](result.error); ok {
		result = coded
	}
	if result.error != nil {
		for line := range strings.SplitSeq(result.Error(), "\n") {
			root.PrintErrln(report.Printable(line))
		}
	}
	return result.code
}

// terminalWidth is nil when the output is not a terminal.
func terminalWidth(out io.Writer) func() int {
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
