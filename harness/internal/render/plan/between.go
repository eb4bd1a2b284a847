package plan

import (
	"context"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Side is one of two things to compare: a component, or what another plan has installed after some step.
type Side struct {
	Component  scenario.Component
	Kubernetes kindspec.Version
	State      *State
}

// Pair is two sides, with how to render them.
type Pair struct {
	Title    string
	Old, New Side
	Vars     scenario.Values
	// VarsFiles are for templates.
	VarsFiles []scenario.Text
	// AsInstalls renders each side as a first install. Otherwise the new is an upgrade of the old.
	AsInstalls bool
	// Unnamed is the name of a component that the user has not named. It then goes by its chart's name.
	Unnamed string
	Helm    scenario.HelmDefaults
}

// Between gives a plan whose one step goes from one side to the other. It is for comparing, and not for running.
func Between(ctx context.Context, pair Pair, m Machine) (*Plan, error) {
	b, p, err := begin(ctx, Input{Scenario: &scenario.Scenario{Vars: pair.Vars, Helm: pair.Helm}}, m)
	if err != nil {
		return nil, err
	}
	b.ForCluster, b.isAlone, b.target.Nodes = false, true, 2
	for _, file := range pair.VarsFiles {
		b.target.Files = b.target.Files.Merged(b.VarsFiles(ctx, file))
	}
	old := b.side(ctx, pair.Old)
	if pair.AsInstalls {
		clear(b.installed)
	}
	next := b.side(ctx, pair.New)
	if err := b.Err(); err != nil {
		return nil, err
	}
	// One release on each side is one component, whatever each is called.
	if len(old.Releases) == 1 && len(next.Releases) == 1 {
		name := next.Releases[0].Name
		if name == pair.Unnamed && !pair.AsInstalls {
			name = nameOf(next.Releases[0])
		}
		old.Releases[0].Name, next.Releases[0].Name = name, name
	}
	for _, release := range old.Releases {
		if !slices.ContainsFunc(next.Releases, func(r *source.Release) bool { return r.Name == release.Name }) {
			next.Removed = append(next.Removed, release.Name)
		}
	}
	if next.Title = pair.Title; pair.New.Kubernetes != pair.Old.Kubernetes {
		next.Hops = []kindspec.NodeImage{{Version: pair.New.Kubernetes}}
	}
	p.Stages, p.Cluster.Image.Version = []Stage{old, next}, pair.Old.Kubernetes
	p.decide()
	return p, nil
}

func nameOf(r *source.Release) string {
	if r.Chart == nil {
		return "manifests"
	}
	return r.Chart.Name
}

func (b *builder) side(ctx context.Context, s Side) (stage Stage) {
	if s.State != nil {
		stage.Releases = s.State.asReleases()
		for _, release := range stage.Releases {
			b.installed[release.Name] = release
		}
		return stage
	}
	for _, old := range b.installed {
		if old.Chart != nil && s.Component.Helm != nil {
			s.Component.Helm.SkipCRDs = true // as helm upgrade does
		}
	}
	clear(b.records)
	b.kubernetes.Version = s.Kubernetes
	b.component(ctx, s.Component, &stage)
	return stage
}

// asReleases gives the releases as later apply and delete steps have left them, and one more for what those applied.
func (s *State) asReleases() (releases []*source.Release) {
	for _, installed := range s.Installed() {
		r := *installed
		if r.Objects = nil; r.Chart == nil {
			r.Objects = installed.Hooks()
		}
		for _, key := range s.Owned[r.Name] {
			if o := s.Objects[key]; o != nil {
				r.Objects = append(r.Objects, o.Object)
			}
		}
		releases = append(releases, &r)
	}
	applied := &source.Release{Name: "apply steps", Complete: true}
	for _, o := range s.Where(func(o *Object) bool { return o.Origin == FromApplyStep }) {
		applied.Objects = append(applied.Objects, o.Object)
	}
	if applied.Objects != nil {
		releases = append(releases, applied)
	}
	return releases
}
