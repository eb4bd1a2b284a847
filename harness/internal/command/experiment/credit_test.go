package experiment

import (
	"context"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/run"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

const upgrade = `apiVersion: rehearse/v1
kind: Scenario
name: bug
stack: {kubernetes: "1.31", app: {manifests: [old.yaml]}}
steps: [{upgrade: {app: {manifests: [new.yaml]}}}]
`

// scripted gives a trial whose runs have these findings, in turn. A finding with no kind is an error of the run.
// The fix in fix.yaml lets shop/app list pods.
func scripted(t *testing.T, expect string, runs ...[]finding.Finding) *Trial {
	t.Chdir(t.TempDir())
	t.Setenv("REHEARSE_CACHE", t.TempDir())
	t.Setenv("REHEARSE_CONFIG", "")
	g := someGrants()
	g.deny("list", "pods", "", "")
	for file, text := range map[string]string{
		"bug.yaml": upgrade + expect, "fix.yaml": string(rbac.Manifest(g.objects())),
		"old.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: old}}",
		"new.yaml": "{apiVersion: v1, kind: ConfigMap, metadata: {name: new}}",
	} {
		require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	}
	s, err := suite.One(t.Context(), "bug.yaml", suite.LoadOptions{}, nil)
	require.NoError(t, err)
	trial := New(s, suite.RunOptions{})
	trial.runner = func(_ context.Context, s *suite.Scenario, _ run.Then) *outcome {
		require.NotEmpty(t, runs, "one run too many: %s", s.Plan.Scenario.Name.Value)
		o := &outcome{evidence: &evidence.Run{Steps: make([]evidence.Step, 2)}}
		var findings []finding.Finding
		for _, f := range runs[0] {
			if f.Kind == "" {
				o.result.Errors = append(o.result.Errors, f.Message)
			} else {
				findings = append(findings, f)
			}
		}
		runs = runs[1:]
		o.since = func(step int) []finding.Finding {
			return slices.DeleteFunc(slices.Clone(findings), func(f finding.Finding) bool { return f.Step < step })
		}
		return o
	}
	t.Cleanup(func() { assert.Empty(t, runs, "runs that were not made") })
	return trial
}

func denied(resource string) finding.Finding {
	return finding.Finding{
		ID: resource, Kind: finding.Denial, Status: finding.Failing, Step: 1, Cause: finding.Authorizer,
		Call: rbac.Call{Subject: rbac.ServiceAccount("shop", "app"), Verb: "list", Resource: resource},
	}
}

func TestVerifyCreditsAFixOnlyWithAFaultThatItEnded(t *testing.T) {
	crash := finding.Finding{ID: "crash", Kind: finding.Unhealthy, Status: finding.Failing, Step: 1}
	early := finding.Finding{ID: "early", Kind: finding.Unhealthy, Status: finding.Preexisting}
	lost, pods, nodes := finding.Finding{Message: "a node died"}, denied("pods"), denied("nodes")
	const expectPods = "expect: [{kind: denial, resource: pods}, {kind: denial, status: healed}]"
	for name, c := range map[string]struct {
		expect string
		runs   []findings
		want   finding.Verdict
		says   string
	}{
		"a denial that it grants":  {"", []findings{{crash, pods}, nil}, finding.Pass, "verified"},
		"a fault that comes again": {"", []findings{{crash}, nil, {crash}}, finding.Pass, "verified"},
		"a flake":                  {"", []findings{{crash}, nil, nil}, finding.Error, "did not come again"},
		"two different flakes":     {"", []findings{{crash}, nil, {nodes}}, finding.Error, "did not come again"},
		"some other denial":        {"", []findings{{nodes}, nil, nil}, finding.Error, "did not come again"},
		"a repeat that is lost":    {"", []findings{{crash}, nil, {lost}}, finding.Error, "a node died"},
		"still red":                {"", []findings{{crash}, {crash}}, finding.Fail, "still red"},
		"never red":                {"", []findings{nil}, finding.Fail, "never red"},
		"the expected fault":       {"expect: [{kind: unhealthy}]", []findings{{crash}, nil, {crash}}, finding.Pass, "verified"},
		"an expected flake":        {"expect: [{kind: unhealthy}]", []findings{{crash}, nil, nil}, finding.Error, "come again"},
		"expected, with another":   {expectPods, []findings{{pods, crash}, nil}, finding.Pass, "verified"},
		"not the expected fault":   {expectPods, []findings{{crash}}, finding.Fail, "bug.yaml:6"},
		"expected, and cut short":  {expectPods, []findings{{crash, lost}}, finding.Error, "a node died"},
		"gone before the fix": {
			"expect: [{kind: unhealthy, status: preexisting}]", []findings{{early}, nil}, finding.Fail, "before step 1",
		},
	} {
		t.Run(name, func(t *testing.T) {
			trial := scripted(t, c.expect, c.runs...)
			v, err := trial.Verify(t.Context(), plan.Candidate{Manifests: []string{"fix.yaml"}})
			require.NoError(t, err)
			assert.Equal(t, c.want, v.Verdict)
			assert.Contains(t, strings.Join(v.Lines, "\n"), c.says)
		})
	}
}

func TestTheRedRunIsRepeatedOnceForAllFixes(t *testing.T) {
	red := []finding.Finding{denied("nodes")}
	trial := scripted(t, "", red, nil, red, nil)
	for range 2 {
		v, err := trial.Verify(t.Context(), plan.Candidate{Manifests: []string{"fix.yaml"}})
		require.NoError(t, err)
		assert.Equal(t, finding.Pass, v.Verdict)
	}
}
