// Package harness rehearses Kubernetes upgrades: Load reads and renders scenarios, and Run takes
// them through real kind clusters and judges them. The rehearse command is a thin layer over it.
package harness

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster"
	"github.com/kube-rehearse/rehearse/harness/internal/component"
	"github.com/kube-rehearse/rehearse/harness/internal/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/report"
	"github.com/kube-rehearse/rehearse/harness/internal/run"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/source"
)

type (
	// Report is report.json.
	Report = report.Report
	// Result is one scenario's part of it.
	Result = report.Scenario
	// Finding is one fault, or one thing that looked like one.
	Finding = report.Finding
	// Verdict is Pass, Fail or Error.
	Verdict = report.Verdict
	// Status is how much a finding matters: failing, healed, preexisting, allowed or warning.
	Status = report.Status
	// Kind is what a finding is about, such as denial or undrainable.
	Kind = report.Kind
)

// The verdicts.
const (
	Pass  = report.Pass
	Fail  = report.Fail
	Error = report.Error
)

// Problems is the error for bad input. Each has a file and a line.
type Problems = scenario.Problems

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
}

// Scenario is a scenario with all its charts and manifests rendered.
type Scenario struct {
	plan     *plan.Plan
	engine   string
	warnings []string
}

// Name is the scenario's own.
func (s *Scenario) Name() string { return s.plan.Scenario.Name.Value }

// File is where it was read from.
func (s *Scenario) File() string { return s.plan.Scenario.File }

// Warnings are about downloads that a cached copy stood in for.
func (s *Scenario) Warnings() []string { return s.warnings }

// Unreachable is a download that failed. Running the scenario then gives the verdict error.
func (s *Scenario) Unreachable() error { return s.plan.Unreachable }

// Load reads and renders the scenarios in the given files and folders. It makes no cluster.
// Bad input gives Problems, all of them at once.
func Load(ctx context.Context, paths []string, options LoadOptions) ([]*Scenario, error) {
	config, err := loadConfig(options.Config)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(options.Mirror); options.Mirror != "" && (err != nil || !info.IsDir()) {
		return nil, Problems{{Message: "the mirror " + options.Mirror + " is not a folder"}}
	}
	var problems Problems
	gather := func(err error) {
		found, _ := errors.AsType[Problems](err)
		for _, p := range found {
			problems.Add(p.Pos, "%s", p.Message)
		}
	}
	read, err := scenario.Load(paths, options.Set, component.All())
	gather(err)
	fetcher := &source.Fetcher{Mirror: options.Mirror, MayLack: options.AllowMissing, Cache: filepath.Join(cacheDir(), "downloads")}
	if config.Mirror.Value != "" {
		fetcher.Stock = source.Locate(config.Mirror)
	}
	var scenarios []*Scenario
	for _, s := range read {
		loaded := &Scenario{engine: config.Engine}
		fetcher.Warn = func(message string) { loaded.warnings = append(loaded.warnings, message) }
		loaded.plan, err = plan.Build(ctx, s, config, fetcher)
		gather(err)
		scenarios = append(scenarios, loaded)
	}
	if err := cmp.Or(context.Cause(ctx), problems.Err()); err != nil {
		return nil, err
	}
	return scenarios, nil
}

func loadConfig(path string) (scenario.Config, error) {
	return scenario.LoadConfig(cmp.Or(path, os.Getenv("REHEARSE_CONFIG")))
}

func cacheDir() string {
	base, err := os.UserCacheDir()
	if err != nil {
		base = os.TempDir()
	}
	dir := cmp.Or(os.Getenv("REHEARSE_CACHE"), filepath.Join(base, "rehearse"))
	// The engine mounts from it, and a run step reads the kubeconfig from another folder.
	if absolute, err := filepath.Abs(dir); err == nil {
		return absolute
	}
	return dir
}

func stateDir() string { return filepath.Join(cacheDir(), "clusters") }

// DefaultOut is where reports and evidence go.
const DefaultOut = "rehearse-out"

// RunOptions say how to run a scenario. The zero value will do.
type RunOptions struct {
	// Out gets a folder of evidence, named after the scenario. The default is DefaultOut.
	Out string
	// Keep leaves the cluster running, until Clean.
	Keep bool
	// Strict fails the run on preexisting findings and warnings too.
	Strict   bool
	Progress Progress
}

// Run takes the scenario through a cluster of its own. Whatever goes wrong is in the result.
// When the context ends, the evidence is saved and the cluster is deleted before Run returns.
func (s *Scenario) Run(ctx context.Context, options RunOptions) Result {
	if options.Progress == nil {
		options.Progress = silent{}
	}
	result := run.Scenario(ctx, s.plan, run.Options{
		Engine: s.engine, StateDir: stateDir(), ArchiveDir: filepath.Join(cacheDir(), "images"),
		Out: cmp.Or(options.Out, DefaultOut), Keep: options.Keep, Strict: options.Strict, Progress: options.Progress,
	})
	result.Notes = append(result.Notes, s.warnings...)
	return result
}

type silent struct{}

func (silent) Doing(string, string) {}
func (silent) Done(string, string)  {}

// WriteReport writes report.json into a folder.
func WriteReport(dir string, results []Result) (Report, error) {
	r := Report{APIVersion: scenario.APIVersion, Scenarios: append([]Result{}, results...)}
	return r, report.WriteJSON(filepath.Join(dir, "report.json"), r)
}

// Clean deletes the clusters that earlier runs kept or lost, and names them. It touches no other.
// config is as in LoadOptions.
func Clean(ctx context.Context, config string) ([]string, error) {
	c, err := loadConfig(config)
	if err != nil {
		return nil, err
	}
	engine, err := cluster.FindEngine(ctx, c.Engine)
	if err != nil {
		return nil, err
	}
	return cluster.Clean(ctx, engine, stateDir())
}
