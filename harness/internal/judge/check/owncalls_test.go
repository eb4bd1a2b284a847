package check

import (
	"testing"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestOurOwnCalls(t *testing.T) {
	const fails = "fail: 1 api-error failing"
	update := func(in *evidence.Inventory, code int32) { in.Objects[theItem].Declared.Update.Code = code }
	cases{
		"a list fails":            {fails, func(u upgrade) { u.now.Lists[0].Answer.Code = 500 }},
		"a list hangs":            {fails, func(u upgrade) { u.now.Lists[0].Answer.Code = 0 }},
		"we may not list":         {"pass:", func(u upgrade) { u.now.Lists[0].Answer.Code = 403 }},
		"an update is refused":    {fails, func(u upgrade) { update(u.now, 400) }},
		"it was before, too":      {"pass:", func(u upgrade) { update(u.before, 400); update(u.now, 400) }},
		"a conflict":              {"pass:", func(u upgrade) { update(u.now, 409) }},
		"its version is unserved": {"fail: 1 removed-api failing", func(u upgrade) { u.now.CRDs[0].Served = []string{"v2"} }},
	}.run(t)
}
