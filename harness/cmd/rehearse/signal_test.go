package main

import (
	"context"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const asCommand = "REHEARSE_TEST_AS_COMMAND"

func TestMain(m *testing.M) {
	if os.Getenv(asCommand) != "" {
		main()
	}
	m.Run()
}

func TestASignalEndsACommandThatWaitsForInput(t *testing.T) {
	for _, args := range [][]string{{"scan"}, {"scan", "/dev/stdin"}, {"run", "/dev/stdin"}} {
		for _, signal := range []os.Signal{os.Interrupt, syscall.SIGTERM} {
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			t.Cleanup(cancel)
			var stdout strings.Builder
			cmd := exec.CommandContext(ctx, os.Args[0], args...)
			cmd.Env, cmd.Stdout = append(os.Environ(), asCommand+"=1"), &stdout
			input, err := cmd.StdinPipe()
			require.NoError(t, err)
			require.NoError(t, cmd.Start())
			// More than a pipe holds, so the command is reading by the time that this returns.
			_, err = input.Write([]byte(strings.Repeat("#", 2<<20)))
			require.NoError(t, err)
			require.NoError(t, cmd.Process.Signal(signal))
			_ = cmd.Wait() // its error is the exit code
			assert.Equal(t, 3, cmd.ProcessState.ExitCode(), "%s on %s", args, signal)
			assert.Empty(t, stdout.String())
		}
	}
}

func TestOnlyASecondCtrlCCutsTheCleanUpShort(t *testing.T) {
	ctx, cancel := context.WithCancelCause(t.Context())
	signals := make(chan os.Signal, 5)
	for _, signal := range []os.Signal{os.Interrupt, syscall.SIGHUP, syscall.SIGTERM, os.Interrupt, syscall.SIGHUP} {
		signals <- signal
	}
	var stderr strings.Builder
	awaitSignals(signals, cancel, func() bool { return true }, &stderr)
	assert.Len(t, signals, 1, "it returns at the second Ctrl-C, and no sooner")
	require.EqualError(t, context.Cause(ctx), "interrupted (interrupt)")
	assert.Contains(t, stderr.String(), "rehearse clean deletes what is left")
}
