package kind

import (
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

// CommandError means that a command ran on a node, and failed or ran out of time.
// A failure of the engine, or of the node's container, is never one.
type CommandError struct {
	Node string
	// Err is the exit status, or the cause of the context's deadline.
	Err error
	// Stderr is the end of the command's standard error.
	Stderr string
}

func (e *CommandError) Error() string {
	return strings.TrimSpace(e.Stderr + "\n" + e.Err.Error())
}

func (e *CommandError) Unwrap() error { return e.Err }

// Docker exits 1 both for its own errors and for a command's, and 137 when the container dies under the command.
// So a shell on the node reports the command's start and its end.
const (
	startedMark  = "rehearse: command started"
	exitedMark   = "rehearse: command exited "
	reportScript = `echo "` + startedMark + `" >&2; "$@"; code=$?; echo "` + exitedMark + `$code" >&2; exit $code`
)

var failedMark = regexp.MustCompile(exitedMark + `([1-9]\d*)\n`)

func (c *Cluster) exec(ctx context.Context, node string, stdin io.Reader, stdout io.Writer, command ...string) error {
	args := []string{"exec", "--privileged"}
	if stdin != nil {
		args = append(args, "--interactive")
	}
	return c.engine.run(ctx, stdin, stdout, slices.Concat(args, []string{node}, command)...)
}

// execReporting is exec for a command whose own failure is a *CommandError.
func (c *Cluster) execReporting(ctx context.Context, node string, stdout io.Writer, command ...string) error {
	args := append([]string{"exec", "--privileged", node, "sh", "-c", reportScript, "sh"}, command...)
	stderr, err := c.engine.capture(ctx, nil, stdout, args...)
	if err == nil {
		return nil
	}
	started, exited := strings.Contains(stderr, startedMark), strings.Contains(stderr, exitedMark)
	stderr = strings.NewReplacer(startedMark+"\n", "", exitedMark+"0\n", "").Replace(stderr)
	failure := &CommandError{Node: node, Stderr: LastLines(failedMark.ReplaceAllString(stderr, ""), 12)}
	if status := failedMark.FindStringSubmatch(stderr); status != nil {
		failure.Err = errors.New("exit status " + status[1])
		return failure
	}
	if !started || exited || !errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return c.engine.explain(ctx, "exec", stderr, err)
	}
	// An engine that hangs looks just like a command that does, until it is asked something else.
	_, err = c.patientNodeStarts(context.WithoutCancel(ctx))
	if err != nil {
		return fmt.Errorf("%w on %s: %w", context.Cause(ctx), node, err)
	}
	failure.Err = context.Cause(ctx)
	return failure
}
