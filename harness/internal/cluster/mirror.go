package cluster

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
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

// readHostsDir has a patch for each version of containerd's configuration. kind skips the one that does not fit.
var readHostsDir = []string{
	"version = 2\n[plugins.\"io.containerd.grpc.v1.cri\".registry]\nconfig_path = \"" + hostsDir + `"`,
	"version = 3\n[plugins.\"io.containerd.cri.v1.images\".registry]\nconfig_path = \"" + hostsDir + `"`,
}

var (
	tomlComment = regexp.MustCompile(`(?m)^\s*#.*`)
	// containerd refuses to start with mirrors or configs beside a config_path, and has room for only one default.
	ownRegistries = regexp.MustCompile(`\b(mirrors|configs)\b|\[host\.|(?m)^\s*server\s*=`)
	configPath    = regexp.MustCompile(`\bconfig_path\s*=\s*["']([^"']+)`)
)

// mirrorObstacle gives the reason why the nodes' containerd cannot take the cache as its mirror, if there is one.
func (c *Cluster) mirrorObstacle(ctx context.Context) error {
	config := c.Spec.Kind
	for _, node := range config.Nodes {
		for _, mount := range node.ExtraMounts {
			target := filepath.Clean(mount.ContainerPath)
			if strings.HasPrefix(target, "/etc/containerd") || target == "/etc" {
				return fmt.Errorf("kind's extraMounts has %s", target)
			}
		}
	}
	if setsRegistries(strings.Join(slices.Concat(config.ContainerdConfigPatches, config.ContainerdConfigPatchesJSON6902), "\n")) {
		return errors.New("kind's containerdConfigPatches configure registries")
	}
	ctx, cancel := context.WithTimeoutCause(ctx, patientTimeout, ErrNoAnswer)
	defer cancel()
	const script = "cat /etc/containerd/config.toml; cat " + defaultHostsDir + "/hosts.toml 2>/dev/null || true"
	image := c.Spec.Image.Ref
	name, err := c.archive(image+script, c.engine.imageID(ctx, image), func(to io.Writer) error {
		return c.engine.run(ctx, nil, to, "run", "--rm", "--network=none", "--log-driver=none",
			"--label", helperLabel+"="+c.name, "--entrypoint=sh", qualified(image), "-ec", script)
	})
	if err != nil {
		return fmt.Errorf("reading containerd's configuration in %s: %w", image, err)
	}
	text, err := os.ReadFile(filepath.Join(c.archives, name))
	if err != nil {
		return err
	}
	if setsRegistries(string(text)) {
		return fmt.Errorf("the node image %s configures registries", image)
	}
	return nil
}

func setsRegistries(toml string) bool {
	toml = tomlComment.ReplaceAllString(toml, "")
	isAnother := func(match []string) bool { return match[1] != hostsDir }
	return ownRegistries.MatchString(toml) || slices.ContainsFunc(configPath.FindAllStringSubmatch(toml, -1), isAnother)
}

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
