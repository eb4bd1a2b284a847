package scan

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

const event = `{"auditID":"1","requestURI":"/api/v1/pods","verb":"list","user":{"username":"app"},"objectRef":{"resource":"pods"},` +
	`"responseStatus":{"code":403},"annotations":{"authorization.k8s.io/decision":"forbid"}}`

// Whatever is around it, a denial in an audit log is found, and printed as text.
func FuzzRead(f *testing.F) {
	f.Add(`pods "a" is forbidden: User \"system:serviceaccount:a:b\" cannot get resource \"pods/log\"` + "\n" + `in API group "" in the namespace "a"`)
	f.Add(`roles "a" is forbidden: user "b" (groups=[]) is attempting to grant RBAC permissions not currently held:` + "\n" + `{APIGroups:[""], Verbs:["get"]}`)
	f.Add(`{"auditID":"2","verb":"patch","responseStatus":{"code":403,"message":"a \"b\" is forbidden: "}}`)
	f.Fuzz(func(t *testing.T, text string) {
		s := New()
		require.NoError(t, s.Read(t.Context(), "log", strings.NewReader("\n"+text+"\n"+strings.ReplaceAll(event, "app", "the-planted-one"))))
		var out strings.Builder
		report.Printer{Out: &out}.Chains(s.Findings())
		report.Printer{Out: &out}.Rules(s.Findings())
		require.Contains(t, out.String(), "the-planted-one may not list pods")
		require.NotContains(t, out.String(), "\x1b")
	})
}

func TestALongLineIsReadOrRefused(t *testing.T) {
	s := New()
	require.NoError(t, s.Read(t.Context(), "log", strings.NewReader(strings.Repeat("x", 2<<20)+"\n"+event)))
	assert.Len(t, s.Findings(), 1)
	assert.EqualError(t, s.Read(t.Context(), "log", strings.NewReader("\n"+strings.Repeat("x", longestLine+1))), "log:2: a line longer than the limit of 16 MiB")
}
