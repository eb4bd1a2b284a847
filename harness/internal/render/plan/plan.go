// Package plan renders a whole scenario before any cluster exists.
package plan

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/fit"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
	"github.com/kube-rehearse/rehearse/harness/internal/render/revision"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Input is what a plan is made from.
type Input struct {
	Scenario *scenario.Scenario
	// Compares is true if all that the scenario does is to go from one revision or path to another. That may rightly
	// change nothing.
	Compares bool
	// Charts holds, by step, the repository, release name and values for a gitops path that is one chart.
	Charts []scenario.Helm
	// Reading is what was read from Git and from GitOps trees. If it is set, they are not read again.
	Reading *gitops.Reading
	// Fix holds from its step on.
	Fix Fix
	// Held names those of the plan's Moves that are not made.
	Held []string
}

// Machine is what a plan takes from the machine that it is made on.
type Machine struct {
	Config  scenario.Config
	Fetcher *source.Fetcher
	// Revisions is for the copies of Git revisions.
	Revisions revision.Cache
}

// Plan is all that a run will do.
type Plan struct {
	Input
	Cluster kindspec.Spec
	// Stages[0] installs the starting stack; Stages[n] is step n.
	Stages []Stage
	// Allow holds the scenario's allowances, and then its components'.
	Allow        []finding.Matcher
	CheckNetwork bool
	// Unreachable is a failed download. The plan is then incomplete, through no fault of the scenario.
	Unreachable error

	// Fitting is set in a plan that is Fitted.
	Fitting evidence.Fitting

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
	// Compares is as in Input.
	Compares bool

	// Changes say what the step does to each release and each object, in order. Before and After are the cluster.
	Changes       []*Change
	Before, After *State

	// Fit is set in a plan that is Fitted.
	Fit *fit.Fit

	// moved names what the scenario moves in this step.
	moved []string
	// trees are the versions of gitops components that it moves to.
	trees []*gitops.Version
	// deletedByTool is true for each release whose declaration Flux or Argo CD deletes.
	deletedByTool map[string]bool
}

// Moves names what the scenario's upgrades move. Kubernetes is first, since runs without it are quicker.
func (p *Plan) Moves() (names []string) {
	if len(p.NodeImages()) > 1 {
		names = []string{kubernetes}
	}
	for _, stage := range p.Stages[1:] {
		for _, name := range stage.moved {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	return names
}

const kubernetes = "kubernetes"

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
		if s.Fit.Starts(release.Name) {
			images = append(images, release.Images()...)
		}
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
