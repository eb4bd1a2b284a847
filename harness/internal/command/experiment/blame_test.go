package experiment

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

type findings = []finding.Finding

func ill(cause finding.Cause) findings {
	return findings{{ID: "app", Kind: finding.Unhealthy, Status: finding.Failing, Step: 1, Cause: cause}}
}

func TestBisectBlamesAnUpgradeOnlyIfTheFaultNeedsItAndComesAgain(t *testing.T) {
	red, other, lost := findings{denied("pods")}, findings{denied("nodes")}, findings{{Message: "a node died"}}
	const expectPods = "expect: [{kind: denial, resource: pods}]"
	for name, c := range map[string]struct {
		expect string
		// runs are the one as written, the one with no upgrade, and the repeat.
		runs []findings
		want finding.Verdict
		says string
	}{
		"a regression":       {"", []findings{red, nil, red}, finding.Pass, "culprit: app"},
		"an old fault":       {"", []findings{red, red}, finding.Fail, "no upgrade is to blame"},
		"a lost run":         {"", []findings{red, lost}, finding.Error, "a node died"},
		"a lost repeat":      {"", []findings{red, nil, lost}, finding.Error, "a node died"},
		"a flake":            {"", []findings{red, nil, nil}, finding.Error, "did not come again"},
		"two flakes":         {"", []findings{red, nil, other}, finding.Error, "did not come again"},
		"an expected flake":  {expectPods, []findings{red, nil, nil}, finding.Error, "did not come again"},
		"not the regression": {expectPods, []findings{other}, finding.Fail, "no fault that it expects"},
		"two ways to be unhealthy": {
			"", []findings{ill(finding.Crashing), nil, ill(finding.Unschedulable)}, finding.Error, "did not come again",
		},
		"a crash that is seen as a restart": {
			"", []findings{ill(finding.Crashing), nil, ill(finding.Restarted)}, finding.Pass, "culprit: app",
		},
	} {
		t.Run(name, func(t *testing.T) {
			blame := scripted(t, c.expect, c.runs...).Bisect(t.Context())
			assert.Equal(t, c.want, blame.Verdict)
			assert.Contains(t, blame.Lines[0], c.says)
			assert.Equal(t, c.want == finding.Pass, blame.Culprits != nil)
		})
	}
}

func TestAFlakeBesideTheRegressionIsNotBlamedOnTheUpgrade(t *testing.T) {
	red, flake := denied("pods"), denied("nodes")
	red.Message, flake.Message = "real", "flaky"
	blame := scripted(t, "", findings{red, flake}, nil, findings{red}).Bisect(t.Context())
	assert.Contains(t, blame.Lines, "the failure: real")
	assert.NotContains(t, blame.Lines, "the failure: flaky")
}

func TestFirstBadHalvesTheListAndRepeatsItsAnswer(t *testing.T) {
	red, other := findings{denied("pods")}, findings{denied("nodes")}
	for says, runs := range map[string][]findings{
		"first bad: to=3; the last good is 2":               {red, nil, red, red},
		"first bad: to=3; 2 has another fault":              {red, other, red, red},
		"first bad: to=1, the first in the":                 {red, red, red, red},
		"the last, 4, is green":                             {nil},
		"could not tell of 2":                               {red, {{Message: "a node died"}}},
		"could not tell of 4: the fault did not come again": {red, nil, nil, nil},
		"could not tell of 3: the fault did not come again": {red, nil, red, other},
	} {
		t.Run(says, func(t *testing.T) {
			blame, err := scripted(t, "vars: {to: 4}", runs...).FirstBad(t.Context(), "to", strings.Fields("1 2 3 4"))
			require.NoError(t, err)
			assert.Contains(t, blame.Lines[0], says)
			assert.Equal(t, strings.HasPrefix(says, "first bad"), blame.FirstBad != "")
		})
	}
}

func TestNoSearchFollowsAFaultThatIsNotTheExpectedOne(t *testing.T) {
	const expectPods = "vars: {to: 2}\nexpect: [{kind: denial, resource: pods}]"
	blame, err := scripted(t, expectPods, findings{denied("nodes")}).FirstBad(t.Context(), "to", []string{"1", "2"})
	require.NoError(t, err)
	found, err := scripted(t, expectPods, findings{denied("nodes")}).Fix(t.Context(), FixOptions{})
	require.NoError(t, err)
	for _, c := range []Conclusion{blame.Conclusion, found.Conclusion} {
		assert.Equal(t, finding.Fail, c.Verdict)
		assert.Contains(t, c.Lines[0], "no fault that it expects")
	}
}
