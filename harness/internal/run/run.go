// Package run takes a plan through a real cluster: it acts, waits, observes and drains, step by step.
package run

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"time"

	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/check"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/install"
	"github.com/kube-rehearse/rehearse/harness/internal/observe"
	"github.com/kube-rehearse/rehearse/harness/internal/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

// Progress is told what a run is doing, and what it has done.
type Progress interface {
	Doing(scenario, text string)
	Done(scenario, text string)
}

// Silent tells nobody.
type Silent struct{}

// Doing does nothing.
func (Silent) Doing(string, string) {}

// Done does nothing.
func (Silent) Done(string, string) {}

// Then gets a run's cluster after its last step, unless an error ended the run.
type Then func(context.Context, *evidence.Run, *Aftermath)

// Options hold for every scenario of a run.
type Options struct {
	// Engine is docker, podman, or empty for the first that answers.
	Engine string
	// StateDir holds a folder for each cluster that exists.
	StateDir string
	// ArchiveDir caches images on their way to the nodes.
	ArchiveDir string
	// Out gets a folder of evidence for each scenario.
	Out          string
	Keep, Strict bool
	Progress     Progress
	// Rerun is the command that runs the scenario again.
	Rerun string
	Then  Then
	Hold  *Hold
}

type runner struct {
	Options
	plan      *plan.Plan
	dir       string
	evidence  *evidence.Run
	cluster   *cluster.Cluster
	client    kubernetes.Interface
	installer *install.Installer
	observer  *observe.Observer
	// abandon fails every later call of client and installer.
	abandon context.CancelCauseFunc
	// staged gives each Kubernetes release once it is on the nodes.
	staged  map[cluster.NodeImage]func() (cluster.Staged, error)
	staging *sync.WaitGroup
	// outputs are the commands', by file name.
	outputs map[string]*tailBuffer

	stalls stalls
	// judgedIll has been waited for in vain in this step.
	judgedIll   map[evidence.Ref]bool
	reviews     map[rbac.Call]review
	held        time.Duration
	mayNotEvict error
	// ended: the evidence is complete, and what the observer sees now is the aftermath.
	ended bool
}

// Scenario runs a plan and judges it. Whatever goes wrong is in the result.
func Scenario(ctx context.Context, p *plan.Plan, options Options) (report.Scenario, *evidence.Run) {
	started, s := time.Now(), p.Scenario
	r := &runner{
		Options: options, plan: p, dir: filepath.Join(options.Out, s.Name.Value), outputs: map[string]*tailBuffer{}, staging: &sync.WaitGroup{},
		evidence: &evidence.Run{
			APIVersion: scenario.APIVersion, Scenario: s.Name.Value, File: s.File, Strict: options.Strict, Rerun: evidence.Quoted(options.Rerun),
			Allow: p.Allow, Expect: s.Expect, Planned: len(p.Stages), Images: map[string]string{},
		},
	}
	r.note(r.run(ctx))
	if r.ended {
		r.observer.ScrubRun(r.evidence)
		r.note(r.writeEvidence())
	} else {
		r.note(r.save(ctx))
	}
	result := check.Judge(r.evidence)
	result.Seconds, result.Evidence = check.Seconds(time.Since(started)-r.held), s.Name.Value
	if options.Keep && r.cluster != nil {
		result.Notes = append(result.Notes, fmt.Sprintf("cluster %s is kept, with KUBECONFIG=%s; rehearse clean deletes it", r.cluster.Name(), r.cluster.Kubeconfig()))
	}
	return result, r.evidence
}

func (r *runner) note(err error) {
	if err != nil {
		r.evidence.Errors = append(r.evidence.Errors, evidence.Quoted(err.Error()))
	}
}

func (r *runner) doing(format string, args ...any) {
	r.Progress.Doing(r.evidence.Scenario, fmt.Sprintf(format, args...))
}

func (r *runner) done(format string, args ...any) {
	r.Progress.Done(r.evidence.Scenario, fmt.Sprintf(format, args...))
}

func (r *runner) run(ctx context.Context) (err error) {
	if err := errors.Join(r.plan.Unreachable, context.Cause(ctx), r.clearEvidence()); err != nil {
		return err
	}
	engine, err := cluster.FindEngine(ctx, r.Engine)
	if err != nil {
		return err
	}
	if r.cluster, err = cluster.New(ctx, engine, r.StateDir, r.ArchiveDir, r.plan.Cluster); err != nil {
		return err
	}
	r.evidence.Cluster = r.cluster.Name()
	defer func() { err = errors.Join(err, r.release(ctx)) }()

	ctx, cancel := context.WithCancel(ctx)
	defer r.staging.Wait()
	defer cancel()
	if err := r.create(ctx); err != nil {
		return err
	}
	defer r.observer.Stop()
	for i := range r.plan.Stages {
		if r.Hold != nil && r.Hold.Step == i {
			if err := r.hold(ctx); err != nil {
				return err
			}
		}
		goOn, err := r.step(ctx, i)
		if err := errors.Join(err, r.save(ctx)); err != nil {
			return err
		} else if !goOn {
			break
		}
	}
	if r.ended = r.Then != nil; r.ended {
		r.Then(ctx, r.evidence, r.aftermath())
	}
	return nil
}

func (r *runner) create(ctx context.Context) (err error) {
	c := r.cluster
	// Every image first: a missing one should not cost the minutes before it is needed.
	for _, image := range r.plan.NodeImages() {
		r.doing("getting the node image %s", image.Ref)
		if r.evidence.Images[image.Ref], err = c.EnsureImage(ctx, image); err != nil {
			return err
		}
	}
	r.done("creating cluster %s", c.Name())
	if err := c.Create(ctx); err != nil {
		return err
	}
	life, abandon := context.WithCancelCause(ctx)
	r.abandon = abandon
	patient := cluster.Patient(life, c.RESTConfig())
	if r.client, err = cluster.NewClient(patient); err != nil {
		return err
	}
	if r.installer, err = install.New(patient); err != nil {
		return err
	}
	version, err := r.client.Discovery().ServerVersion()
	if err != nil {
		return err
	} else if want := c.Spec.Image; !want.Version.Admits(version.GitVersion) {
		return fmt.Errorf("the node image %s runs Kubernetes %s, not %s", want.Ref, version.GitVersion, want.Version)
	}
	r.done("created cluster %s: Kubernetes %s, %d nodes", c.Name(), version.GitVersion, len(c.Nodes()))
	r.stageReleases(ctx)
	if r.observer, err = observe.Start(ctx, observe.Options{
		Config: c.RESTConfig(), ControlPlanes: c.ControlPlanes(), FollowAudit: c.FollowAudit, Availability: r.plan.Scenario.Availability,
	}); err != nil {
		return err
	}
	r.concealSecrets()
	return nil
}

func (r *runner) concealSecrets() {
	for _, secret := range r.plan.Secrets() {
		r.observer.Conceal(secret)
	}
}

func (r *runner) release(ctx context.Context) error {
	if r.Keep {
		return r.cluster.Keep()
	}
	r.doing("deleting cluster %s", r.cluster.Name())
	return r.cluster.Delete(ctx)
}

// clearEvidence removes an earlier run's evidence, and nothing else that may share its folder.
func (r *runner) clearEvidence() error {
	if _, err := os.Stat(filepath.Join(r.dir, evidence.File)); err == nil {
		for _, pattern := range []string{"logs/*.log", "step-*.log", "events.txt", "audit.jsonl", evidence.AccessFile} {
			stale, _ := filepath.Glob(filepath.Join(r.dir, pattern)) // the patterns are well formed
			for _, file := range stale {
				if err := os.Remove(file); err != nil {
					return err
				}
			}
		}
	}
	return r.writeEvidence()
}

// save runs after every step, so that a run that is killed leaves what it had.
func (r *runner) save(ctx context.Context) error {
	var failures []error
	if r.observer == nil {
		var scrubber evidence.Scrubber
		for _, secret := range r.plan.Secrets() {
			scrubber.Learn(secret)
		}
		scrubber.Run(r.evidence)
	} else {
		failures = append(failures, r.observer.Save(ctx, r.dir))
		if r.observer.Complete(r.evidence); r.evidence.Access != nil {
			failures = append(failures, report.WriteJSON(filepath.Join(r.dir, evidence.AccessFile), r.evidence.Access))
		}
		for name, output := range r.outputs {
			failures = append(failures, report.WriteFile(filepath.Join(r.dir, name), []byte(r.observer.Scrub(output.String()))))
		}
	}
	return cmp.Or(r.writeEvidence(), cmp.Or(failures...))
}

func (r *runner) writeEvidence() error {
	if err := report.WriteJSON(filepath.Join(r.dir, evidence.File), r.evidence); err != nil {
		return fmt.Errorf("saving the evidence: %w", err)
	}
	return nil
}

// tailBuffer keeps the end of a command's output.
type tailBuffer struct{ data []byte }

func (b *tailBuffer) Write(p []byte) (int, error) {
	const kept = 1 << 20
	b.data = append(b.data, p...)
	b.data = b.data[max(0, len(b.data)-kept):]
	return len(p), nil
}

func (b *tailBuffer) String() string { return string(b.data) }

func (r *runner) output(name string) *tailBuffer {
	name = fmt.Sprintf("step-%d-%s.log", r.current().Index, name)
	if r.outputs[name] == nil {
		r.outputs[name] = &tailBuffer{}
	}
	return r.outputs[name]
}
