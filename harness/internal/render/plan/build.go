package plan

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/Masterminds/semver/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
	"github.com/kube-rehearse/rehearse/harness/internal/render/helm"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Build renders every step, and decides what each does. Its error is input.Problems.
// The plan is nil only if its GitOps trees could not be read.
func Build(ctx context.Context, in Input, m Machine) (*Plan, error) {
	b, p, err := begin(ctx, in, m)
	if err != nil {
		return nil, err
	}
	s := in.Scenario
	stack, network := b.cniFirst(s.Stack)
	b.describeCluster(p, stack.Kubernetes, network)
	p.CheckNetwork, p.Allow = *cmp.Or(s.CheckNetwork, &b.ownCNI), slices.Clone(s.Allow)
	start := scenario.Step{Timeout: s.Timeout, Settle: s.Settle, Drain: s.Drain}
	for i, step := range append([]scenario.Step{start}, s.Steps...) {
		b.step, b.target.IsStart = i, i == 0
		if i == in.Fix.Step {
			b.target.Fixes = in.Fix.components
		}
		if b.OldFlaws != nil {
			b.OldFlaws.Learning = i == 0
		}
		stage, before := Stage{Step: step, Compares: in.Compares, deletedByTool: map[string]bool{}}, b.snapshots()
		if i == 0 {
			stage.Title, stage.BringsCNI = "starting stack", b.ownCNI
			b.components(ctx, stack, &stage)
		} else {
			b.renderStep(ctx, &stage)
		}
		if i == in.Fix.Step {
			b.applyFix(ctx, &stage)
		}
		b.remember(stage, before)
		for j := 0; i > in.Fix.Step && j < len(stage.Objects); j++ {
			stage.Objects[j], _ = in.Fix.others.Replace(stage.Objects[j])
		}
		p.Stages, p.Allow = append(p.Stages, stage), append(p.Allow, b.allowances(i)...)
	}
	p.Unreachable = errors.Join(b.Unreachable...)
	p.decide()
	if in.Reading == nil && len(b.Problems) == 0 && p.Unreachable == nil {
		b.Problems.Gather(p.Reading.Account(ctx, p.outcomes))
	}
	return p, p.Reading.Explain(b.Problems.Err())
}

// builder renders the steps of one plan, in order.
type builder struct {
	source.Renderer
	Input
	reading    *gitops.Reading
	config     scenario.Config
	kubernetes kindspec.NodeImage
	ownCNI     bool
	// isAlone is true if each component stands for a whole side of a comparison, and so needs no other.
	isAlone bool
	target  source.Target
	step    int
	// installed holds the releases so far, for charts to look up. records holds what each was made from.
	installed map[string]*source.Release
	records   map[string]record
	// replaced holds the releases as they were before each upgrade that no rollback has undone, oldest first.
	replaced []snapshot
	releases int
}

// record is what a release was made from.
type record struct {
	// written is the component as the scenario last gave it. tree is set in its place for a release of a GitOps tree.
	written scenario.Component
	tree    *gitops.Version
	// history holds the versions of a built-in component so far.
	history []*semver.Version
	// named is true if the scenario has written it, as against one that another needs.
	named bool
}

func begin(ctx context.Context, in Input, m Machine) (*builder, *Plan, error) {
	authority, err := source.NewAuthority()
	if err != nil {
		return nil, nil, input.Problems{{Pos: in.Scenario.Pos, Message: "making its certificate authority: " + err.Error()}}
	}
	if in.Fix.authority != nil {
		authority = in.Fix.authority.Fork()
	}
	p := &Plan{Input: in, authority: authority}
	if p.Reading == nil {
		p.Reading, err = gitops.Read(ctx, gitops.Request{
			Scenario: in.Scenario, Charts: in.Charts, Compares: in.Compares, Reserved: []string{FixName},
			Fetcher: m.Fetcher, Cache: m.Revisions,
		})
	}
	b := &builder{
		Renderer: source.Renderer{Fetcher: m.Fetcher, ForCluster: true}, Input: in, reading: p.Reading, config: m.Config,
		installed: map[string]*source.Release{}, records: map[string]record{},
	}
	b.target = source.Target{Vars: in.Scenario.Vars, Authority: authority, Cluster: source.Cluster{Installed: b.installed}}
	b.target.Helm = helm.Major(in.Scenario.Helm.Major)
	if in.Compares {
		b.OldFlaws = &source.OldFlaws{}
	}
	return b, p, err
}

// describeCluster takes the kind settings that the stack's CNI needs.
func (b *builder) describeCluster(p *Plan, k *scenario.Kubernetes, network scenario.Values) {
	// Rendering goes on without a valid version, to find the other problems too.
	b.kubernetes = kindspec.NodeImage{Version: kindspec.Version{Minor: 999, Patch: kindspec.AnyPatch}}
	if k != nil {
		image, err := kindspec.ResolveImage(k.Version, k.Image, b.config.NodeImages)
		if err == nil {
			config := b.config
			b.kubernetes, config.Cluster = image, source.MergeValues(config.Cluster, network)
			p.Cluster, err = kindspec.NewSpec(*k, image, config)
		}
		if err != nil {
			b.Problems.Add(k.Pos, "%v", err)
		}
	}
	b.ownCNI = network != nil || p.Cluster.Kind.Networking.DisableDefaultCNI
	b.target.Nodes, b.target.Cluster.OptIn = len(p.Cluster.Kind.Nodes), p.OptsIn()
}

// moves reports whether a step may move a component or a release, and notes that it does.
func (b *builder) moves(name string, stage *Stage) bool {
	if b.step > 0 && slices.Contains(b.Held, name) {
		return false
	}
	stage.moved = append(stage.moved, name)
	return true
}

func (b *builder) renderStep(ctx context.Context, stage *Stage) {
	var moves []string
	if stage.Upgrade != nil {
		moves = b.upgrade(ctx, stage)
	}
	if stage.Rollback != nil {
		moves = b.rollback(*stage.Rollback, stage)
	}
	manifests := stage.Apply
	for _, d := range stage.Delete {
		if d.Manifest.Value != "" {
			manifests = append(manifests, d.Manifest)
		}
	}
	stage.Objects = b.Check(b.Manifests(ctx, manifests, source.Inputs{Vars: b.target.Vars}))
	b.target.Cluster.Follow(stage.Step, stage.Objects)
	stage.Restart = b.restarts(stage.Restart)
	for _, r := range stage.Restart {
		if r.Component != "" && b.installed[r.Component] == nil {
			hint := input.Suggest(r.Component, slices.Collect(maps.Keys(b.installed)))
			b.Problems.Add(r.Pos, "the stack has no component %q%s", r.Component, hint)
		}
	}
	stage.Title = title(stage.Step, moves)
}

func (b *builder) upgrade(ctx context.Context, stage *Stage) (moves []string) {
	up := stage.Upgrade
	if from := b.kubernetes.Version; up.Kubernetes != nil && !slices.Contains(b.Held, kubernetes) {
		if stage.Hops = b.hops(*up.Kubernetes); stage.Hops != nil {
			moves = append(moves, fmt.Sprintf("kubernetes %s → %s", from, b.kubernetes.Version))
		}
	}
	moves = append(moves, b.components(ctx, *up, stage)...)
	switch {
	case len(b.Held) > 0 && moves == nil: // the step stays, so that the others keep their numbers
		stage.Upgrade, stage.Name = nil, "nothing moves"
	case len(b.Held) > 0:
		stage.Name = ""
	case moves == nil && stage.trees != nil && up.Kubernetes == nil && !b.Compares:
		b.Problems.Add(stage.Pos, "this upgrade changes none of the releases that are installed")
	}
	return moves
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
