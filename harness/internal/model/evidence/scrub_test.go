package evidence

import (
	"encoding/json"
	"fmt"
	"strings"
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

func TestOverlappingSecretsAreHiddenOnceAndForAll(t *testing.T) {
	var s Scrubber
	for _, secret := range []string{"one-two-", "two-three", "redact"} {
		s.Learn([]byte(secret))
	}
	assert.Equal(t, "a [redacted] b", s.Text(s.Text("a one-two-three b")))
}

func TestScrubbingSpoilsNoRule(t *testing.T) {
	var s Scrubber
	for _, secret := range []string{"postgres", "clusters", "current", "Deletion"} {
		s.Learn([]byte(secret))
	}
	for _, text := range []string{
		`is attempting to grant RBAC permissions not currently held:` + "\n" +
			`{APIGroups:["postgresql.cnpg.io"], Resources:["clusters" "clusters/status"], ResourceNames:["postgres"], Verbs:["get"]}`,
		`clusters.postgresql.cnpg.io "postgres" is forbidden: User "system:serviceaccount:postgres:postgres" ` +
			`cannot get resource "clusters" in API group "postgresql.cnpg.io" in the namespace "postgres"`,
		`cannot set blockOwnerDeletion if`,
	} {
		for _, written := range []string{text, fmt.Sprintf("%q", text)} {
			assert.Equal(t, "as [redacted]: "+written+" [redacted]", s.Text("as postgres: "+written+" postgres"))
		}
	}
	const object = `"objectRef":{"resource":"clusters","apiGroup":"postgresql.cnpg.io"}`
	assert.Equal(t, `"/exec?command=[redacted]",`+object, s.Text(`"/exec?command=postgres",`+object))
}

func BenchmarkScrub(b *testing.B) {
	var s Scrubber
	for i := range 2000 {
		s.Learn(fmt.Appendf(nil, "%x-password", i*7919*7919))
	}
	log := strings.Repeat(`2026-01-01T10:00:00Z {"msg":"GET \"/a?b=c%20d&amp;e\" was refused","level":"info"}`+"\n", 10000)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		s.Text(log)
	}
}
