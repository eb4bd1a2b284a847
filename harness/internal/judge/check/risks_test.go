package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

func TestARiskThatOnlyReadingShowsIsAFinding(t *testing.T) {
	with := func(fails bool) func(upgrade) {
		return func(u upgrade) {
			u.Risks = []evidence.Risk{{
				Step: 1, Kind: finding.Dangling, Cause: finding.TargetRemoved, Fails: fails, OnlyByReading: true,
				Object: evidence.Ref{Kind: "Kustomization", Name: "shop"}.In("kustomize.toolkit.fluxcd.io"),
			}}
		}
	}
	cases{
		"it depends on what is gone": {"fail: 1 dangling failing", with(true)},
		"it names something new":     {"pass: 1 dangling warning", with(false)},
	}.run(t)
}

func TestOtherRisksAreListedUnlessAFindingTellsOfThem(t *testing.T) {
	u := stockedRun()
	u.Risks = []evidence.Risk{{Step: 1, Kind: finding.Undrainable, Object: app.In("apps"), Message: "it may block"}}
	assert.Equal(t, []string{"it may block"}, Judge(u.Run).Steps[1].Changes.Risks)
	unready(u.step.Settled)
	assert.Empty(t, Judge(u.Run).Steps[1].Changes.Risks)
}
