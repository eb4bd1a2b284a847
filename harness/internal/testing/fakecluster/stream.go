package fakecluster

import (
	"context"
	"io"
)

// stream is a watch, a followed log or an audit log. It needs no goroutine: its reader waits for a change.
type stream struct {
	cluster *Cluster
	ctx     context.Context
	cancel  context.CancelFunc
	// next gives what is new since its last call, and an error at the end. The cluster is locked.
	next    func() ([]byte, error)
	pending []byte
	err     error
}

func (c *Cluster) newStream(ctx context.Context, next func() ([]byte, error)) *stream {
	ctx, cancel := context.WithCancel(ctx)
	context.AfterFunc(ctx, func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.changed.Broadcast()
	})
	return &stream{cluster: c, ctx: ctx, cancel: cancel, next: next}
}

func (s *stream) Read(p []byte) (int, error) {
	s.cluster.mu.Lock()
	defer s.cluster.mu.Unlock()
	for len(s.pending) == 0 {
		switch {
		case s.err != nil:
			return 0, s.err
		case s.ctx.Err() != nil:
			return 0, s.ctx.Err()
		case s.cluster.life.Err() != nil:
			return 0, io.EOF
		}
		s.pending, s.err = s.next()
		if len(s.pending) == 0 && s.err == nil {
			s.cluster.changed.Wait()
		}
	}
	n := copy(p, s.pending)
	s.pending = s.pending[n:]
	return n, nil
}

func (s *stream) Close() error {
	s.cancel()
	return nil
}
