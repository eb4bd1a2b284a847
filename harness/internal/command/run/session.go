package run

import (
	"context"
	"fmt"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/action"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/install"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/live"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// session is a cluster of our own that is up, with all that reads and changes it.
type session struct {
	run      *evidence.Run
	progress Progress
	tools    action.Tools
	sources  live.Sources
	observer *collect.Observer
	watchdog *watchdog
	// life ends when a node dies, and with the session.
	life context.Context
}

// connect begins to observe a new cluster. close must follow.
func connect(ctx context.Context, c Cluster, p *plan.Plan, recorder *recorder, progress Progress) (_ *session, err error) {
	life, end := context.WithCancelCause(ctx)
	defer func() {
		if err != nil {
			end(err)
		}
	}()
	clients, err := collect.Connect(life, c.RESTConfig())
	if err != nil {
		return nil, err
	}
	installer, err := install.New(kind.Patient(life, c.RESTConfig()))
	if err != nil {
		return nil, err
	}
	version, err := clients.Patient.Discovery().ServerVersion()
	if err != nil {
		return nil, err
	}
	if want := p.Cluster.Image; !want.Version.Admits(version.GitVersion) {
		return nil, fmt.Errorf("the node image %s runs Kubernetes %s, not %s", want.Ref, version.GitVersion, want.Version)
	}
	run := recorder.run
	progress.Done(run.Scenario,
		fmt.Sprintf("created cluster %s: Kubernetes %s, %d nodes", c.Name(), version.GitVersion, len(c.Nodes())))
	observer, err := collect.Start(ctx, collect.Options{
		Clients: clients, Nodes: c, Declared: installer.Declared, Availability: run.Availability,
	})
	if err != nil {
		return nil, err
	}

	s := &session{run: run, progress: progress, observer: observer, life: life}
	s.watchdog = &watchdog{checkNodes: c.CheckNodes, abandon: end}
	s.tools = action.Tools{
		Cluster: c, Installer: installer, Audit: observer.Audit, Outputs: action.Outputs{},
		Staging: action.StartStaging(life, c, p.NodeImages()[1:]),
	}
	s.sources = live.Sources{
		Clients: clients, Observer: observer, Gates: installer.Gates,
		Sampler: &collect.Sampler{Client: clients.Quick, Pause: timing.Sample, Availability: run.Availability},
	}
	if p.CheckNetwork {
		s.sources.Network = &collect.Network{Client: clients.Patient, Config: clients.Config}
	}
	return s, nil
}

func (s *session) close() {
	s.observer.Stop()
	s.watchdog.abandon(context.Canceled)
	s.tools.Staging.Wait()
}

// env serves the last step that a run has begun.
func (s *session) env(run *evidence.Run, stage plan.Stage) *action.Env {
	limits := live.Limits{Timeout: stage.Timeout, Settle: stage.Settle}
	return &action.Env{Tools: s.tools, Stage: stage, Monitor: live.NewMonitor(s.sources, run, limits, s.progress)}
}
