package check

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// answered logs one second of requests for each status. 0 stands for requests that could not be sent.
func answered(in *evidence.Inventory, statuses ...int) {
	log := evidence.RequestLog{}
	for i, status := range statuses {
		from := noon.Add(time.Duration(i) * time.Second)
		log.Samples = append(log.Samples, evidence.RequestSample{
			Window: evidence.Window{From: from, To: from.Add(800 * time.Millisecond)}, Count: 5, Sent: status != 0, Status: status,
		})
	}
	in.Requests = []evidence.RequestLog{log}
}

func requested(statuses ...int) func(upgrade) {
	return func(u upgrade) {
		request := &evidence.Request{Protocol: "http", Port: 80, Host: "shop.test", Path: "/", Status: 200}
		u.Availability = []evidence.Availability{{Of: cart, Request: request, Limit: new(time.Second)}}
		answered(u.before, 404, 200)
		answered(u.now, statuses...)
	}
}

func TestRequests(t *testing.T) {
	const fails = "fail: 1 unavailable failing"
	inDrain := func(limit *time.Duration) func(upgrade) {
		return func(u upgrade) {
			requested(200)(u)
			u.step.Drained, u.Availability[0].DrainLimit = stocked(), limit
			answered(u.step.Drained.Inventory, 502, 502, 200)
		}
	}
	cases{
		"within the limit":         {"pass:", requested(200, 502, 200)},
		"past it":                  {fails, requested(502, 200, 502, 200)},
		"at the end, within it":    {fails, requested(200, 404)},
		"in a drain with no limit": {"pass:", inDrain(nil)},
		"past the drain's limit":   {fails, inDrain(new(time.Second))},
		"they were not sent":       {"error: | could not be sent", requested(200, 0)},
		"they fail from the start": {"error: | does not succeed on the starting stack: 404 Not Found", func(u upgrade) {
			requested(200)(u)
			answered(u.before, 404)
		}},
		"a body is missing": {fails, func(u upgrade) { requested(200)(u); u.now.Requests[0].Samples[0].LacksBody = true }},
	}.run(t)
}

func TestRequestsThatFailNameTheirPolicy(t *testing.T) {
	for _, atStart := range []bool{false, true} {
		u := stockedRun()
		requested(502)(u)
		if atStart {
			answered(u.before, 502)
		}
		u.before.Requests[0].Policy, u.now.Requests[0].Policy = "shop/deny", "shop/deny"
		judged := Judge(u.Run)
		assert.Contains(t, fmt.Sprint(judged.Errors, judged.Findings), "because of NetworkPolicy shop/deny")
	}
}

func TestAResultSaysWhatItCovers(t *testing.T) {
	u := stockedRun()
	requested(200, 404)(u)
	u.step.From, u.now.Unread = noon.Add(-30*time.Second), []string{"Part.shop.test"}
	u.Readiness = []evidence.Readiness{{At: noon.Add(-12 * time.Second), Of: app}, {At: noon.Add(time.Second), Of: app}}
	judged := Judge(u.Run)
	checked := judged.Checked
	assert.Equal(t, result.Watched{Step: 1, Seconds: 30, SecondsAfterReady: 12}, checked.Watched[1])
	assert.Equal(t, []result.Requests{{
		Request: "http://shop.test/ through Service shop/cart:80", Sent: 10, Failed: 5,
		Failures: map[string]int{"404 Not Found": 5}, FailsAtEnd: true,
	}}, checked.Requests)
	assert.Contains(t, checked.Checks, result.Coverage{
		Check: "data", Counts: map[string]int{"objects": 4, "values of Secrets": 1},
		Unseen: []string{"the objects of kind Part.shop.test, which could not be listed"},
	})
	assert.Equal(t, 1.0, judged.Steps[1].Unavailable[0].Seconds)
}
