package source

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// Renderer renders sources, and gathers all that is wrong with them.
type Renderer struct {
	*Fetcher
	Problems input.Problems
	// Unreachable holds the downloads that failed.
	Unreachable []error
	// ForCluster is true if what it renders is to be installed, and a run will judge the result. Input that could not be
	// read is then a warning, where otherwise it is a problem.
	ForCluster bool
	// Kubernetes is the version that a kustomization's helmCharts are rendered for.
	Kubernetes string
	// OldFlaws is set for a comparison of two revisions.
	OldFlaws *OldFlaws

	warned []string
}

// unread names input that may hold objects, and was left out.
func (r *Renderer) unread(at input.Pos, err error) {
	if r.ForCluster {
		r.warnOnce(at, err)
	} else {
		r.Problems.Add(at, "%v", err)
	}
}

func (r *Renderer) warnOnce(at input.Pos, err error) {
	message := input.Problem{Pos: at, Message: strings.Join(strings.Fields(err.Error()), " ")}.Error()
	if !slices.Contains(r.warned, message) && r.Warn != nil {
		r.warned = append(r.warned, message)
		r.Warn(message)
	}
}

// fail files an error under the line that named the source, unless it has a line of its own.
func (r *Renderer) fail(at input.Pos, err error) {
	if _, ok := errors.AsType[input.Problems](err); ok {
		r.Problems.Gather(err)
	} else if _, ok := errors.AsType[UnreachableError](err); ok {
		r.Unreachable = append(r.Unreachable, fmt.Errorf("%s: %w", at.Where(), err))
	} else if err != nil {
		r.Problems.Add(at, "%v", err)
	}
}

func (r *Renderer) faults() int { return len(r.Problems) + len(r.Unreachable) }

// Manifests reads files, folders, kustomizations, templates and URLs. Of two objects with one name, the later stays.
func (r *Renderer) Manifests(ctx context.Context, refs []scenario.Text, in Inputs) []object.Object {
	var all []object.Object
	for _, ref := range refs {
		objects, err := r.read(ctx, Locate(ref), in)
		if err == nil && len(objects) == 0 && !isTemplate(ref.Value) { // a template may be empty for some versions
			err = fmt.Errorf("%s holds no Kubernetes object", Public(ref.Value))
		}
		if err != nil && !isTemplate(ref.Value) {
			r.forget(Locate(ref))
		}
		r.fail(ref.Pos, err)
		r.warnOfReplaced(objects)
		all = object.Overlay(all, objects)
	}
	return all
}

func (r *Renderer) read(ctx context.Context, location string, in Inputs) ([]object.Object, error) {
	if info, err := os.Stat(location); err == nil && info.IsDir() {
		return r.folder(ctx, location, in)
	}
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(location)) && !IsURL(location) {
		return r.kustomize(ctx, location, in)
	}
	data, err := r.Read(ctx, location)
	if err != nil {
		return nil, err
	}
	return r.render(ctx, location, data, in)
}
