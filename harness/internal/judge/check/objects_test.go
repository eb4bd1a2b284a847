package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestCustomObjects(t *testing.T) {
	const fails = "fail: 1 unhealthy failing"
	condition := func(in *evidence.Inventory, kind, status string) {
		in.Objects[theItem].Conditions = []evidence.Condition{{Type: kind, Status: status}}
	}
	cases{
		"no longer Ready":            {fails, func(u upgrade) { condition(u.now, "Ready", "False") }},
		"it never was":               {"pass:", func(u upgrade) { condition(u.before, "Ready", "False"); condition(u.now, "Ready", "False") }},
		"Available in place of that": {"pass:", func(u upgrade) { condition(u.now, "Available", "True") }},
		"no condition at all":        {fails, func(u upgrade) { u.now.Objects[theItem].Conditions = nil }},
		"behind its spec":            {fails, func(u upgrade) { u.now.Objects[theItem].Generation = 2 }},
		"it was before":              {"pass:", func(u upgrade) { u.before.Objects[theItem].Generation, u.now.Objects[theItem].Generation = 2, 3 }},
		"a new one is ignored": {"pass: 1 unhealthy warning", func(u upgrade) {
			second := u.now.Objects[theItem]
			second.Name, second.ObservedGeneration, second.Conditions = "second", 0, nil
			u.now.Objects = append(u.now.Objects, second)
		}},
		"a self review explains it": {"fail: 1 denial failing, 1 unhealthy failing<denial", func(u upgrade) {
			deny(u.step.Settled, "items").Via, u.now.Objects[theItem].Generation = evidence.SelfReview, 2
		}},
	}.run(t)
}

func TestAGeneratedNameIsNotInAnID(t *testing.T) {
	id := func(name string) string {
		u := stockedRun()
		for _, in := range []*evidence.Inventory{u.before, u.now} {
			in.Objects[theItem].Name, in.Objects[theItem].Generated = name, true
		}
		u.now.Objects[theItem].Conditions = nil
		return Judge(u.Run).Findings[0].ID
	}
	assert.Equal(t, id("item-abcde"), id("item-vwxyz"))
}

func TestOnlyWhatNothingExplainsIsWaitedFor(t *testing.T) {
	u := stockedRun()
	seen := u.step.Settled
	u.step.Settled = nil
	assert.Empty(t, Recovering(u.Run, seen))
	u.now.Objects[theItem].Conditions = nil
	assert.Equal(t, []string{"Item shop/first"}, Recovering(u.Run, seen))
	deny(seen, "items")
	assert.Empty(t, Recovering(u.Run, seen))
}
