package install

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// Command is a run step. env is added to the harness's own.
func Command(ctx context.Context, args []string, dir string, env []string, output io.Writer) error {
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, output, output
	cmd.Env = append(os.Environ(), env...)
	// A group of its own, so that a timeout ends a shell's children too.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	switch {
	case ctx.Err() != nil:
		return fmt.Errorf("%w while the command ran", context.Cause(ctx))
	case cmd.ProcessState != nil && cmd.ProcessState.Success():
		return nil // even if it left a child in the background, holding its output open
	}
	return err
}
