package helm

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"k8s.io/cli-runtime/pkg/genericclioptions"
)

// FieldManager is the name under which the helm program writes.
const FieldManager = "helm"

// Verb is one of Helm's commands.
type Verb string

// The verbs.
const (
	Install   Verb = "install"
	Upgrade   Verb = "upgrade"
	Rollback  Verb = "rollback"
	Uninstall Verb = "uninstall"
)

// Action is one of Helm's commands, for one release. None applies the chart's crds/, or checks its values' schema.
type Action struct {
	Verb               Verb
	Cluster            genericclioptions.RESTClientGetter
	Release, Namespace string
	Options

	// Files, Values and Editor are for an install or an upgrade. The values may be changed.
	Files  []*File
	Values map[string]any
	Editor Editor
	// Revision is the one that a rollback returns to.
	Revision int
}

// Options are Helm's flags of these names.
type Options struct {
	Wait, WaitForJobs bool
	TakeOwnership     bool
	// ServerSide and ForceConflicts are ignored by Helm 3.
	ServerSide, ForceConflicts bool
	// ForceReplace is --force in Helm 3.
	ForceReplace bool
}

// Editor changes what a chart renders before Helm sends it. Each function takes and gives YAML documents.
type Editor struct {
	// Release is given all the objects at once. Under Helm 4 the hooks are among them.
	Release func([]byte) ([]byte, error)
	// Hook is for Helm 3, which shows hooks to no post-renderer. It is given all else too, and must leave that alone.
	Hook func([]byte) ([]byte, error)
}

// Run makes it a post-renderer.
func (e Editor) Run(rendered *bytes.Buffer) (*bytes.Buffer, error) {
	edited, err := e.Release(rendered.Bytes())
	return bytes.NewBuffer(edited), err
}

// Stored is Helm's record of a revision.
type Stored struct {
	Revision int
	// Manifest holds the objects that were sent, without the hooks.
	Manifest string
}

// Run carries out an action. The context must have a deadline. An uninstall stores nothing.
func (m Major) Run(ctx context.Context, a Action) (Stored, error) {
	type outcome struct {
		stored Stored
		err    error
	}
	// Some of Helm's actions take no context.
	done := make(chan outcome, 1)
	go func() {
		stored, err := m.library().run(ctx, a)
		done <- outcome{stored, err}
	}()
	select {
	case result := <-done:
		return result.stored, result.err
	case <-ctx.Done():
		return Stored{}, fmt.Errorf("%w during the %s of release %s", context.Cause(ctx), a.Verb, a.Release)
	}
}

// timeout ends a little before the context does, so that the error is Helm's, which names the hook.
func timeout(ctx context.Context) time.Duration {
	deadline, _ := ctx.Deadline()
	return time.Until(deadline) * 9 / 10
}
