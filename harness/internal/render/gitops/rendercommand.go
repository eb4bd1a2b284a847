package gitops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/render/revision"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

const (
	renderTimeout = 10 * time.Minute
	longestOutput = 64 << 20
	quotedLines   = 10
)

// commandParts gives what the user's own command prints at this revision, as the whole of the tree's root.
// Nothing in a repository can name the command.
func (r *reader) commandParts(ctx context.Context) []part {
	at := cmp.Or(r.At.Value, "the working tree")
	if r.files.isRemote {
		r.problems.Add(r.GitOps.Pos, "render runs in a folder, and %s is not one", source.Public(r.GitOps.Value))
	}
	if !exists(r.files.path) {
		return nil
	}
	output, err := runRender(ctx, r.Render.Args, r.files)
	var objects []object.Object
	if err == nil {
		objects, err = source.Parse("the output of render at "+at, output)
	}
	if _, placed := errors.AsType[input.Problems](err); placed {
		r.problems.Gather(err)
	} else if err != nil {
		r.problems.Add(r.Pos, "render failed in %s at %s: %v", r.GitOps.Value, at, err)
	}
	return []part{{path: r.files.path, built: built{objects: objects}}}
}

// runRender runs in the path, or in its folder if it is a file.
func runRender(ctx context.Context, args []string, at *place) ([]byte, error) {
	dir := at.path
	if !input.IsFolder(dir) {
		dir = filepath.Dir(dir)
	}
	// The command may write, as helm dependency build does, and other runs share the files in the cache.
	if at.copy != nil {
		scratch, err := os.MkdirTemp("", "rehearse-render-")
		if err != nil {
			return nil, err
		}
		defer os.RemoveAll(scratch)
		if err := os.CopyFS(scratch, os.DirFS(at.copy.Root)); err != nil {
			return nil, err
		}
		dir = filepath.Join(scratch, strings.TrimPrefix(dir, at.copy.Root))
	}
	ctx, cancel := context.WithTimeoutCause(ctx, renderTimeout, errors.New("it did not end in "+renderTimeout.String()))
	defer cancel()
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	var stdout, stderr boundedOutput
	cmd.Dir, cmd.Stdout, cmd.Stderr = dir, &stdout, &stderr
	cmd.Env = append(revision.Environment(), "PWD="+dir)
	// All that it starts ends with it.
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Setsid: true}, time.Second
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	err := cmd.Run()
	switch {
	case stdout.isFull || stderr.isFull:
		return nil, errOutputTooLong
	case err == nil:
		return stdout.data.Bytes(), nil
	}
	lines := strings.Split(strings.TrimSpace(stderr.data.String()), "\n")
	last := strings.Join(lines[max(0, len(lines)-quotedLines):], "\n")
	secret.Learn(last) // it may quote files that rehearse never read
	return nil, errors.New(strings.TrimSpace(fmt.Sprintf("%v\n%s", cmp.Or(context.Cause(ctx), err), last)))
}

var errOutputTooLong = fmt.Errorf("its output is past the limit of %d MiB", longestOutput>>20)

type boundedOutput struct {
	data   bytes.Buffer
	isFull bool
}

func (b *boundedOutput) Write(data []byte) (int, error) {
	if b.data.Len()+len(data) > longestOutput {
		b.isFull = true
		return 0, errOutputTooLong
	}
	return b.data.Write(data)
}

// applyAsRendered is for the output of a command, which is mostly that of helm template.
// Its hooks run as Argo CD would run them, and its tests are not applied.
func (r *reader) applyAsRendered(root *release) {
	r.watchedBy[r.files.path] = append(r.watchedBy[r.files.path], root.id)
	root.readsAnyFile = true
	root.deployed.Handle = func(o object.Object) source.Handling {
		h := source.HandleAsManifest(o)
		if len(hookEvents(o)) > 0 {
			h = withPhases(h, o)
		}
		return h
	}
}
