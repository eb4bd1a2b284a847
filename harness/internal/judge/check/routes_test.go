package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

var (
	shopIngress = evidence.Ref{Kind: "Ingress", Namespace: "shop", Name: "shop"}
	edge        = evidence.Ref{Kind: "Service", Namespace: "edge", Name: "edge"}
)

// routed measures one route. The statuses are those over HTTP and then over TLS, and 0 is a refusal.
func routed(in *evidence.Inventory, statuses ...int) *evidence.RouteRequest {
	request := evidence.RouteRequest{
		Number: 1, Route: shopIngress, Host: "shop.test", Rule: "/", Path: "/", Services: []evidence.Ref{cart},
	}
	for i, status := range statuses {
		at := []evidence.Entrance{{Through: edge, Port: 80, Scheme: "http"}, {Through: edge, Port: 443, Scheme: "https"}}[i]
		request.Replies = append(request.Replies, evidence.RouteReply{Entrance: at, Reply: replyWith(status)})
	}
	in.Work = &evidence.Work{Routes: []evidence.RouteRequest{request}}
	return &in.Work.Routes[0]
}

func replyWith(status int) evidence.Reply {
	if status == 0 {
		return evidence.Reply{Error: "refused"}
	}
	return evidence.Reply{Status: status}
}

func TestRoutes(t *testing.T) {
	const fails, warns = "fail: 1 unavailable failing", "pass: 1 unavailable warning"
	from := func(before []int, now ...int) func(upgrade) {
		return func(u upgrade) { routed(u.before, before...); routed(u.now, now...) }
	}
	withdrawn := func(u upgrade) {
		routed(u.before, 200)
		routed(u.now, 404).Withdrawn = true
		u.before.Objects = append(u.before.Objects, evidence.Object{
			Ref: shopIngress, Group: "networking.k8s.io", Declared: &evidence.Declaration{Component: "app"},
		})
	}
	drained := func(u upgrade, status int) {
		from([]int{200}, 200)(u)
		u.step.Drained = stocked()
		u.step.Drained.State.Pods[0].UID = "evicted and replaced"
		u.step.Drained.Inventory.Calls.Reads[0].Caller.UID = "evicted and replaced"
		routed(u.step.Drained.Inventory, status)
	}
	redirected := func(was, now int) func(upgrade) {
		return func(u upgrade) {
			routed(u.before, 302).Replies[0].End = replyWith(was)
			routed(u.now, 302).Replies[0].End = replyWith(now)
		}
	}
	certified := func(was, now evidence.Certificate) func(upgrade) {
		return func(u upgrade) {
			routed(u.before, 200, 200).Replies[1].Certificate = was
			routed(u.now, 200, 200).Replies[1].Certificate = now
		}
	}
	opened := func(byBackend int) func(upgrade) {
		return func(u upgrade) {
			from([]int{401}, 200)(u)
			u.before.Work.Backends = []evidence.BackendRequest{{Service: cart, Path: "/", Reply: replyWith(byBackend)}}
		}
	}
	cases{
		"a redirect ends in a 404":       {fails, redirected(200, 404)},
		"a redirect never ends":          {fails, redirected(200, 0)},
		"a redirect ended badly before":  {"pass:", redirected(500, 500)},
		"a bad request":                  {fails, from([]int{200}, 400)},
		"another host's certificate":     {fails, certified(evidence.ForHost, evidence.ForOtherHost)},
		"it never had its certificate":   {"pass:", certified(evidence.ForOtherHost, evidence.ForOtherHost)},
		"the controller's login is gone": {fails, opened(200)},
		"the program's login is gone":    {warns, opened(401)},
	}.run(t)
	cases{
		"still served":           {"pass:", from([]int{200}, 302)},
		"not found":              {fails, from([]int{200}, 404)},
		"a gateway error":        {fails, from([]int{302}, 503)},
		"refused":                {fails, from([]int{200}, 0)},
		"the controller is gone": {fails, from([]int{200})},
		"behind a login":         {fails, from([]int{401}, 404)},
		"it never was served":    {"pass:", from([]int{404}, 503)},
		"moved to TLS":           {"pass:", from([]int{200, 404}, 404, 200)},
		"only over TLS now":      {warns, from([]int{200, 200}, 404, 200)},
		"a redirect to a 404":    {fails, from([]int{308, 200}, 308, 404)},
		"it now wants a login":   {warns, from([]int{200}, 401)},
		"the user removed it":    {warns, withdrawn},
		"the chart removed it":   {fails, func(u upgrade) { withdrawn(u); u.step.SameValues = []string{"app"} }},
		"the chart removed all of that part": {warns, func(u upgrade) {
			withdrawn(u)
			u.step.SameValues = []string{"app"}
			u.now.Work.Routes[0].Services = []evidence.Ref{{Kind: "Service", Namespace: "shop", Name: "retired"}}
		}},
		"a delete step named it": {"pass:", func(u upgrade) {
			withdrawn(u)
			u.step.Named = []evidence.Key{shopIngress.In("")}
		}},
		"older evidence before it": {"pass:", func(u upgrade) { routed(u.now, 404) }},
		"its backend is the cause": {"fail: 1 unhealthy failing, 1 unavailable failing<unhealthy", func(u upgrade) {
			from([]int{200}, 503)(u)
			unready(u.step.Settled)
		}},
		"a drain alone broke it": {"pass:", func(u upgrade) { drained(u, 404) }},
		"the drain first loaded the step's change": {fails, func(u upgrade) {
			drained(u, 404)
			u.step.Workloads = map[string][]evidence.Ref{"app": {app}}
		}},
	}.run(t)
}

func TestBackends(t *testing.T) {
	const fails = "fail: 1 unavailable failing"
	stranger := evidence.Caller{Name: "ui-1", Workload: evidence.Ref{Kind: "Deployment", Namespace: "shop", Name: "ui"}}
	ask := func(in *evidence.Inventory, pod evidence.Caller, path evidence.UnscrubbedText, reply evidence.Reply) {
		if in.Work == nil {
			in.Work = &evidence.Work{}
		}
		in.Work.Backends = append(in.Work.Backends, evidence.BackendRequest{
			Service: cart, Port: 443, Pod: pod, Path: path, Root: path == "/", Reply: reply,
		})
	}
	from := func(path evidence.UnscrubbedText, before int, now ...int) func(upgrade) {
		return func(u upgrade) {
			ask(u.before, appPod, path, replyWith(before))
			for _, status := range now {
				ask(u.now, appPod, path, replyWith(status))
			}
		}
	}
	connections := func(second evidence.Caller) func(upgrade) {
		return func(u upgrade) {
			u.before.Work = &evidence.Work{}
			ask(u.now, appPod, "", evidence.Reply{})
			ask(u.now, second, "", replyWith(0))
		}
	}
	cases{
		"all answer":             {"pass:", from("/ready", 200, 200, 200)},
		"one of two refuses":     {fails, from("/ready", 200, 200, 0)},
		"it did before":          {"pass:", from("/ready", 500, 500)},
		"the front page fails":   {fails, from("/", 200, 500)},
		"the front page is gone": {"pass: 1 unavailable warning", from("/", 200, 404)},
		"a standby answers 503":  {"pass:", from("/", 200, 200, 503)},
		"a port with no probe has TLS now": {"pass:", func(u upgrade) {
			from("/", 200, 0)(u)
			u.now.Work.Backends[0].Unprobed = true
		}},
		"a standby does not listen":  {"pass:", connections(appPod)},
		"a stranger does not listen": {fails, connections(stranger)},
	}.run(t)
}

func TestAPassSaysWhatItRestsOn(t *testing.T) {
	u := stockedRun()
	u.step.Settled.State.Workloads[0].Revision = "new"
	old := Judge(u.Run).Checked
	assert.Empty(t, old.Workloads)
	assert.Contains(t, old.Checks[len(old.Checks)-1].Unseen[0], "not checked")

	routed(u.before, 200)
	routed(u.now, 200, 200)
	assert.Equal(t, []result.Workload{{Step: 1, Workload: app.String(), Routes: 1}}, Judge(u.Run).Checked.Workloads)
}
