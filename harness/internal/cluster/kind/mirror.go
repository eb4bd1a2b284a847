package kind

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	hostsDir = "/etc/containerd/certs.d"
	// defaultHostsDir applies to each registry that has no folder of its own.
	defaultHostsDir = hostsDir + "/_default"
	// reconnect is the pause before a node's tunnel is opened again, as after the node's restart.
	reconnect      = time.Second
	patientTimeout = inspectAttempts * engineTimeout
)

// mirror serves the image cache to the nodes.
type mirror struct {
	server  *http.Server
	tunnel  *tunnel
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup
}

// startMirror returns when every node has the cache as its mirror, or with the reason why one cannot.
func (c *Cluster) startMirror(ctx context.Context) error {
	m := &mirror{server: &http.Server{Handler: c.cache}, tunnel: newTunnel()}
	m.life, m.end = context.WithCancel(context.Background())
	m.running.Go(func() { _ = m.server.Serve(m.tunnel) }) // it ends only when it is closed
	c.mirror = m

	ctx, cancel := context.WithTimeoutCause(ctx, patientTimeout, ErrNoAnswer)
	defer cancel()
	var started errgroup.Group
	for _, node := range c.Nodes() {
		first := make(chan error, 1)
		m.running.Go(func() { c.keepTunnel(m, node, first) })
		started.Go(func() (err error) {
			select {
			case err = <-first:
			case <-ctx.Done():
				err = context.Cause(ctx)
			}
			if err != nil {
				return fmt.Errorf("the tunnel from %s did not start: %w", node, err)
			}
			return nil
		})
	}
	return started.Wait()
}

// keepTunnel says on first whether the tunnel came up. If it did, it is opened again whenever it ends.
func (c *Cluster) keepTunnel(m *mirror, node string, first chan<- error) {
	listened := false
	err := c.runTunnel(m, node, sync.OnceFunc(func() {
		listened = true
		first <- nil
	}))
	if !listened {
		first <- cmp.Or(err, errors.New("it ended at once"))
		return
	}
	_ = wait.PollUntilContextCancel(m.life, reconnect, false, func(context.Context) (bool, error) {
		_ = c.runTunnel(m, node, func() {}) // the watchdog reports a node that stays down
		return false, nil
	})
}

func (c *Cluster) runTunnel(m *mirror, node string, listening func()) error {
	stdin, toNode, err := os.Pipe()
	if err != nil {
		return err
	}
	defer toNode.Close()
	// The script leaves when its input ends, so that a kept cluster pulls by itself. It is killed only if it stays.
	ctx, kill := context.WithCancel(context.Background())
	defer kill()
	defer context.AfterFunc(m.life, func() {
		toNode.Close()
		time.AfterFunc(2*time.Second, kill)
	})()
	fromNode, stdout := io.Pipe()
	ended := make(chan error, 1)
	go func() {
		ended <- c.exec(ctx, node, stdin, stdout, "perl", "-e", tunnelScript, defaultHostsDir)
		stdin.Close()
		stdout.Close()
	}()
	m.tunnel.carry(fromNode, toNode, listening)
	return <-ended
}

func (m *mirror) close() {
	m.end()
	m.server.Close()
	m.tunnel.Close()
	m.running.Wait()
}
