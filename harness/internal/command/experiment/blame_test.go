package experiment

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

func TestBisectBlamesAnUpgradeOnlyIfTheFaultNeedsIt(t *testing.T) {
	red, lost := []finding.Finding{denied("pods")}, []finding.Finding{{Message: "a node died"}}
	for says, c := range map[string]struct {
		withoutUpgrade []finding.Finding
		want           finding.Verdict
	}{
		"culprit: app":           {nil, finding.Pass},
		"no upgrade is to blame": {red, finding.Fail},
		"a node died":            {lost, finding.Error},
	} {
		t.Run(says, func(t *testing.T) {
			blame := scripted(t, "", red, c.withoutUpgrade).Bisect(t.Context())
			assert.Equal(t, c.want, blame.Verdict)
			assert.Contains(t, blame.Lines[0], says)
		})
	}
}

func TestFirstBadHalvesTheList(t *testing.T) {
	red, other := []finding.Finding{denied("pods")}, []finding.Finding{denied("nodes")}
	for says, runs := range map[string][][]finding.Finding{
		"first bad: to=3; the last good is 2": {red, other, red},
		"first bad: to=1, the first in the":   {red, red, red},
		"the last, 4, is green":               {nil},
		"could not tell of 2":                 {red, {{Message: "a node died"}}},
	} {
		t.Run(says, func(t *testing.T) {
			blame, err := scripted(t, "vars: {to: 4}", runs...).FirstBad(t.Context(), "to", strings.Fields("1 2 3 4"))
			require.NoError(t, err)
			assert.Contains(t, blame.Lines[0], says)
		})
	}
}
