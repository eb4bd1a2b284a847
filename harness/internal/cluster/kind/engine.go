// Package kind creates, upgrades and deletes kind clusters, and does all that needs a shell on a node.
package kind

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	kindcluster "sigs.k8s.io/kind/pkg/cluster"
	kindlog "sigs.k8s.io/kind/pkg/log"
)

// Engine is the command of a container engine: docker or podman.
type Engine string

const engineTimeout = 20 * time.Second

// ErrNoAnswer means that the engine did not answer in time, which says nothing about the nodes.
var ErrNoAnswer = errors.New("no answer")

// FindEngine gives the first engine that answers. A preference, or kind's own variable for one, rules out the other.
func FindEngine(ctx context.Context, preferred string) (Engine, error) {
	candidates := []Engine{"docker", "podman"}
	preferred = cmp.Or(preferred, os.Getenv("KIND_EXPERIMENTAL_PROVIDER"))
	if preferred != "" {
		if preferred != "docker" && preferred != "podman" {
			return "", fmt.Errorf("the engine must be docker or podman, not %q", preferred)
		}
		candidates = []Engine{Engine(preferred)}
	}
	var reasons []string
	for _, e := range candidates {
		version, err := e.quickly(ctx, "-v")
		if err == nil {
			_, err = e.quickly(ctx, "ps", "--quiet")
		}
		switch {
		case errors.Is(err, exec.ErrNotFound):
			reasons = append(reasons, string(e)+" is not installed")
		case err != nil:
			reasons = append(reasons, err.Error())
		case strings.HasPrefix(version, "podman"): // also when it is installed as docker
			return "podman", nil
		default:
			return e, nil
		}
	}
	return "", fmt.Errorf("no container engine answers; install or start Docker or Podman (%s)", strings.Join(reasons, "; "))
}

func (e Engine) provider(logger kindlog.Logger) *kindcluster.Provider {
	if e == "podman" {
		return kindcluster.NewProvider(kindcluster.ProviderWithLogger(logger), kindcluster.ProviderWithPodman())
	}
	return kindcluster.NewProvider(kindcluster.ProviderWithLogger(logger), kindcluster.ProviderWithDocker())
}

// identity tells one engine on a machine from another.
func (e Engine) identity(ctx context.Context) (string, error) {
	return e.info(ctx, "{{.ID}}", "{{.Store.GraphRoot}}")
}

func (e Engine) cgroupVersion(ctx context.Context) (string, error) {
	version, err := e.info(ctx, "{{.CgroupVersion}}", "{{.Host.CgroupsVersion}}")
	return strings.TrimPrefix(version, "v"), err
}

func (e Engine) info(ctx context.Context, docker, podman string) (string, error) {
	if e == "podman" {
		return e.quickly(ctx, "info", "--format", podman)
	}
	return e.quickly(ctx, "info", "--format", docker)
}

func withEngineTimeout(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, engineTimeout, fmt.Errorf("%w in %s", ErrNoAnswer, engineTimeout))
}

func (e Engine) quickly(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := withEngineTimeout(ctx)
	defer cancel()
	return e.output(ctx, args...)
}

func (e Engine) output(ctx context.Context, args ...string) (string, error) {
	var out strings.Builder
	err := e.run(ctx, nil, &out, args...)
	return strings.TrimSpace(out.String()), err
}

func (e Engine) run(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	stderr, err := e.capture(ctx, stdin, stdout, args...)
	return e.explain(ctx, args[0], stderr, err)
}

// capture runs the engine's command, and gives its standard error.
func (e Engine) capture(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, string(e), args...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	cmd.WaitDelay = time.Second
	err := cmd.Run()
	if errors.Is(err, exec.ErrWaitDelay) && stdout == nil { // it succeeded before its input ended
		err = nil
	}
	return stderr.String(), err
}

// explain replaces an exit status with the reason for it.
func (e Engine) explain(ctx context.Context, verb, stderr string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return fmt.Errorf("%s %s: %w", e, verb, context.Cause(ctx))
	case stderr != "":
		return errors.New(LastLines(stderr, 12))
	default:
		return fmt.Errorf("%s %s: %w", e, verb, err)
	}
}

// LastLines is the part of a command's output that usually says why it failed.
func LastLines(text string, n int) string {
	lines := strings.Split(strings.TrimSpace(text), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}
