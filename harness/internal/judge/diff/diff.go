// Package diff says what a plan's steps change and risk, from their rendered objects alone. It reads no file and
// needs no cluster.
package diff

import (
	"cmp"
	"maps"
	"slices"

	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Report is also the command's JSON.
type Report struct {
	APIVersion string `json:"apiVersion"`
	Steps      []Step `json:"steps"`
	// Unread names the changes that could not be read. The steps say nothing of them.
	Unread []string `json:"unread"`
	// Notes say what else was not read or compared.
	Notes []string `json:"notes"`
	// Differences says what became of each file that differs between two revisions.
	Differences []result.Difference `json:"differences"`
}

// Step is what one step changes.
type Step struct {
	// Scenario is empty unless a scenario's own steps are compared.
	Scenario string `json:"scenario,omitempty"`
	Step     int    `json:"step"`
	Title    string `json:"title"`
	// Kubernetes is the version that the step's objects are checked against.
	Kubernetes  string    `json:"kubernetes"`
	Risks       []Risk    `json:"risks"`
	Versions    []Move    `json:"versions"`
	Images      []Move    `json:"images"`
	Permissions rbac.Diff `json:"permissions"`
	Objects     Objects   `json:"objects"`
	// Fields says how each changed object and hook differs.
	Fields []ChangedObject `json:"fields"`
	// Differs is false if the step would leave the cluster as it is.
	Differs bool `json:"differs"`
}

// checks each add their risks to a change.
var checks = []func(*change){
	deletedData, refusedAdoptions, immutableFields, unservedAPIs, changedCRDs, staleCRDs, customObjects, blockingBudgets,
	refusedObjects, unappliedObjects, objections, repeatedKeys, danglingBindings, references,
}

// change is one step, with the stack before and after it.
type change struct {
	index         int
	stage         plan.Stage
	before, after *plan.State
	// oldTrees and newTrees are the gitops trees that the stage moves.
	oldTrees, newTrees []*gitops.Version
	// writes and deletions are the stage's changes to objects, in order.
	writes    []plan.ObjectChange
	deletions []deletion
	// decoded holds each CRD that has been looked into.
	decoded     map[*plan.Object]*definition
	permissions rbac.Diff
	// afterCommand is true if an earlier run step may have done anything to the cluster.
	afterCommand bool
	// optIn is true if the API server may have been told to serve alpha and beta APIs.
	optIn bool
	allow []finding.Matcher
	risks []Risk
}

// New makes an empty report.
func New() *Report {
	return &Report{APIVersion: scenario.APIVersion, Steps: []Step{}, Unread: []string{}, Notes: []string{}, Differences: []result.Difference{}}
}

// Add compares a plan's steps, and keeps what its rendering could not read. It keeps no secret.
func (r *Report) Add(p *plan.Plan, unread input.Problems, notes []string) {
	for _, step := range compareSteps(p) {
		switch {
		case !p.Compares, len(p.Scenario.Cell) > 0:
			step.Scenario = p.Scenario.Name.Value
		case !p.Stages[step.Step].Differs():
			step.Title = p.Scenario.File
		default:
			step.Title = p.Scenario.File + ": " + step.Title
		}
		for i, risk := range step.Risks {
			step.Risks[i].Details = each(secret.HideQuoted, risk.Details)
		}
		step.Fields = changedFields(p.Stages[step.Step])
		r.Steps = append(r.Steps, secret.HideIn(step))
	}
	for _, problem := range unread {
		r.Unread = append(r.Unread, secret.HideError(problem.Error()))
	}
	for _, note := range each(secret.HideError, notes) {
		if !slices.Contains(r.Notes, note) { // the cells of one chart share theirs
			r.Notes = append(r.Notes, note)
		}
	}
	for _, d := range p.Reading.Differences {
		d.Reason = secret.HideError(d.Reason)
		r.Differences = append(r.Differences, d)
	}
}

func each(hide func(string) string, texts []string) []string {
	hidden := make([]string, len(texts))
	for i, text := range texts {
		hidden[i] = hide(text)
	}
	return hidden
}

// compareSteps compares each step with the stack before it. It leaves out those that apply and delete nothing.
func compareSteps(p *plan.Plan) (steps []Step) {
	afterCommand, decoded, trees := false, map[*plan.Object]*definition{}, treeVersions{}
	for i, stage := range p.Stages {
		c := &change{
			index: i, stage: stage, before: stage.Before, after: stage.After,
			decoded: decoded, afterCommand: afterCommand, optIn: p.OptsIn(), allow: p.Allow,
		}
		c.oldTrees, c.newTrees = trees.advance(stage)
		afterCommand = afterCommand || stage.Run != nil
		if i > 0 && stage.Run == nil && stage.Wait == nil && stage.Restart == nil {
			c.collect(stage.Changes...)
			steps = append(steps, c.describe())
		}
	}
	return steps
}

// deletion is of an object that its component no longer has.
type deletion struct {
	*plan.Object
	along []*plan.Object
	// named is true if the step removes the whole component.
	named bool
	// spared is true if a run leaves it, though a tool that prunes everything would not.
	spared bool
}

func (c *change) collect(changes ...*plan.Change) {
	for _, planned := range changes {
		if planned == nil || planned.IsTransient() {
			continue
		}
		c.collect(planned.Removal)
		for _, o := range planned.Objects {
			release := cmp.Or(planned.New, planned.Old)
			switch {
			case o.New != nil:
				c.writes = append(c.writes, o)
			case planned.Action == plan.Edit: // what a step names is not lost
			case o.Verb == plan.Delete, release.Tool() == "" && release.Chart == nil:
				c.deletions = append(c.deletions, deletion{o.Old, o.Along, planned.Requested && !o.Remade, o.Verb == plan.Orphan})
			}
		}
	}
}

// rbacOf includes all of each chart's hooks, whenever they run.
func rbacOf(s *plan.State) (all []rbac.Object) {
	for _, name := range slices.Sorted(maps.Keys(s.Releases)) {
		all = append(all, source.RBAC(s.Releases[name].Hooks(), s.Releases[name].Namespace)...)
	}
	isForRBAC := func(o *plan.Object) bool {
		return o.Key.Group == rbacv1.GroupName || o.Key.Kind == rbacv1.ServiceAccountKind
	}
	for _, o := range s.Where(func(o *plan.Object) bool { return o.Origin != plan.FromHook && isForRBAC(o) }) {
		all = append(all, source.RBAC([]object.Object{o.Object}, o.Key.Namespace)...)
	}
	return all
}

func (c *change) describe() Step {
	var noRun *evidence.Access
	c.permissions = rbac.NewDiff(noRun.Policies(rbacOf(c.before), rbacOf(c.after)))
	c.risks = []Risk{}
	for _, check := range checks {
		check(c)
	}
	slices.SortStableFunc(c.risks, func(a, b Risk) int {
		return cmp.Compare(slices.Index(statuses, a.Status), slices.Index(statuses, b.Status))
	})
	return Step{
		Step: c.index, Title: c.stage.Title, Kubernetes: c.after.Kubernetes.String(), Risks: c.risks,
		Versions: c.versions(), Images: c.images(), Permissions: c.permissions, Objects: c.objects(),
		Differs: c.stage.Differs() || c.stage.Hops != nil,
	}
}

// Fails reports whether a risk would fail a run. With strict, warnings do too.
func (r *Report) Fails(strict bool) bool {
	return slices.ContainsFunc(statuses, func(status finding.Status) bool { return status.Fails(strict) && r.Count(status) > 0 })
}

// Count gives the number of risks that have a status.
func (r *Report) Count(status finding.Status) (n int) {
	for _, step := range r.Steps {
		for _, risk := range step.Risks {
			if risk.Status == status {
				n++
			}
		}
	}
	return n
}

func danglingBindings(c *change) {
	if len(c.permissions.Dangling) > 0 {
		c.report(Risk{
			Kind: finding.Denial, Cause: finding.DanglingBinding, Status: finding.Warning, Details: c.permissions.Dangling,
			What: "Some bindings now name a role or an account that these manifests lack",
		})
	}
}
