// Package plan renders a whole scenario before any cluster exists.
package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Plan is all that a run will do.
type Plan struct {
	Scenario *scenario.Scenario
	Cluster  kindspec.Spec
	// Stages[0] installs the starting stack; Stages[n] is step n.
	Stages []Stage
	// Allow holds the scenario's allowances, and then its components'.
	Allow        []finding.Matcher
	CheckNetwork bool
	// Unreachable is a failed download. The plan is then incomplete, through no fault of the scenario.
	Unreachable error

	authority *source.Authority
}

// Stage is a step, rendered.
type Stage struct {
	scenario.Step
	Title string
	// Hops are the Kubernetes releases to pass through, one minor at a time.
	Hops     []kindspec.NodeImage
	Releases []*source.Release
	Removed  []string
	// Objects belong to an apply or a delete step.
	Objects []object.Object
	// BringsCNI is set on a starting stack without which no node is Ready.
	BringsCNI bool
}

// Build renders every step. Its error is scenario.Problems.
func Build(ctx context.Context, s *scenario.Scenario, config scenario.Config, fetcher *source.Fetcher) (*Plan, error) {
	return BuildWith(ctx, s, config, fetcher, Fix{})
}

// BuildWith is Build with a fix, which holds from its step on.
func BuildWith(ctx context.Context, s *scenario.Scenario, config scenario.Config, fetcher *source.Fetcher, fix Fix) (*Plan, error) {
	authority, err := source.NewAuthority()
	if err != nil {
		return nil, input.Problems{{Pos: s.Pos, Message: "making its certificate authority: " + err.Error()}}
	}
	if fix.authority != nil {
		authority = fix.authority.Fork()
	}
	b := builder{
		Renderer: source.Renderer{Fetcher: fetcher, ForCluster: true}, config: config, target: source.Target{Vars: s.Vars, Authority: authority},
		installed: map[string]*source.Release{}, history: map[string][]*semver.Version{}, named: map[string]bool{},
		fix: fix, written: map[string]scenario.Component{},
	}
	p := &Plan{Scenario: s, authority: authority}
	stack, network := b.cniFirst(s.Stack)
	// Rendering goes on without a valid version, to find the other problems too.
	b.kubernetes = kindspec.NodeImage{Version: kindspec.Version{Minor: 999, Patch: kindspec.AnyPatch}}
	if k := stack.Kubernetes; k != nil {
		image, err := kindspec.ResolveImage(k.Version, k.Image, config.NodeImages)
		if err == nil {
			b.kubernetes = image
			config.Cluster = source.MergeValues(config.Cluster, network)
			p.Cluster, err = kindspec.NewSpec(*k, image, config)
		}
		if err != nil {
			b.Problems.Add(k.Pos, "%v", err)
		}
	}
	b.target.Nodes, b.ownCNI = len(p.Cluster.Kind.Nodes), network != nil || p.Cluster.Kind.Networking.DisableDefaultCNI
	b.target.Cluster = source.Cluster{Installed: b.installed, OptIn: p.OptsIn()}
	p.CheckNetwork = *cmp.Or(s.CheckNetwork, &b.ownCNI)
	start := Stage{Step: scenario.Step{Timeout: s.Timeout, Settle: s.Settle, Drain: s.Drain}, Title: "starting stack", BringsCNI: b.ownCNI}
	p.Allow = slices.Clone(s.Allow)
	for i := range len(s.Steps) + 1 {
		if i == fix.Step {
			b.target.Fixes = fix.components
		}
		stage, before := start, b.snapshots()
		if i == 0 {
			b.components(ctx, stack, &stage)
		} else {
			stage = b.step(ctx, s.Steps[i-1])
		}
		if i == fix.Step {
			b.applyFix(ctx, &stage)
		}
		b.remember(stage, before)
		for j := 0; i > fix.Step && j < len(stage.Objects); j++ {
			stage.Objects[j], _ = fix.others.Replace(stage.Objects[j])
		}
		p.Stages, p.Allow = append(p.Stages, stage), append(p.Allow, b.allowances(i)...)
	}
	p.Unreachable = errors.Join(b.Unreachable...)
	return p, b.Problems.Err()
}

// Images lists the images that the rendered objects name.
func (p *Plan) Images() []string {
	var images []string
	for _, stage := range p.Stages {
		images = append(images, stage.Images()...)
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// Images lists the images that one step's objects name.
func (s Stage) Images() []string {
	var images []string
	for _, release := range s.Releases {
		images = append(images, release.Images()...)
	}
	if s.Apply != nil {
		images = append(images, source.Images(s.Objects)...)
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// NodeImages lists the starting image, then each that an upgrade passes through.
func (p *Plan) NodeImages() []kindspec.NodeImage {
	images := []kindspec.NodeImage{p.Cluster.Image}
	for _, stage := range p.Stages {
		images = append(images, stage.Hops...)
	}
	return images
}

type builder struct {
	source.Renderer
	config     scenario.Config
	kubernetes kindspec.NodeImage
	ownCNI     bool
	target     source.Target
	installed  map[string]*source.Release
	// history holds the versions of each built-in component so far.
	history map[string][]*semver.Version
	// named are the components that the scenario has written, as against those that another needs.
	named map[string]bool
	// written holds each component as the scenario last gave it.
	written map[string]scenario.Component
	fix     Fix
	// replaced holds the components as they were before each upgrade that no rollback has undone, oldest first.
	replaced []snapshot
	releases int
}

func (b *builder) step(ctx context.Context, step scenario.Step) Stage {
	stage := Stage{Step: step}
	var moves []string
	if up := step.Upgrade; up != nil {
		if up.Kubernetes != nil {
			from := b.kubernetes.Version
			stage.Hops = b.hops(*up.Kubernetes)
			if stage.Hops != nil {
				moves = append(moves, fmt.Sprintf("kubernetes %s → %s", from, b.kubernetes.Version))
			}
		}
		moves = append(moves, b.components(ctx, *up, &stage)...)
	}
	if step.Rollback != nil {
		moves = b.rollback(*step.Rollback, &stage)
	}
	manifests := step.Apply
	for _, d := range step.Delete {
		if d.Manifest.Value != "" {
			manifests = append(manifests, d.Manifest)
		}
	}
	stage.Objects = b.Manifests(ctx, manifests, source.Inputs{Vars: b.target.Vars})
	b.Check(stage.Objects)
	b.target.Cluster.Follow(step, stage.Objects)
	for _, r := range step.Restart {
		if r.Component != "" && b.installed[r.Component] == nil {
			b.Problems.Add(r.Pos, "the stack has no component %q%s", r.Component, input.Suggest(r.Component, slices.Collect(maps.Keys(b.installed))))
		}
	}
	stage.Title = title(step, moves)
	return stage
}

func (b *builder) hops(k scenario.Kubernetes) []kindspec.NodeImage {
	from := b.kubernetes
	to, err := kindspec.ResolveImage(k.Version, k.Image, b.config.NodeImages)
	switch {
	case err != nil:
		b.Problems.Add(k.Pos, "%v", err)
		return nil
	case from.Ref == "" || to.Ref == from.Ref:
		return nil
	case to.Version.Minor < from.Version.Minor,
		to.Version.Minor == from.Version.Minor && to.Version.Patch != kindspec.AnyPatch && to.Version.Patch < from.Version.Patch:
		b.Problems.Add(k.Pos, "Kubernetes %s to %s is a downgrade, which kubeadm does not support", from.Version, to.Version)
		return nil
	}
	var hops []kindspec.NodeImage
	for minor := from.Version.Minor + 1; minor < to.Version.Minor; minor++ {
		between, err := kindspec.ResolveImage(fmt.Sprintf("1.%d", minor), "", b.config.NodeImages)
		if err != nil {
			b.Problems.Add(k.Pos, "the upgrade passes through every minor version, and %v", err)
			return nil
		}
		hops = append(hops, between)
	}
	b.kubernetes = to
	return append(hops, to)
}
