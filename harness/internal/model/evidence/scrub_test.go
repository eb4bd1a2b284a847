package evidence

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

func TestScrubRunLeavesIdentitiesAlone(t *testing.T) {
	t.Cleanup(secret.Forget)
	secret.LearnSecretValue("a", []byte("widget"))
	run := Run{Steps: []Step{{Failure: &Failure{Component: "widget", Message: "widget"}, Settled: &Observation{State: State{Pods: []Pod{{Message: "widget"}}}}}}}
	run.Scrub()
	data, err := json.Marshal(run)
	require.NoError(t, err)
	assert.NotContains(t, string(data), `"message":"widget"`)
	assert.Equal(t, "widget", run.Steps[0].Failure.Component)
}
