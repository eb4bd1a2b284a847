package check

import (
	"testing"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestAbandoned(t *testing.T) {
	const fails = "fail: 1 abandoned failing"
	cases{
		"nobody reads them":         {fails, func(u upgrade) { u.now.Calls.Reads = nil }},
		"in another namespace":      {fails, func(u upgrade) { u.now.Calls.Reads[0].Namespace = "other" }},
		"one list, to migrate them": {fails, func(u upgrade) { u.now.Calls.Reads[0].Watches = 0 }},
		"it polls in place of that": {"pass:", func(u upgrade) { u.now.Calls.Reads[0].Watches, u.now.Calls.Reads[0].Lists = 0, 2 }},
		"nobody did before":         {"pass:", func(u upgrade) { u.before.Calls.Reads, u.now.Calls.Reads = nil, nil }},
		"a controller made them":    {"pass: 1 abandoned warning", func(u upgrade) { u.now.Calls.Reads, u.now.Objects[theItem].Declared = nil, nil }},
		"the step removes the controller": {"pass: 1 abandoned warning", func(u upgrade) {
			u.now.Calls.Reads, u.step.Named = nil, []evidence.Key{{Ref: app}}
		}},
		"it is denied": {"fail: 1 denial failing, 1 abandoned failing<denial", func(u upgrade) {
			u.now.Calls.Reads = nil
			deny(u.step.Settled, "items")
		}},
	}.run(t)
}
