package check

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// logError has app log a line so many seconds before an observation.
func logError(o *evidence.Observation, text string, secondsAgo ...int) {
	line := evidence.ErrorLine{Pod: appPod, Container: "main", Pattern: text, Line: evidence.UnscrubbedText(text), Count: len(secondsAgo)}
	for _, ago := range secondsAgo {
		line.Previous, line.Last = line.Last, noon.Add(-time.Duration(ago)*time.Second)
	}
	line.First = noon.Add(-time.Duration(secondsAgo[0]) * time.Second)
	o.Logs = &evidence.Logs{At: noon, Containers: 1, Errors: []evidence.ErrorLine{line}}
}

func TestLogErrors(t *testing.T) {
	const line = "ERROR cannot sync"
	repeats := func(u upgrade) { logError(u.step.Settled, line, 5, 3, 1) }
	cases{
		"a new line repeats":            {"pass: 1 log-errors warning", repeats},
		"it has stopped":                {"pass:", func(u upgrade) { logError(u.step.Settled, line, 15, 13, 11) }},
		"it backs off":                  {"pass: 1 log-errors warning", func(u upgrade) { logError(u.step.Settled, line, 150, 140, 120, 80) }},
		"only twice":                    {"pass:", func(u upgrade) { logError(u.step.Settled, line, 3, 1) }},
		"the starting stack repeats it": {"pass:", func(u upgrade) { repeats(u); logError(u.Steps[0].Settled, line, 40, 30, 10) }},
		"there it had stopped":          {"pass: 1 log-errors warning", func(u upgrade) { repeats(u); logError(u.Steps[0].Settled, line, 22, 20) }},
		"a conflict":                    {"pass:", func(u upgrade) { logError(u.step.Settled, "ERROR the object has been modified", 5, 3, 1) }},
		"the pod then restarts": {"fail: 1 unhealthy failing<log-errors, 1 log-errors failing", func(u upgrade) {
			repeats(u)
			restart(u.step.Settled)
		}},
		"it names a port that the step removed": {"fail: 1 unreachable failing, 1 log-errors failing<unreachable", func(u upgrade) {
			u.movePort()
			u.name(appNode())
			logError(u.step.Settled, `ERROR Get "https://cart.shop.svc:443/x": refused`, 5, 3, 1)
		}},
		"it names another host": {"pass: 1 unreachable warning, 1 log-errors warning", func(u upgrade) {
			u.movePort()
			u.name(appNode())
			logError(u.step.Settled, `ERROR Get "https://cart.example.test:443/x": refused`, 5, 3, 1)
		}},
	}.run(t)
}

func TestSuspicions(t *testing.T) {
	for name, c := range map[string]struct {
		secondsAgo []int
		spoil      func(upgrade)
		want       bool
	}{
		"a line that may come again": {secondsAgo: []int{6}, want: true},
		"one line at the start":      {secondsAgo: []int{13}},
		"every ten seconds":          {secondsAgo: []int{14, 4}, want: true},
		"for long enough":            {secondsAgo: []int{151, 11, 1}},
		"allowed":                    {secondsAgo: []int{14, 4}, spoil: func(u upgrade) { u.Allow = []finding.Matcher{{Kind: "log-errors"}} }},
		"the step has failed there":  {secondsAgo: []int{14, 4}, spoil: func(u upgrade) { deny(u.step.Settled, "pods") }},
	} {
		u := stockedRun()
		logError(u.step.Settled, "ERROR cannot sync", c.secondsAgo...)
		if c.spoil != nil {
			c.spoil(u)
		}
		seen := u.step.Settled
		u.step.Settled = nil
		assert.Equal(t, c.want, Suspicions(u.Run, seen) != nil, name)
	}
}
