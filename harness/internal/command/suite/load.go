// Package suite loads scenarios with the machine's configuration, picks among them, and runs them.
package suite

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/command/run"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/revision"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// LoadOptions say how to read scenarios. The zero value will do.
type LoadOptions struct {
	// Set overrides the scenarios' variables.
	Set map[string]string
	// Mirror serves every URL from Mirror/HOST/PATH, with no network.
	Mirror string
	// AllowMissing makes a file that the mirror lacks a failed download, and not bad input.
	AllowMissing bool
	// AllowUnserved leaves the APIs that Kubernetes lacks for the caller to report, from Plan.Unserved.
	AllowUnserved bool
	// Config is the machine's configuration file. The default is $REHEARSE_CONFIG.
	Config string
	// Settle watches every step for at least this long, whatever the scenario says.
	Settle time.Duration
	// Rollback adds "rollback: all" after each scenario's last upgrade of a component.
	Rollback bool
	// Helm is 3 or 4, for the charts that name no version of Helm themselves. Zero leaves it to the scenario.
	Helm int
	// NoStrictVariables takes a Flux variable that nothing sets for an empty one. It goes with Base.
	NoStrictVariables bool

	// Base is a Git revision. The one path is then a chart, a kustomization, manifests or a GitOps tree: at that
	// revision it is the starting stack, and the working tree is the upgrade.
	Base string
	// Kubernetes, Namespace and Skip go with Base. So do Release and the files of Values, for a chart.
	Kubernetes, Namespace, Release string
	Values, Skip                   []string
	// NoFit and ApplyOnly go with Base too. They are a component's fit: false and applyOnly.
	NoFit     bool
	ApplyOnly []string
	// Render is a shell line that prints the path's manifests. It goes with Base, and runs at each revision.
	Render string
	// Sources holds the folder to read each other Git repository from, by its URL. It goes with Base.
	Sources map[string]string
	// NoCells rehearses a chart with its defaults alone, and not with each of its ci/*-values.yaml too.
	NoCells bool
	// AllowTree reads a GitOps tree that has no Base, as a starting stack with no upgrade.
	AllowTree bool
	// AllowUnread makes a change that cannot be read a warning, and not bad input.
	AllowUnread bool
}

// Selection picks among the scenarios and their cells. The zero value picks all.
type Selection struct {
	Only  []string
	Shard result.Shard
}

// Machine is what every scenario of one command shares.
type Machine struct {
	LoadOptions
	scenario.Config
	NewCluster run.NewCluster
}

// Open reads the machine's configuration.
func Open(options LoadOptions) (*Machine, error) {
	for name, value := range options.Set {
		secret.Learn(map[string]any{name: value})
	}
	if info, err := os.Stat(options.Mirror); options.Mirror != "" && (err != nil || !info.IsDir()) {
		return nil, input.Problems{{Message: "the mirror " + options.Mirror + " is not a folder"}}
	}
	if !scenario.IsHelmMajor(options.Helm) {
		return nil, input.Problems{{Message: fmt.Sprintf("--helm takes 3 or 4, not %d", options.Helm)}}
	}
	config, err := scenario.LoadConfig(cmp.Or(options.Config, os.Getenv("REHEARSE_CONFIG")))
	if version := config.DefaultKubernetes; err == nil && version.Value != "" {
		if _, invalid := kindspec.ParseVersion(version.Value); invalid != nil {
			err = input.Problems{{Pos: version.Pos, Message: invalid.Error()}}
		}
	}
	newCluster := run.Kind(config.Engine, stateDir(), filepath.Join(cacheDir(), "images"))
	return &Machine{options, config, newCluster}, err
}

// KubernetesOr gives the version that a flag names, or else the configuration's, or else the default.
func (m *Machine) KubernetesOr(flag string) string {
	return cmp.Or(flag, m.DefaultKubernetes.Value, scenario.DefaultKubernetes)
}

// Doctor says what this machine lacks to run a cluster.
func (m *Machine) Doctor(ctx context.Context) []kind.Diagnosis {
	pull, images := m.Pull != "never", slices.Sorted(maps.Values(m.NodeImages))
	if image, err := kindspec.ResolveImage(m.KubernetesOr(""), "", m.NodeImages); pull && err == nil {
		images = append(images, image.Ref)
	}
	return kind.Doctor(ctx, m.Engine, pull, images, cacheDir())
}

// Fetcher gives a new one, since none may be shared between goroutines.
func (m *Machine) Fetcher(warn func(string)) *source.Fetcher {
	fetcher := &source.Fetcher{Mirror: m.LoadOptions.Mirror, MayLack: m.AllowMissing, Cache: filepath.Join(cacheDir(), "downloads"), Warn: warn}
	if m.Config.Mirror.Value != "" {
		fetcher.Stock = source.Locate(m.Config.Mirror)
	}
	return fetcher
}

func (m *Machine) forPlan(fetcher *source.Fetcher) plan.Machine {
	return plan.Machine{Config: m.Config, Fetcher: fetcher, Revisions: revision.Cache(filepath.Join(cacheDir(), "revisions"))}
}

// Clean deletes the clusters that earlier runs kept or lost, and names them.
func (m *Machine) Clean(ctx context.Context) ([]string, error) {
	engine, err := kind.FindEngine(ctx, m.Engine)
	if err != nil {
		return nil, err
	}
	return kind.Clean(ctx, engine, stateDir())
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

// Suite is one shard's scenarios, rendered, and the cells of every shard.
type Suite struct {
	Scenarios []*Scenario
	Shard     result.Shard
	Planned   []result.Planned
}

// Load reads every scenario, and renders those that are selected. Bad input gives input.Problems, all of them at once.
func Load(ctx context.Context, paths []string, options LoadOptions, selection Selection) (Suite, error) {
	suite := Suite{Shard: selection.Shard}
	machine, err := Open(options)
	if err != nil {
		return suite, err
	}
	var problems input.Problems
	fetcher := machine.Fetcher(nil)
	inputs, err := machine.read(ctx, fetcher, paths, selection.Only)
	problems.Gather(err)
	var read []*scenario.Scenario
	for _, in := range inputs {
		read = append(read, in.Scenario)
	}
	var warnings map[*scenario.Scenario][]string
	if options.Rollback && err == nil {
		warnings = addRollbacks(read, &problems)
	}
	// By name, so that every runner shares them out alike, in whatever order its paths were given.
	byName := slices.SortedFunc(slices.Values(read), func(a, b *scenario.Scenario) int { return cmp.Compare(a.Name.Value, b.Name.Value) })
	for i, spec := range read {
		spec.WatchAtLeast(options.Settle)
		planned := result.Planned{Name: spec.Name.Value, File: spec.File, Of: spec.Base, Matrix: spec.Cell}
		if n := selection.Shard.Of; n > 0 {
			planned.Shard = result.Shard{Index: slices.Index(byName, spec)%n + 1, Of: n}
		}
		suite.Planned = append(suite.Planned, planned)
		if planned.Shard == selection.Shard {
			s := &Scenario{Machine: machine, Warnings: warnings[spec], only: selection.Only}
			problems.Gather(s.render(ctx, inputs[i], fetcher))
			suite.Scenarios = append(suite.Scenarios, s)
		}
	}
	if len(suite.Scenarios) > 0 && options.Base == "" {
		first := suite.Scenarios[0]
		first.Warnings = append(first.Warnings, scenario.PassedOver(paths)...)
	}
	return suite, cmp.Or(context.Cause(ctx), hideInProblems(problems))
}

// One loads a path that must come to one scenario, or one cell.
func One(ctx context.Context, path string, options LoadOptions, only []string) (*Scenario, error) {
	options.NoCells = true
	suite, err := Load(ctx, []string{path}, options, Selection{Only: only})
	if err != nil {
		return nil, err
	} else if n := len(suite.Scenarios); n != 1 {
		message := fmt.Sprintf("this takes one scenario, and there are %d; pick one with --only or --set", n)
		return nil, input.Problems{{Pos: input.Pos{File: path}, Message: message}}
	}
	return suite.Scenarios[0], nil
}
