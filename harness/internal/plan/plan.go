// Package plan renders a whole scenario before any cluster exists.
package plan

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/source"
)

// Plan is all that a run will do.
type Plan struct {
	Scenario *scenario.Scenario
	Cluster  cluster.Spec
	// Stages[0] installs the starting stack; Stages[n] is step n.
	Stages []Stage
	// Unreachable is a failed download. The plan is then incomplete, through no fault of the scenario.
	Unreachable error
}

// Stage is a step, rendered.
type Stage struct {
	scenario.Step
	Title string
	// Hops are the Kubernetes releases to pass through, one minor at a time.
	Hops     []cluster.NodeImage
	Releases []*source.Release
	Removed  []string
	// Objects belong to an apply or a delete step.
	Objects []source.Object
}

// Build renders every step. Its error is scenario.Problems.
func Build(ctx context.Context, s *scenario.Scenario, config scenario.Config, fetcher *source.Fetcher) (*Plan, error) {
	b := builder{Renderer: source.Renderer{Fetcher: fetcher}, config: config, installed: map[string]*source.Release{}}
	p := &Plan{Scenario: s}
	// Rendering goes on without a valid version, to find the other problems too.
	b.kubernetes = cluster.NodeImage{Version: cluster.Version{Minor: 999, Patch: cluster.AnyPatch}}
	if k := s.Stack.Kubernetes; k != nil {
		image, err := cluster.ResolveImage(k.Version, k.Image, config.NodeImages)
		if err == nil {
			b.kubernetes = image
			p.Cluster, err = cluster.NewSpec(*k, image, config)
		}
		if err != nil {
			b.Problems.Add(k.Pos, "%v", err)
		}
	}
	start := Stage{Step: scenario.Step{Timeout: s.Timeout, Settle: s.Settle}, Title: "starting stack"}
	b.components(ctx, s.Stack, &start)
	p.Stages = append(p.Stages, start)
	for _, step := range s.Steps {
		p.Stages = append(p.Stages, b.step(ctx, step))
	}
	p.Unreachable = errors.Join(b.Unreachable...)
	return p, b.Problems.Err()
}

// Images lists the images that the rendered objects name.
func (p *Plan) Images() []string {
	var images []string
	for _, stage := range p.Stages {
		for _, release := range stage.Releases {
			images = append(images, release.Images()...)
		}
		if stage.Apply != nil {
			images = append(images, source.Images(stage.Objects)...)
		}
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// NodeImages lists the starting image, then each that an upgrade passes through.
func (p *Plan) NodeImages() []cluster.NodeImage {
	images := []cluster.NodeImage{p.Cluster.Image}
	for _, stage := range p.Stages {
		images = append(images, stage.Hops...)
	}
	return images
}

// Secrets lists the values of the rendered Secrets, some of which will be gone before anything could read them.
func (p *Plan) Secrets() [][]byte {
	var values [][]byte
	for _, stage := range p.Stages {
		values = append(values, source.SecretValues(stage.Objects)...)
		for _, release := range stage.Releases {
			values = append(values, source.SecretValues(release.All())...)
		}
	}
	return values
}

type builder struct {
	source.Renderer
	config     scenario.Config
	kubernetes cluster.NodeImage
	installed  map[string]*source.Release
}

func (b *builder) step(ctx context.Context, step scenario.Step) Stage {
	stage := Stage{Step: step}
	var moves []string
	if up := step.Upgrade; up != nil {
		if up.Kubernetes != nil {
			from := b.kubernetes.Version
			if stage.Hops = b.hops(*up.Kubernetes); stage.Hops != nil {
				moves = append(moves, fmt.Sprintf("kubernetes %s → %s", from, b.kubernetes.Version))
			}
		}
		moves = append(moves, b.components(ctx, *up, &stage)...)
	}
	manifests := step.Apply
	for _, d := range step.Delete {
		if d.Manifest.Value != "" {
			manifests = append(manifests, d.Manifest)
		}
	}
	stage.Objects = b.Manifests(ctx, manifests)
	b.Check(stage.Objects)
	for _, r := range step.Restart {
		if r.Component != "" && b.installed[r.Component] == nil {
			b.Problems.Add(r.Pos, "the stack has no component %q%s", r.Component, scenario.Suggest(r.Component, slices.Collect(maps.Keys(b.installed))))
		}
	}
	stage.Title = title(step, moves)
	return stage
}

// components renders a stack's components into a stage, and describes how each moves.
func (b *builder) components(ctx context.Context, stack scenario.Stack, stage *Stage) (moves []string) {
	for _, c := range stack.Components {
		before := b.installed[c.Name]
		target := source.Target{Kubernetes: "v" + b.kubernetes.Version.String(), Upgrade: before != nil}
		for _, other := range b.installed {
			target.APIs = append(target.APIs, other.APIs()...)
		}
		release := b.Component(ctx, c, target)
		b.installed[c.Name] = release
		stage.Releases = append(stage.Releases, release)
		moves = append(moves, describeMove(before, release))
	}
	for _, name := range stack.Removed {
		delete(b.installed, name)
		moves = append(moves, name+" (removed)")
	}
	stage.Removed = stack.Removed
	return moves
}

func (b *builder) hops(k scenario.Kubernetes) []cluster.NodeImage {
	from := b.kubernetes
	to, err := cluster.ResolveImage(k.Version, k.Image, b.config.NodeImages)
	switch {
	case err != nil:
		b.Problems.Add(k.Pos, "%v", err)
		return nil
	case from.Ref == "" || to.Ref == from.Ref:
		return nil
	case to.Version.Minor < from.Version.Minor,
		to.Version.Minor == from.Version.Minor && to.Version.Patch != cluster.AnyPatch && to.Version.Patch < from.Version.Patch:
		b.Problems.Add(k.Pos, "Kubernetes %s to %s is a downgrade, which kubeadm does not support", from.Version, to.Version)
		return nil
	}
	var hops []cluster.NodeImage
	for minor := from.Version.Minor + 1; minor < to.Version.Minor; minor++ {
		between, err := cluster.ResolveImage(fmt.Sprintf("1.%d", minor), "", b.config.NodeImages)
		if err != nil {
			b.Problems.Add(k.Pos, "the upgrade passes through every minor version, and %v", err)
			return nil
		}
		hops = append(hops, between)
	}
	b.kubernetes = to
	return append(hops, to)
}
