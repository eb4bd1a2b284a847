package install

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestCommandRunsInItsFolderWithBothEnvironments(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "file"), []byte("here\n"), 0o600))
	t.Setenv("INHERITED", "ours")
	var output strings.Builder
	command := []string{"sh", "-c", "cat file; echo $INHERITED $ADDED >&2"}
	require.NoError(t, Command(t.Context(), command, dir, []string{"ADDED=theirs"}, &output))
	assert.Equal(t, "here\nours theirs\n", output.String())
	assert.EqualError(t, Command(t.Context(), []string{"sh", "-c", "exit 3"}, dir, nil, io.Discard), "exit status 3")
}

func TestAnEndedCommandTakesItsChildrenWithIt(t *testing.T) {
	from, to, err := os.Pipe()
	require.NoError(t, err)
	defer from.Close()
	ctx, cancel := context.WithCancelCause(t.Context())
	cause := errors.New("interrupted")
	go func() {
		_, _ = from.Read(make([]byte, 1)) // the child has started
		cancel(cause)
	}()
	err = Command(ctx, []string{"sh", "-c", "tail -f /dev/null & printf x; wait"}, "", nil, to)
	require.ErrorIs(t, err, cause)
	require.NoError(t, to.Close())
	_, err = from.Read(make([]byte, 1))
	assert.ErrorIs(t, err, io.EOF, "no child holds the pipe open")
}
