package check

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

const limited = "docker.io answered 429 Too Many Requests"

// fetch is a node's, in seconds from the start of step 1.
func fetch(from, to time.Duration, failure evidence.UnscrubbedText) evidence.Fetch {
	return evidence.Fetch{
		Window:     evidence.Window{From: noon.Add(from * time.Second), To: noon.Add(to * time.Second)},
		Repository: "docker.io/library/app", ForNode: true, Error: failure,
	}
}

func TestASlowPullIsNeverARegression(t *testing.T) {
	const doubted = "error: | step 1: pulling docker.io/library/app took 1m30s, which may explain this"
	slow := []evidence.Fetch{fetch(0, 90, ""), fetch(1, 60, ""), fetch(5, 90, "")}
	ahead := fetch(0, 90, "")
	ahead.ForNode = false
	restarted := func(s *evidence.Step) { restart(s.Settled) }
	starting := func(s *evidence.Step) { unready(s.Settled) }
	outage := func(s *evidence.Step) { s.EndpointSamples = endpointSamples("udddu") }
	longOutage := func(s *evidence.Step) { s.EndpointSamples = endpointSamples("u" + strings.Repeat("d", 60) + "u") }
	failed := func(message evidence.UnscrubbedText) func(*evidence.Step) {
		return func(s *evidence.Step) { s.Failure = &evidence.Failure{Message: message} }
	}
	for name, test := range map[string]struct {
		fetches []evidence.Fetch
		spoil   func(*evidence.Step)
		want    string
	}{
		"alone":                     {slow, func(*evidence.Step) {}, "pass:"},
		"a restart meanwhile":       {slow, restarted, doubted},
		"an outage":                 {slow, outage, doubted},
		"a hook's timeout":          {slow, failed("pre-upgrade hooks failed: timed out"), doubted},
		"too little time to start":  {slow, starting, doubted},
		"a short one, in an outage": {[]evidence.Fetch{fetch(0, 2, "")}, outage, "error: | took 2s"},
		"a refusal that ended": {
			[]evidence.Fetch{fetch(0, 1, limited), fetch(40, 41, "")}, restarted, "error: | took 41s (at first " + limited,
		},

		"a short one":            {[]evidence.Fetch{fetch(0, 2, "")}, restarted, "fail: 1 unhealthy failing"},
		"a far longer outage":    {[]evidence.Fetch{fetch(0, 2, "")}, longOutage, "fail: 1 unavailable failing"},
		"time enough to start":   {[]evidence.Fetch{fetch(0, 20, "")}, starting, "fail: 1 unhealthy failing"},
		"one ahead of the step":  {[]evidence.Fetch{ahead}, restarted, "fail: 1 unhealthy failing"},
		"one in the step before": {[]evidence.Fetch{fetch(-100, -10, "")}, restarted, "fail: 1 unhealthy failing"},
		"one by a pod's own login": {
			[]evidence.Fetch{fetch(0, 1, "401"), fetch(40, 41, "401")}, restarted, "fail: 1 unhealthy failing",
		},
		"a denial":          {slow, func(s *evidence.Step) { deny(s.Settled, "pods") }, "fail: 1 denial failing"},
		"a refused upgrade": {slow, failed("field is immutable"), "fail: 1 upgrade-failed failing"},
		"a crash that lasts": {
			slow, func(s *evidence.Step) { unready(s.Settled).Reason = "CrashLoopBackOff" }, "fail: 1 unhealthy failing",
		},
	} {
		t.Run(name, func(t *testing.T) {
			run := cleanRun()
			run.Pulls.Fetches = test.fetches
			step := &run.Steps[1]
			step.Window = evidence.Window{From: noon, To: noon.Add(2 * time.Minute)}
			test.spoil(step)
			if step.EndpointSamples != nil {
				run.Availability = []evidence.Availability{{Of: cart, Limit: new(2 * time.Second)}}
			}
			judged(t, run, test.want)
			assert.Equal(t, strings.HasPrefix(test.want, "error"), InfrastructureFault(run), "whether --retries tries again")
		})
	}
}

func TestAResultSaysHowItsImagesCame(t *testing.T) {
	for note, pulls := range map[string]evidence.Pulls{
		"pulling docker.io/library/app took 1m30s":         {Fetches: []evidence.Fetch{fetch(0, 90, "")}},
		"asked for it by themselves: " + limited:           {Fetches: []evidence.Fetch{fetch(0, 1, limited)}},
		"and this machine's logins: the image has no perl": {Uncached: "the image has no perl"},
		"the engine's app:1 was used, but that tag now names sha256:2": {
			Stale: []evidence.StaleImage{{Image: "app:1", Published: "sha256:2"}},
		},
		"as sha256:1, which an earlier run pulled: " + limited: {
			Unconfirmed: []evidence.UnconfirmedTag{{Image: "app:1.0.0", Digest: "sha256:1", Error: limited}},
		},
	} {
		run := cleanRun()
		run.Pulls = pulls
		assert.Contains(t, strings.Join(judged(t, run, "pass:").Notes, "\n"), note)
	}
}

func TestARefusedPullIsNamedInTheError(t *testing.T) {
	underWay := fetch(58, 59, "")
	underWay.Unanswered = true
	for name, fetches := range map[string][]evidence.Fetch{
		"once":                              {fetch(0, 1, limited)},
		"and asked for again as a run ends": {fetch(0, 1, limited), underWay},
		"for its layer, not its manifest":   {fetch(0, 1, ""), fetch(1, 2, limited), fetch(3, 4, "")},
	} {
		t.Run(name, func(t *testing.T) {
			run := cleanRun()
			run.Pulls.Fetches = fetches
			pod := unready(run.Steps[1].Settled)
			pod.Reason, pod.Message = "ImagePullBackOff", `Back-off pulling image "app:2"`
			result := judged(t, run, "error: | pulling docker.io/library/app failed: "+limited)
			assert.NotContains(t, strings.Join(result.Notes, "\n"), "at first")
		})
	}
}

func TestALocalBuildThatANodeDidNotGetIsNoPass(t *testing.T) {
	run := cleanRun()
	run.Pulls.Undelivered = []evidence.UnscrubbedText{"app:2: the disk is full"}
	judged(t, run, "error: | in place of the engine's: app:2: the disk is full")
	assert.True(t, InfrastructureFault(run))
}
