package evidence

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestScrubText(t *testing.T) {
	var s Scrubber
	for _, secret := range []string{"hunter22", "hunter22-longer", `say "when"`, "first line\nsecond line\n", "true"} {
		s.Learn([]byte(secret))
	}
	for text, want := range map[string]string{
		"a hunter22 b": "a [redacted] b", "hunter22-longer": "[redacted]", "aHVudGVyMjI=": "[redacted]", `"say \"when\""`: `"[redacted]"`,
		"got second line": "got [redacted]", "true": "true",
		"Authorization: Bearer abcdef.0123456789":  "Authorization: Bearer [redacted]",
		"token eyJhbGciOiJSUzI1.eyJhdWQiOlsi.c2ln": "token [redacted]",
		"postgres://me:pw@db/x":                    "postgres://[redacted]@db/x",
	} {
		assert.Equal(t, want, s.Text(text))
	}
}

func TestScrubRunLeavesIdentitiesAlone(t *testing.T) {
	var s Scrubber
	s.Learn([]byte("widget"))
	run := Run{Steps: []Step{{Failure: &Failure{Component: "widget", Message: "widget"}, Settled: &Observation{State: State{Pods: []Pod{{Message: "widget"}}}}}}}
	s.Run(&run)
	data, err := json.Marshal(run)
	require.NoError(t, err)
	assert.NotContains(t, string(data), `"message":"widget"`)
	assert.Equal(t, "widget", run.Steps[0].Failure.Component)
}
