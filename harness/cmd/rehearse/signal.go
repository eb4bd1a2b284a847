package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"sync/atomic"
)

// mustCleanUp is set before a command gathers evidence or makes a cluster. Until then, a signal ends it at once.
var mustCleanUp atomic.Bool

// awaitSignals cancels the command at the first signal, and returns when the process must end at once.
func awaitSignals(signals <-chan os.Signal, cancel context.CancelCauseFunc, cleansUp func() bool, stderr io.Writer) {
	cause := fmt.Errorf("interrupted (%s)", <-signals)
	cancel(cause)
	if !cleansUp() { // it may be blocked in a read that takes no context
		_, _ = fmt.Fprintln(stderr, cause)
		return
	}
	_, _ = fmt.Fprintln(stderr, "\ninterrupted: saving the evidence and cleaning up; Ctrl-C again ends at once")
	// Only Ctrl-C: a closing terminal or a CI runner sends several signals, and still wants the cluster gone.
	for signal := range signals {
		if signal == os.Interrupt {
			break
		}
	}
	_, _ = fmt.Fprintln(stderr, "\ninterrupted again: rehearse clean deletes what is left")
}
