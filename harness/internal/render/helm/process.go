package helm

import (
	"cmp"
	"context"
	"encoding/gob"
	"io"
	"os"
	"os/exec"
	"sync"
)

// process is a child that renders charts, one at a time. It ends when its input does, and so with its parent.
type process struct {
	*exec.Cmd
	conversation
	replies, stderr io.ReadCloser
}

// idle holds the children that wait for a chart. To start one takes longer than to render most charts.
var idle struct {
	sync.Mutex
	processes []*process
}

func takeProcess() (*process, error) {
	idle.Lock()
	defer idle.Unlock()
	if len(idle.processes) == 0 {
		return startProcess()
	}
	p := idle.processes[0]
	idle.processes = idle.processes[1:]
	return p, nil
}

func (p *process) putBack() {
	idle.Lock()
	defer idle.Unlock()
	idle.processes = append(idle.processes, p)
}

func startProcess() (*process, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// Not its standard output, which another package's init may print to.
	replies, toParent, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer toParent.Close()
	child := exec.Command(self) //nolint:noctx // it outlives any one rendering, and each of those can kill it
	// With no traceback, all that a crash prints fits in the pipe.
	child.Env, child.ExtraFiles = append(os.Environ(), childVariable+"=1", "GOTRACEBACK=none"), []*os.File{toParent}
	in, inErr := child.StdinPipe()
	stderr, stderrErr := child.StderrPipe()
	if err := cmp.Or(inErr, stderrErr, child.Start()); err != nil {
		replies.Close()
		return nil, err
	}
	return &process{child, conversation{gob.NewEncoder(in), gob.NewDecoder(replies)}, replies, stderr}, nil
}

func (p *process) kill() { _ = p.Process.Kill() } // it may have ended already

// end gives what the child printed.
func (p *process) end() string {
	p.kill()
	printed, _ := io.ReadAll(p.stderr)
	_ = p.Wait() // its state is in ProcessState
	p.replies.Close()
	return string(printed)
}

type conversation struct {
	to   *gob.Encoder
	from *gob.Decoder
}

// converse answers the child's lookups until it gives its result.
func (c conversation) converse(ctx context.Context, asked request, cluster Lookup) (reply, error) {
	err := c.to.Encode(message{Request: &asked})
	for err == nil {
		var next reply
		err = c.from.Decode(&next)
		if err != nil || next.Lookup == nil {
			return next, err
		}
		found, lookupErr := cluster(ctx, *next.Lookup)
		given := answer{Object: pack(found), NotFound: found == nil && lookupErr == nil}
		if lookupErr != nil {
			given.Error = lookupErr.Error()
		}
		err = c.to.Encode(message{Answer: given})
	}
	return reply{}, err
}
