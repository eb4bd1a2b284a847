package helm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
)

// Limits on one rendering. docs/templates.md states them.
const (
	maxStack  = 16 << 20
	maxMemory = 1 << 30
	maxOutput = 64 << 20
	maxTime   = time.Minute
)

// ProcessError is a child process that could not start or was killed, through no fault of the chart.
type ProcessError struct{ error }

// Target is the release and the cluster that a chart is rendered for.
type Target struct {
	Release, Namespace string
	IsUpgrade          bool
	Kubernetes         string
	// APIs are the GROUP/VERSION and GROUP/VERSION/KIND that the cluster serves.
	APIs []string
}

// Query is a template's call of lookup. It has no name for a list.
type Query struct{ APIVersion, Kind, Namespace, Name string }

// Lookup answers a query with an object or a list. It gives nil if the object does not exist.
type Lookup func(context.Context, Query) (map[string]any, error)

// Render gives the text of each template. Helm's own dry run is not used: it answers no lookup, and tells a chart that
// every API there ever was is served.
//
// The engine has no limits, and a value that calls tpl on itself overflows the stack, which no Go program survives.
// So the engine runs in a child process, which is this same program (see child.go).
func (p *Prepared) Render(ctx context.Context, target Target, cluster Lookup) (map[string]string, error) {
	c := p.Chart
	if c.KubeVersion != "" && !chartutil.IsCompatibleRange(c.KubeVersion, target.Kubernetes) {
		return nil, fmt.Errorf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s; "+
			"choose another with --kubernetes, or in the scenario", c.KubeVersion, target.Kubernetes)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, fmt.Errorf("chart %s: rendering is past the limit of %s", c.Name, maxTime))
	defer cancel()
	asked := request{p.Major, c, pack(p.Values), target}
	var crash bytes.Buffer
	child, in, out, err := start(ctx, &crash)
	if err != nil {
		return nil, ProcessError{fmt.Errorf("starting a process to render chart %s: %w", c.Name, err)}
	}
	defer out.Close()
	last, talkErr := converse(ctx, asked, gob.NewEncoder(in), gob.NewDecoder(out), cluster)
	in.Close() // which ends the child
	exit := child.Wait()
	switch {
	case talkErr == nil && last.Error != "":
		return nil, errors.New(last.Error)
	case talkErr == nil:
		return last.Files, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case strings.Contains(crash.String(), "stack overflow"):
		return nil, p.pastLimit(fmt.Sprintf("templates nest past the limit of %d MiB of stack", maxStack>>20))
	case strings.Contains(crash.String(), outOfMemory):
		return nil, p.pastLimit(fmt.Sprintf("rendering is past the limit of %d GiB of memory", maxMemory>>30))
	}
	return nil, ProcessError{fmt.Errorf("the process that rendered chart %s gave no answer: %w", c.Name, cmp.Or(exit, talkErr))}
}

func start(ctx context.Context, stderr io.Writer) (child *exec.Cmd, in io.WriteCloser, out io.ReadCloser, err error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, nil, err
	}
	child = exec.CommandContext(ctx, self)
	child.Env, child.Stderr = append(os.Environ(), childVariable+"=1"), stderr
	in, err = child.StdinPipe()
	if err != nil {
		return nil, nil, nil, err
	}
	// Not its standard output, which another package's init may print to.
	out, replies, err := os.Pipe()
	if err != nil {
		return nil, nil, nil, err
	}
	defer replies.Close()
	child.ExtraFiles = []*os.File{replies}
	if err := child.Start(); err != nil {
		return nil, nil, nil, errors.Join(err, out.Close())
	}
	return child, in, out, nil
}

// converse answers the child's lookups until it gives its result.
func converse(ctx context.Context, asked request, to *gob.Encoder, from *gob.Decoder, cluster Lookup) (reply, error) {
	err := to.Encode(asked)
	for err == nil {
		var next reply
		err = from.Decode(&next)
		if err != nil || next.Lookup == nil {
			return next, err
		}
		found, lookupErr := cluster(ctx, *next.Lookup)
		given := answer{Object: pack(found), NotFound: found == nil && lookupErr == nil}
		if lookupErr != nil {
			given.Error = lookupErr.Error()
		}
		err = to.Encode(given)
	}
	return reply{}, err
}

// pastLimit names the likely cause, since a process that crashed cannot say which template it was in.
func (p *Prepared) pastLimit(limit string) error {
	c, suspects := p.Chart, callersOfTpl(".Values", p.Values)
	if len(suspects) == 0 {
		return fmt.Errorf("chart %s: %s", c.Name, limit)
	}
	return fmt.Errorf("chart %s: %s; does %s call tpl on itself?", c.Name, limit, strings.Join(suspects[:min(5, len(suspects))], " or "))
}

var callsTpl = regexp.MustCompile(`\{\{[^}]*\btpl\b`)

func callersOfTpl(path string, value any) (paths []string) {
	switch value := value.(type) {
	case string:
		if callsTpl.MatchString(value) {
			return []string{path}
		}
	case []any:
		for i, item := range value {
			paths = append(paths, callersOfTpl(fmt.Sprintf("%s[%d]", path, i), item)...)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			paths = append(paths, callersOfTpl(path+"."+key, value[key])...)
		}
	}
	return paths
}
