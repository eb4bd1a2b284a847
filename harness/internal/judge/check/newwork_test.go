package check

import (
	"testing"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestFreshWork(t *testing.T) {
	const fails, warns = "fail: 1 unhealthy failing", "pass: 1 unhealthy warning"
	copies := func(u upgrade, before, now bool) *evidence.Copy {
		for i, ready := range []bool{before, now} {
			c := evidence.Copy{Of: itemOf.In("shop.test"), Resource: "items", Created: ok, Ready: ready}
			u.Steps[i].Exercises = &evidence.Exercises{Copies: []evidence.Copy{c}}
		}
		return &u.step.Exercises.Copies[0]
	}
	addUnready := func(u upgrade, message evidence.UnscrubbedText) *evidence.Object {
		second := u.now.Objects[theItem]
		second.Name, second.Conditions = "second", []evidence.Condition{{Type: "Ready", Status: "False", Message: message}}
		u.now.Objects = append(u.now.Objects, second)
		return &u.now.Objects[len(u.now.Objects)-1]
	}
	cases{
		"both turn Ready":     {"pass:", func(u upgrade) { copies(u, true, true) }},
		"the second does not": {fails, func(u upgrade) { copies(u, true, false) }},
		"neither does":        {"pass:", func(u upgrade) { copies(u, false, false) }},
		"the second is refused": {fails, func(u upgrade) {
			copies(u, true, false).Created = evidence.Answer{Code: 400}
		}},
		"it is called a copy": {warns, func(u upgrade) {
			copies(u, true, false).Status = "the host is already taken"
		}},
		"a new object":          {fails, func(u upgrade) { addUnready(u, "pending") }},
		"it needs the Internet": {warns, func(u upgrade) { addUnready(u, "lookup acme.test: no such host") }},
		"a controller made it":  {"pass:", func(u upgrade) { addUnready(u, "pending").Declared = nil }},
		"none of its kind works": {warns, func(u upgrade) {
			u.before.Objects[theItem].Conditions = nil
			addUnready(u, "pending")
		}},
		"a denial explains it": {"fail: 1 denial failing, 1 unhealthy failing<denial", func(u upgrade) {
			copies(u, true, false)
			deny(u.step.Settled, "secrets")
		}},
	}.run(t)
}

func TestHelmTests(t *testing.T) {
	const fails, warns = "fail: 1 unhealthy failing", "pass: 1 unhealthy warning"
	test := func(name string, passed bool) evidence.TestRun {
		pod := evidence.Ref{Kind: "Pod", Namespace: "shop", Name: name}
		return evidence.TestRun{Component: "app", Test: pod, Passed: passed}
	}
	from := func(before evidence.TestRun, now ...evidence.TestRun) func(upgrade) {
		return func(u upgrade) {
			u.Steps[0].Exercises = &evidence.Exercises{Tests: []evidence.TestRun{before}}
			u.step.Exercises = &evidence.Exercises{Tests: now}
		}
	}
	noImage := test("a", false)
	noImage.NoImage = true
	cases{
		"still passes":     {"pass:", from(test("a", true), test("a", true))},
		"now fails":        {fails, from(test("a", true), test("a", false))},
		"under a new name": {fails, from(test("a-x1", true), test("a-y2", false))},
		"a new test":       {warns, from(test("a", true), test("a", true), test("b", false))},
		"it has no image":  {"pass:", from(test("a", true), noImage)},
	}.run(t)
}
