// Package diff says what a plan's steps change and risk, from their rendered objects alone. It reads no file and
// needs no cluster.
package diff

import (
	"cmp"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// Report is also the command's JSON.
type Report struct {
	APIVersion string `json:"apiVersion"`
	Steps      []Step `json:"steps"`
	// Unread names the changes that could not be read. The steps say nothing of them.
	Unread []string `json:"unread"`
	// Notes say what else was not read or compared.
	Notes []string `json:"notes"`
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
}

// checks each add their risks to a change.
var checks = []func(*change){
	deletedData, refusedAdoptions, immutableFields, unservedAPIs, changedCRDs, staleCRDs, customObjects, blockingBudgets,
	danglingBindings,
}

// change is one step, with the stack before and after it.
type change struct {
	index         int
	stage         plan.Stage
	before, after *stack
	events
	permissions rbac.Diff
	// afterCommand: an earlier run step may have done anything to the cluster.
	afterCommand bool
	// optIn: the API server may have been told to serve alpha and beta APIs.
	optIn bool
	allow []finding.Matcher
	risks []Risk
}

// New makes an empty report.
func New() *Report {
	return &Report{APIVersion: scenario.APIVersion, Steps: []Step{}, Unread: []string{}, Notes: []string{}}
}

// Add compares a plan's steps, and keeps what its rendering could not read.
func (r *Report) Add(p *plan.Plan, unread input.Problems, notes []string) {
	secrets := newScrubber(p)
	for _, step := range compareSteps(p) {
		switch {
		case !p.Scenario.Compares:
			step.Scenario = p.Scenario.Name.Value
		case p.Scenario.Reading != nil && p.Scenario.Reading.NoChange:
			step.Title = p.Scenario.File
		default:
			step.Title = p.Scenario.File + ": " + step.Title
		}
		secrets.step(&step)
		r.Steps = append(r.Steps, step)
	}
	for _, problem := range unread {
		r.Unread = append(r.Unread, secrets.credentials.Text(problem.Error()))
	}
	r.Notes = append(r.Notes, scrubbed(secrets.all, notes)...)
}

// compareSteps compares each step with the stack before it. It leaves out those that apply and delete nothing.
func compareSteps(p *plan.Plan) (steps []Step) {
	current, afterCommand := newStack(p.Cluster.Image.Version), false
	for i, stage := range p.Stages {
		c := &change{
			index: i, stage: stage, before: current, after: current.clone(),
			afterCommand: afterCommand, optIn: p.OptsIn(), allow: p.Allow,
		}
		c.events = c.after.take(stage)
		current, afterCommand = c.after, afterCommand || stage.Run != nil
		if i > 0 && stage.Run == nil && stage.Wait == nil && stage.Restart == nil {
			steps = append(steps, c.describe())
		}
	}
	return steps
}

func (c *change) describe() Step {
	var noRun *evidence.Access
	c.permissions = rbac.NewDiff(noRun.Policies(c.before.rbac(), c.after.rbac()))
	c.risks = []Risk{}
	for _, check := range checks {
		check(c)
	}
	slices.SortStableFunc(c.risks, func(a, b Risk) int {
		return cmp.Compare(slices.Index(statuses, a.Status), slices.Index(statuses, b.Status))
	})
	return Step{
		Step: c.index, Title: c.stage.Title, Kubernetes: c.after.kubernetes.String(), Risks: c.risks,
		Versions: c.versions(), Images: c.images(), Permissions: c.permissions, Objects: c.objects(),
	}
}

// Fails reports whether a risk would fail a run. With strict, warnings do too.
func (r *Report) Fails(strict bool) bool {
	return slices.ContainsFunc(statuses, func(status finding.Status) bool { return status.Fails(strict) && r.count(status) > 0 })
}

func (r *Report) count(status finding.Status) (n int) {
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
			what: "Some bindings now name a role or an account that these manifests lack",
		})
	}
}
