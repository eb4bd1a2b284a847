package kind

import (
	"context"
	"errors"
	"fmt"
	"strings"
)

// inspectAttempts, of engineTimeout each, give a slow engine two minutes.
const inspectAttempts = 6

// CheckNodes fails if a node's container has stopped or restarted since AcceptNodes, which no upgrade can be
// blamed for. The error wraps ErrNoAnswer if the engine was only slow.
func (c *Cluster) CheckNodes(ctx context.Context) error {
	started, err := c.nodeStarts(ctx)
	if err != nil {
		return err
	}
	c.startedLock.Lock()
	defer c.startedLock.Unlock()
	if restarted := c.restarted(started); restarted != nil {
		return fmt.Errorf("the container of node %s has restarted", restarted[0])
	}
	return nil
}

// AcceptNodes takes the nodes' present runs as the right ones, and names the nodes whose container has
// restarted since it last did. It asks a slow engine again, for up to two minutes.
func (c *Cluster) AcceptNodes(ctx context.Context) (restarted []string, err error) {
	started, err := c.patientNodeStarts(ctx)
	if err != nil {
		return nil, err
	}
	c.startedLock.Lock()
	defer c.startedLock.Unlock()
	restarted = c.restarted(started)
	c.started = started
	return restarted, nil
}

func (c *Cluster) restarted(started []string) (nodes []string) {
	for i, accepted := range c.started {
		if started[i] != accepted {
			nodes = append(nodes, c.Nodes()[i])
		}
	}
	return nodes
}

func (c *Cluster) patientNodeStarts(ctx context.Context) (started []string, err error) {
	for range inspectAttempts {
		started, err = c.nodeStarts(ctx)
		if !errors.Is(err, ErrNoAnswer) {
			break
		}
	}
	return started, err
}

// nodeStarts gives the state and start time of each node's container. It fails unless all are running.
func (c *Cluster) nodeStarts(ctx context.Context) ([]string, error) {
	ctx, cancel := withEngineTimeout(ctx)
	defer cancel()
	nodes := c.Nodes()
	args := append([]string{"container", "inspect", "--format", "{{.State.Status}} {{.State.StartedAt}}"}, nodes...)
	answer, err := c.askEngine(ctx, args...)
	if err != nil {
		return nil, fmt.Errorf("looking at the nodes' containers: %w", err)
	}
	states := strings.Split(answer, "\n")
	if len(states) != len(nodes) {
		return nil, fmt.Errorf("looking at the nodes' containers: %d nodes, but the answer is %q", len(nodes), answer)
	}
	for i, state := range states {
		if !strings.HasPrefix(state, "running ") {
			return nil, fmt.Errorf("the container of node %s is not running", nodes[i])
		}
	}
	return states, nil
}
