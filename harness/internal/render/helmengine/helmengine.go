// Package helmengine runs Helm's template engine within limits of depth, memory and time.
//
// The engine has no limits and takes no functions of ours, and a value that calls tpl on itself overflows the stack,
// which no Go program survives. So the engine runs in a child process, which is this same program (see child.go).
package helmengine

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

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/dynamic"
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

// Render is engine.RenderWithClientProvider, for a scope from chartutil.ToRenderValues.
func Render(ctx context.Context, c *chart.Chart, scope chartutil.Values, cluster engine.ClientProvider) (map[string]string, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, maxTime, fmt.Errorf("chart %s: rendering is past the limit of %s", c.Name(), maxTime))
	defer cancel()
	asked, err := newRequest(c, scope)
	if err != nil {
		return nil, err
	}
	var crash bytes.Buffer
	child, in, out, err := start(ctx, &crash)
	if err != nil {
		return nil, ProcessError{fmt.Errorf("starting a process to render chart %s: %w", c.Name(), err)}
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
		return nil, pastLimit(c, scope, fmt.Sprintf("templates nest past the limit of %d MiB of stack", maxStack>>20))
	case strings.Contains(crash.String(), outOfMemory):
		return nil, pastLimit(c, scope, fmt.Sprintf("rendering is past the limit of %d GiB of memory", maxMemory>>30))
	}
	return nil, ProcessError{fmt.Errorf("the process that rendered chart %s gave no answer: %w", c.Name(), cmp.Or(exit, talkErr))}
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
func converse(ctx context.Context, asked request, to *gob.Encoder, from *gob.Decoder, cluster engine.ClientProvider) (reply, error) {
	err := to.Encode(asked)
	for err == nil {
		var next reply
		err = from.Decode(&next)
		if err != nil || next.Lookup == nil {
			return next, err
		}
		found, lookupErr := next.Lookup.find(ctx, cluster)
		given := answer{Object: pack(found), NotFound: apierrors.IsNotFound(lookupErr)}
		if lookupErr != nil {
			given.Error = lookupErr.Error()
		}
		err = to.Encode(given)
	}
	return reply{}, err
}

func (l lookup) find(ctx context.Context, cluster engine.ClientProvider) (map[string]any, error) {
	everywhere, namespaced, err := cluster.GetClientFor(l.APIVersion, l.Kind)
	if err != nil {
		return nil, err
	}
	var client dynamic.ResourceInterface = everywhere
	if namespaced && l.Namespace != "" {
		client = everywhere.Namespace(l.Namespace)
	}
	if l.Name == "" {
		list, err := client.List(ctx, metav1.ListOptions{})
		if err != nil {
			return nil, err
		}
		return list.UnstructuredContent(), nil
	}
	object, err := client.Get(ctx, l.Name, metav1.GetOptions{})
	if err != nil {
		return nil, err
	}
	return object.UnstructuredContent(), nil
}

// pastLimit names the likely cause, since a process that crashed cannot say which template it was in.
func pastLimit(c *chart.Chart, scope chartutil.Values, limit string) error {
	suspects := callersOfTpl(".Values", scope["Values"])
	if len(suspects) == 0 {
		return fmt.Errorf("chart %s: %s", c.Name(), limit)
	}
	return fmt.Errorf("chart %s: %s; does %s call tpl on itself?", c.Name(), limit, strings.Join(suspects[:min(5, len(suspects))], " or "))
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
	case chartutil.Values:
		return callersOfTpl(path, map[string]any(value))
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			paths = append(paths, callersOfTpl(path+"."+key, value[key])...)
		}
	}
	return paths
}
