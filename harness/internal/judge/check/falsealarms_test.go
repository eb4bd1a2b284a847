package check

import (
	"testing"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func TestARestartWhileADependencyIsDown(t *testing.T) {
	db := evidence.Ref{Kind: "StatefulSet", Namespace: "shop", Name: "db"}
	crashAt := func(u upgrade, second int) *evidence.PodDisruption {
		state, at := &u.step.Settled.State, noon.Add(time.Duration(second)*time.Second)
		state.Workloads = append(state.Workloads, evidence.Workload{Ref: db, Observed: true, Desired: 1, Total: 1, Updated: 1, Ready: 1})
		state.Pods = append(state.Pods, evidence.Pod{Caller: evidence.Caller{UID: "new-db", Workload: db}, Phase: "Running", Ready: true})
		u.now.Services = append(u.now.Services, evidence.Service{Backends: []evidence.Ref{db}})
		u.Readiness = []evidence.Readiness{
			{Of: db, At: noon.Add(-time.Hour), Ready: 1, Live: 1}, {Of: db, At: noon},
			{Of: db, At: noon.Add(10 * time.Second), Ready: 1, Live: 1},
		}
		u.step.Settled.Disruptions = []evidence.PodDisruption{{Pod: appPod, Restart: true, Started: at.Add(-time.Second), At: at}}
		return &u.step.Settled.Disruptions[0]
	}
	cases{
		"while it is down":   {"pass: 1 unhealthy warning", func(u upgrade) { crashAt(u, 5) }},
		"before it went":     {"fail: 1 unhealthy failing", func(u upgrade) { crashAt(u, -5) }},
		"after it came back": {"fail: 1 unhealthy failing", func(u upgrade) { crashAt(u, 20) }},
		"for want of memory": {"fail: 1 unhealthy failing", func(u upgrade) { crashAt(u, 5).Detail = "container main exited with 137 (OOMKilled)" }},
		"it has no Service":  {"fail: 1 unhealthy failing", func(u upgrade) { crashAt(u, 5); u.now.Services = u.now.Services[:1] }},
		"the step left it alone": {"fail: 1 unhealthy failing", func(u upgrade) {
			crashAt(u, 5)
			u.Steps[0].Settled.State.Pods = u.step.Settled.State.Pods
		}},
		"a probe's kill is no clean exit": {"fail: 1 unhealthy failing", func(u upgrade) {
			d := crashAt(u, 20)
			d.ExitCode, d.KilledBy = new(int32), "liveness"
		}},
	}.run(t)
}

func TestDenialsThatAreNoFault(t *testing.T) {
	ofPath := func(u upgrade, verb, path string) {
		d := deny(u.step.Settled, "")
		d.Call = rbac.Call{Subject: d.Subject, Verb: verb, NonResourceURL: path}
	}
	raced := func(u upgrade, count int) {
		d := deny(u.step.Settled, "configmaps")
		d.Verb, d.OfDeleted, d.Count = "create", true, count
	}
	cases{
		"a HEAD of a health path":        {"pass:", func(u upgrade) { ofPath(u, "head", "/livez/ping") }},
		"a GET of one":                   {"fail: 1 denial failing", func(u upgrade) { ofPath(u, "get", "/livez/ping") }},
		"a HEAD of another path":         {"fail: 1 denial failing", func(u upgrade) { ofPath(u, "head", "/metrics") }},
		"an apply races a deletion":      {"pass:", func(u upgrade) { raced(u, 1) }},
		"and goes on":                    {"fail: 1 denial failing", func(u upgrade) { raced(u, Repeated) }},
		"just before the pod's deletion": {"pass:", func(u upgrade) { deny(u.step.Settled, "a").Caller.Terminating = noon.Add(100 * time.Millisecond) }},
	}.run(t)
}

func TestAStarvedMachine(t *testing.T) {
	starve := func(u upgrade, seconds int) {
		u.step.Settled.State.Pods[0].Started = noon.Add(-time.Minute)
		u.step.Settled.CPUWaits = map[string]evidence.CPUWait{appPod.UID: {Ran: time.Second, Waited: time.Duration(seconds) * time.Second}}
	}
	killed := func(u upgrade, answer evidence.UnscrubbedText) {
		restart(u.step.Settled)
		u.step.Settled.Disruptions[0].Detail = "the kubelet killed it because its liveness probe failed: " + answer
	}
	cases{
		"a probe times out":           {"error: | the machine was starved", func(u upgrade) { starve(u, 20); killed(u, "timeout") }},
		"a probe gets a 404":          {"fail: 1 unhealthy failing", func(u upgrade) { starve(u, 20); killed(u, "HTTP probe failed with statuscode: 404") }},
		"its own limit holds it back": {"fail: 1 unhealthy failing", func(u upgrade) { starve(u, 20); unready(u.step.Settled).CPULimited = true }},
		"and its Service has no endpoint": {"error: | the machine was starved", func(u upgrade) {
			starve(u, 20)
			unready(u.step.Settled)
			u.now.Services[0].Ready, u.now.Services[0].Ports[0].Ready = 0, 0
		}},
		"a pod that is late": {"error: | the machine was starved", func(u upgrade) { starve(u, 20); unready(u.step.Settled) }},
		"a short wait":       {"fail: 1 unhealthy failing", func(u upgrade) { starve(u, 2); unready(u.step.Settled) }},
		"nothing is late":    {"pass:", func(u upgrade) { starve(u, 20) }},
		"a denial":           {"fail: 1 denial failing", func(u upgrade) { starve(u, 20); deny(u.step.Settled, "a") }},
		"a program's own error": {"fail: 1 unhealthy failing", func(u upgrade) {
			starve(u, 20)
			pod := unready(u.step.Settled)
			pod.Reason, pod.Message = "CrashLoopBackOff", "container main exited with 2 (Error); its last line: unknown flag"
		}},
	}.run(t)
}

func TestAStartThatTheRuntimeCalledOff(t *testing.T) {
	startError := func(why evidence.UnscrubbedText) func(upgrade) {
		return func(u upgrade) {
			restart(u.step.Settled)
			u.step.Settled.Disruptions[0].Detail = "container main exited with 128 (StartError) runc create failed: " + why
		}
	}
	cases{
		"on a busy machine":  {"pass:", startError("error setting cgroup config: unable to freeze")},
		"for a missing file": {"fail: 1 unhealthy failing", startError("no such file or directory")},
	}.run(t)
}
