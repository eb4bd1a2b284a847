package check

import (
	"testing"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

func (u upgrade) skipCRD(name, inCluster string) {
	u.now.SkippedCRDs = []evidence.SkippedCRD{{Name: name, Component: "app", InChart: "new", InCluster: inCluster}}
}

func TestDroppedFields(t *testing.T) {
	const dropped = "fail: 1 lost failing"
	size := []string{"spec.size"}
	storedBy := func(creator string) func(upgrade) {
		return func(u upgrade) {
			item := &u.now.Objects[theItem]
			item.Declared, item.Unknown, item.Creator = nil, size, creator
		}
	}
	cases{
		"applied": {dropped, func(u upgrade) { u.now.Objects[theItem].Declared.Unknown = size }},
		"already at the start": {"pass: 0 lost preexisting", func(u upgrade) {
			u.before.Objects[theItem].Declared.Unknown, u.now.Objects[theItem].Declared.Unknown = size, size
		}},
		"stored by the user":     {dropped, storedBy("kubectl-create")},
		"stored by a controller": {"pass: 1 lost warning", storedBy("manager")},
		"removed from its own object too": {"pass:", func(u upgrade) {
			u.now.Objects[theItem].Unknown, u.step.Installed = size, []string{"mine"}
		}},
		"a stale CRD that does no harm": {"pass:", func(u upgrade) { u.skipCRD(itemCRD, "old") }},
		"a stale CRD need not be expected": {"pass: 1 api-error failing, 1 lost failing<api-error", func(u upgrade) {
			u.skipCRD(itemCRD, "old")
			u.now.Objects[theItem].Declared.Unknown, u.Expect = size, []finding.Matcher{{Kind: "lost"}}
		}},
		"and the step is refused for it": {"fail: 1 lost failing, 1 upgrade-failed failing<lost", func(u upgrade) {
			u.now.Objects[theItem].Declared.Unknown = size
			u.step.Failure = &evidence.Failure{Message: `unknown field "size"`}
		}},
	}.run(t)
}
