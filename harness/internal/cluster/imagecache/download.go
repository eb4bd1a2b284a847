package imagecache

import (
	"context"
	"io"
	"os"
	"sync/atomic"
	"time"
)

// download is one file on its way into the store, from this run or from another.
type download struct {
	path string
	// fromRegistry is set once the file is known not to be in the store already.
	fromRegistry atomic.Bool
	// done is closed when the file is whole and verified, or err is set.
	done chan struct{}
	err  error
}

func (d *download) partial() string { return d.path + ".partial" }

func (d *download) hasEnded() bool {
	select {
	case <-d.done:
		return true
	default:
		return false
	}
}

// isLost reports whether it has failed, or its file has since been deleted.
func (d *download) isLost() bool {
	if !d.hasEnded() {
		return false
	}
	_, err := os.Stat(d.path)
	return d.err != nil || err != nil
}

func (d *download) wait(ctx context.Context) error {
	select {
	case <-d.done:
		return d.err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// stream writes the file as it grows, because containerd gives up a pull that shows no progress.
// containerd verifies what it gets. idle is called each time that there is no more yet.
func (d *download) stream(ctx context.Context, to io.Writer, idle func()) error {
	var sent int64
	for tick := time.Tick(poll); ; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-d.done:
			if d.err != nil {
				return d.err
			}
			_, err := copyFrom(to, d.path, sent)
			return err
		case <-tick:
		}
		// The partial file may not be there yet, or any more. A failure to write shows again at the end.
		n, _ := copyFrom(to, d.partial(), sent)
		sent += n
		idle()
	}
}

func copyFrom(to io.Writer, path string, offset int64) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return 0, err
	}
	return io.Copy(to, file)
}
