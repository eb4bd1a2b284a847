// Command rehearse rehearses Kubernetes upgrades in real kind clusters.
package main

import (
	"context"
	"errors"
	"io"
	"log"
	"os"
	"os/signal"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/klog/v2"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/render/revision"
)

func main() {
	// Helm and client-go log what is already in our errors.
	log.SetOutput(io.Discard)
	klog.SetLogger(logr.Discard())
	// kustomize prints to os.Stderr, where nothing would redact it.
	stderr := os.Stderr
	if discarded, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0); err == nil {
		os.Stderr = discarded
	}
	// kustomize runs git for a remote base, which must not act on the repository of a hook that runs us.
	for _, name := range revision.HookVariables {
		os.Unsetenv(name)
	}
	// A reader that goes away, such as head, must not end the process before its cluster is deleted.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
	go func() {
		awaitSignals(signals, cancel, mustCleanUp.Load, console(stderr))
		os.Exit(finding.ExitCannotSay)
	}()
	os.Exit(execute(ctx, os.Args[1:], os.Stdin, os.Stdout, stderr))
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
	return exit{finding.ExitCannotSay, err}
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "rehearse",
		Short: "Rehearse a Kubernetes upgrade in a real kind cluster",
		Long: `Rehearse a Kubernetes upgrade in a real kind cluster, and learn what would break:
RBAC denials, unhealthy pods, blocked drains, lost data, and APIs, controllers and Services that stop answering.

Exit codes: 0 pass, 1 findings, 2 bad input, 3 could not tell.`,
		Example:       "  rehearse init first && rehearse run first",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"With a cluster:", []*cobra.Command{runCommand(), verifyCommand(), fixCommand(), bisectCommand(), checkCommand()}},
		{"With no cluster:", []*cobra.Command{
			initCommand(), diffCommand(), validateCommand(), listCommand(), judgeCommand(), scanCommand(), rbacCommand(),
			reportCommand(), schemaCommand(),
		}},
		{"This machine:", []*cobra.Command{doctorCommand(), cleanCommand(), versionCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	return root
}

func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	root.SetOut(console(stdout))
	root.SetErr(console(stderr))
	secret.Forget()
	secret.LearnArguments(args)

	result := exit{finding.ExitBadInput, root.ExecuteContext(ctx)}
	if result.error == nil {
		return finding.ExitPass
	}
	if coded, ok := errors.AsType[exit](result.error); ok {
		result = coded
	}
	if result.error != nil {
		root.PrintErrln(secret.HideError(result.Error()))
	}
	return result.code
}

func exitIf(findings bool) error {
	if findings {
		return exit{code: finding.ExitFindings}
	}
	return nil
}
