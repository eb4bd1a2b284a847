package gitops

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/helm"
	"github.com/kube-rehearse/rehearse/harness/internal/render/revision"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Request says what to read.
type Request struct {
	Scenario *scenario.Scenario
	// Charts holds, by step, the repository, release name and values for a gitops path that is one chart.
	Charts []scenario.Helm
	// Compares is true if all that the scenario does is to go from one revision or path to another.
	Compares bool
	// Reserved are names that no release may have.
	Reserved []string
	Fetcher  *source.Fetcher
	Cache    revision.Cache
}

// side is a component in one step, with what is needed to read it.
type side struct {
	scenario.Component
	step       int
	kubernetes string
	helm       helm.Major
	// chart is as in Request.Charts.
	chart scenario.Helm
	// fromCopy is true if its files are read from a copy in the cache: a revision's, or the working tree's.
	fromCopy bool
}

// Read follows the gitops components of a scenario, and finds the files of each at.
// Its error is input.Problems, unless ctx has ended. The reading is never nil.
func Read(ctx context.Context, request Request) (*Reading, error) {
	s := newSession(request.Fetcher, request.Cache)
	taken := map[string]bool{"kubernetes": true, "all": true}
	for _, name := range request.Reserved {
		taken[name] = true
	}
	trees := map[string][]side{}
	var problems input.Problems
	all := sidesOf(request)
	for _, name := range slices.Sorted(maps.Keys(all)) {
		s.chooseCopies(all[name], request.Compares)
		var plain []side
		for _, written := range all[name] {
			relocated := s.relocate(ctx, written, &problems)
			if written.GitOps.Value != "" {
				trees[name] = append(trees[name], relocated)
				continue
			}
			taken[name], plain = true, append(plain, relocated)
			s.reading.components[entry{written.step, name}] = relocated.Component
		}
		if request.Compares && len(plain) == 2 {
			s.comparePlain(plain[0], plain[1])
		}
	}
	// Every version is read first, since what one needs the others install too.
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		read := &revisions{name: name, session: s, trees: s.readTrees(ctx, trees[name], &problems)}
		if len(problems) == 0 {
			read.decide(ctx, taken, &problems)
		}
	}
	return s.reading, cmp.Or(context.Cause(ctx), s.Explain(problems.Err()))
}

// sidesOf gives each component's versions, by its name.
func sidesOf(request Request) map[string][]side {
	all, kubernetes := map[string][]side{}, scenario.DefaultKubernetes
	for step, stack := range request.Scenario.Stacks() {
		if stack.Kubernetes != nil {
			kubernetes = cmp.Or(stack.Kubernetes.Version, kubernetes)
		}
		for _, c := range stack.Components {
			next := side{Component: c, step: step, kubernetes: kubernetes, helm: helm.Major(request.Scenario.Helm.Major)}
			if c.GitOps.Value != "" {
				next.Vars = source.MergeValues(request.Scenario.Vars, c.Vars)
			}
			if step < len(request.Charts) {
				next.chart = request.Charts[step]
			}
			all[c.Name] = append(all[c.Name], next)
		}
	}
	return all
}

// chooseCopies reads the working tree from a copy too where it is compared with a revision, so that both sides hold
// only what Git knows of.
func (s *session) chooseCopies(sides []side, compares bool) {
	hasRevision := slices.ContainsFunc(sides, func(v side) bool { return v.At.Value != "" })
	for i, v := range sides {
		isCompared := hasRevision && (compares || v.GitOps.Value != "")
		sides[i].fromCopy = v.At.Value != "" || isCompared
		if i > 0 && isCompared && v.At.Value == "" && sides[i-1].At.Value != "" {
			s.bases[sides[i-1].At.Value] = true
		}
	}
}

func (s *session) readTrees(ctx context.Context, sides []side, problems *input.Problems) (trees []*tree) {
	fail := func(at input.Pos, err error) {
		if _, placed := errors.AsType[input.Problems](err); placed {
			problems.Gather(err)
		} else if err != nil {
			problems.Add(at, "%v", err)
		}
	}
	places := make([]*place, len(sides))
	for i, v := range sides {
		var err error
		places[i], err = s.findPlace(ctx, v)
		// A change may delete the path that an earlier revision has.
		wasThere := i > 0 && sides[i-1].At.Value != "" && sides[i-1].GitOps.Value == v.GitOps.Value && exists(places[i-1].path)
		if err == nil && v.At.Value == "" && !wasThere && !places[i].isRemote && !exists(places[i].path) {
			_, err = s.fetcher.Read(ctx, source.Locate(v.GitOps)) // for its hint
		}
		if err != nil {
			fail(cmp.Or(v.At.Pos, v.GitOps.Pos), err)
			return nil
		}
	}
	for i, v := range sides {
		if i+1 < len(sides) && v.At.Value != "" && !exists(places[i].path) {
			fail(v.At.Pos, s.findOldPath(ctx, v, places[i], places[i+1]))
		}
		if i > 0 && sides[i-1].kubernetes == v.kubernetes {
			reuseBuilds(ctx, places[i-1], places[i])
		}
		t, err := s.read(ctx, v, places[i])
		fail(v.Pos, err)
		trees = append(trees, t)
	}
	return trees
}

// Declares reports whether a path holds objects of Flux or Argo CD that install others, or renders any.
// c and chart are as in a Request.
func Declares(
	ctx context.Context, fetcher *source.Fetcher, cache revision.Cache,
	c scenario.Component, chart scenario.Helm, kubernetes string,
) bool {
	if c.Render != nil { // only a tree runs a command
		return true
	}
	// Whatever is wrong with the path is reported when it is read for its own sake.
	defer func(warn func(string)) { fetcher.Warn = warn }(fetcher.Warn)
	fetcher.Warn = nil
	s, v := newSession(fetcher, cache), side{Component: c, kubernetes: kubernetes, chart: chart}
	at, err := s.findPlace(ctx, v)
	if err != nil {
		return false
	}
	r, err := s.newReader(ctx, v, at)
	if err != nil {
		return false
	}
	r.follow(ctx, r.rootParts(ctx))
	return r.hasInstallers
}
