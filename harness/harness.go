// Package harness rehearses Kubernetes upgrades: Load reads and renders scenarios, and Run takes
// them through real kind clusters and judges them. Check, Before and Judge need no new cluster.
// The rehearse command shares its code, and has more: diff, scan, init and rbac are not here.
package harness

import (
	"context"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/command/run"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

type (
	// Problems is the error for bad input.
	Problems = input.Problems
	// Problem is one thing that is wrong with the input, and where.
	Problem = input.Problem
	// Pos is a file and a line.
	Pos = input.Pos
)

// Progress is told what a run is doing. Runs in parallel call it at the same time.
type Progress = run.Progress

// LoadOptions say how to read scenarios. The zero value will do.
type LoadOptions struct {
	// Set overrides the scenarios' variables.
	Set map[string]string
	// Mirror serves every URL from Mirror/HOST/PATH, with no network.
	Mirror string
	// AllowMissing makes a file that the mirror lacks a failed download, and not bad input.
	AllowMissing bool
	// Config is the machine's configuration file. The default is $REHEARSE_CONFIG.
	Config string
	// Settle watches every step for at least this long, whatever the scenario says.
	Settle time.Duration
	// Rollback adds "rollback: all" after each scenario's last upgrade of a component.
	Rollback bool
	// Helm is 3 or 4, for the charts that name no version of Helm themselves. Zero leaves it to the scenario.
	Helm int

	// Base is a Git revision. The one path is then a chart, a kustomization, manifests or a GitOps tree: at that
	// revision it is the starting stack, and the working tree is the upgrade.
	Base string
	// Kubernetes, Namespace and Skip go with Base, as the flags of those names do.
	Kubernetes, Namespace string
	Skip                  []string
	// NoFit and ApplyOnly go with Base too, as --no-fit and --apply-only do.
	NoFit     bool
	ApplyOnly []string
	// Release and the files of Values go with Base, for a chart.
	Release string
	Values  []string
	// Render and Sources go with Base, as --render and --source do. Sources holds a folder for each URL.
	Render  string
	Sources map[string]string
	// AllowUnread makes a change that cannot be read a warning, and not bad input.
	AllowUnread bool
}

func (o LoadOptions) internal() suite.LoadOptions {
	return suite.LoadOptions{
		Set: o.Set, Mirror: o.Mirror, AllowMissing: o.AllowMissing, Config: o.Config, Settle: o.Settle, Rollback: o.Rollback,
		Base: o.Base, Kubernetes: o.Kubernetes, Namespace: o.Namespace, Skip: o.Skip, Release: o.Release, Values: o.Values,
		AllowUnread: o.AllowUnread, NoFit: o.NoFit, ApplyOnly: o.ApplyOnly, Helm: o.Helm,
		Render: o.Render, Sources: o.Sources,
	}
}

// RunOptions say how to run a scenario: Out, Keep, Strict and Progress. The zero value will do.
type RunOptions = suite.RunOptions

// DefaultOut is where reports and evidence go.
const DefaultOut = suite.DefaultOut

// Scenario is a scenario, or one cell of its matrix, with all its charts and manifests rendered.
type Scenario struct{ loaded *suite.Scenario }

// Name is the scenario's own, or its cell's.
func (s *Scenario) Name() string { return s.loaded.Plan.Scenario.Name.Value }

// File is where it was read from.
func (s *Scenario) File() string { return s.loaded.Plan.Scenario.File }

// Warnings are about downloads that a cached copy stood in for.
func (s *Scenario) Warnings() []string { return s.loaded.Warnings }

// Unreachable is a download that failed. Running the scenario then gives the verdict error.
func (s *Scenario) Unreachable() error { return s.loaded.Plan.Unreachable }

// Load reads and renders the scenarios in the given files and folders. It makes no cluster.
// Bad input gives Problems, all of them at once.
func Load(ctx context.Context, paths []string, options LoadOptions) ([]*Scenario, error) {
	loaded, err := suite.Load(ctx, paths, options.internal(), suite.Selection{})
	if err != nil {
		return nil, err
	}
	var scenarios []*Scenario
	for _, s := range loaded.Scenarios {
		scenarios = append(scenarios, &Scenario{s})
	}
	return scenarios, nil
}

// Run takes the scenario through a cluster of its own. Whatever goes wrong is in the result.
// When the context ends, the evidence is saved and the cluster is deleted before Run returns.
func (s *Scenario) Run(ctx context.Context, options RunOptions) Result {
	result, _ := s.loaded.Run(ctx, options, nil)
	return secret.HideIn(result)
}

// Clean deletes the clusters that earlier runs kept or lost, and names them. It touches no other.
// config is as in LoadOptions.
func Clean(ctx context.Context, config string) ([]string, error) {
	machine, err := suite.Open(suite.LoadOptions{Config: config})
	if err != nil {
		return nil, err
	}
	return machine.Clean(ctx)
}
