package kind

import (
	"context"
	"errors"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// onNode answers an exec by running the real reportScript around a harmless command.
func onNode(command string) string {
	return `exec*) shift 3; exec "$1" "$2" "$3" "$4" sh -c '` + command + `';;` + "\n"
}

func TestOnlyTheCommandsOwnFailureIsACommandError(t *testing.T) {
	const started = `echo "` + startedMark + `" >&2; `
	for name, test := range map[string]struct {
		engine, message string
		ran             bool
	}{
		"it fails":          {onNode(`printf "etcd is down" >&2; exit 1`), "etcd is down\nexit status 1", true},
		"it fails silently": {onNode(`exit 125`), "exit status 125", true},
		"no daemon":         {`exec*) fail "Cannot connect to the daemon";;`, "Cannot connect to the daemon", false},
		"exec refused":      {`exec*) fail "OCI runtime exec failed" 126;;`, "OCI runtime exec failed", false},
		"the node dies":     {`exec*) ` + started + `exit 137;;`, "docker exec: exit status 137", false},
		"the daemon dies":   {`exec*) ` + started + `fail "unexpected EOF";;`, "unexpected EOF", false},
		"the daemon dies after it has succeeded": {
			`exec*) ` + started + `echo "` + exitedMark + `0" >&2; fail EOF;;`, "EOF", false,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := runningCluster(t, test.engine)
			for _, err := range []error{
				c.Kubeadm(t.Context(), "cp", Staged{}, io.Discard), c.Kubelet(t.Context(), "cp", Staged{}),
			} {
				require.EqualError(t, err, test.message)
				_, ran := errors.AsType[*CommandError](err)
				assert.Equal(t, test.ran, ran)
			}
		})
	}
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) {
	f(p)
	return len(p), nil
}

// expiring is a context whose deadline passes when it is cancelled.
type expiring struct{ context.Context }

func (c expiring) Err() error {
	if c.Context.Err() != nil {
		return context.DeadlineExceeded
	}
	return nil
}

func TestACommandThatHangsIsBlamedOnlyIfItHadItsTime(t *testing.T) {
	const (
		hang    = `echo working; exec tail -f /dev/null;;` + "\n"
		started = `exec*) echo "` + startedMark + `" >&2; ` + hang
		healthy = `container*) echo running 1; echo running 1;;`
	)
	for name, test := range map[string]struct {
		engine            string
		deadline, command bool
	}{
		"out of time":         {started + healthy, true, true},
		"interrupted":         {started + healthy, false, false},
		"never started":       {`exec*) ` + hang + healthy, true, false},
		"the engine has gone": {started + `container*) fail "no daemon";;`, true, false},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := runningCluster(t, test.engine)
			ctx, cancel := context.WithCancelCause(t.Context())
			defer cancel(nil)
			if test.deadline {
				ctx = expiring{ctx}
			}
			cause := errors.New("ended")
			err := c.Kubeadm(ctx, "cp", Staged{}, writerFunc(func([]byte) { cancel(cause) }))
			require.ErrorIs(t, err, cause)
			_, command := errors.AsType[*CommandError](err)
			assert.Equal(t, test.command, command)
		})
	}
}
