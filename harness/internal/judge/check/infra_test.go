package check

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestOverloaded(t *testing.T) {
	for message, want := range map[evidence.UnscrubbedText]bool{
		"applying ConfigMap a/b\netcdserver: request timed out":                      true,
		`[ERROR CreateJob]: Job "upgrade-health-check-x" did not complete in 15s`:    true,
		`[ERROR CreateJob]: could not create Job: admission webhook "a" denied this`: false,
		"etcdserver: request is too large":                                           false,
		"Internal error occurred: resource quota evaluation timed out":               true,
		`pods "a" is forbidden: exceeded quota: compute`:                             false,
	} {
		assert.Equal(t, want, overloaded(&evidence.Failure{Message: message}), message)
	}
}

func TestAnAPIServerThatGoesAway(t *testing.T) {
	const genuine = "fail: 1 unhealthy failing"
	lasting := func(from, seconds time.Duration) []evidence.Window {
		return []evidence.Window{{From: noon.Add(from * time.Second), To: noon.Add((from + seconds) * time.Second)}}
	}
	for name, c := range map[string]struct {
		action           string
		silences, starts []evidence.Window
		want             string
	}{
		"for long":             {"upgrade", lasting(10, 30), nil, "error: | the API server did not answer for 30s"},
		"briefly":              {"upgrade", lasting(10, 12), nil, genuine},
		"after the step":       {"upgrade", lasting(200, 30), lasting(230, 5), genuine},
		"and restarts":         {"upgrade", nil, lasting(10, 5), "error: | an API server restarted"},
		"under kubeadm":        {evidence.KubernetesUpgrade, lasting(10, 30), lasting(40, 5), genuine},
		"under a run's script": {evidence.Command, lasting(10, 30), lasting(40, 5), genuine},
	} {
		t.Run(name, func(t *testing.T) {
			run := cleanRun()
			step := &run.Steps[1]
			step.Window, step.Action, step.Settled.State.At = lasting(0, 100)[0], c.action, noon.Add(time.Minute)
			run.Silences, run.APIServerStarts = c.silences, c.starts
			unready(step.Settled)
			judged(t, run, c.want)
			assert.Equal(t, c.want != genuine, InfrastructureFault(run))
		})
	}
}
