package scan

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/own"
)

func auditLine(second int, user, uid, uri string, code int) string {
	decision := "allow"
	if code == 403 {
		decision = "forbid"
	}
	at := time.Unix(int64(second), 0).UTC().Format("2006-01-02T15:04:05.000000Z")
	return fmt.Sprintf(`{"auditID":"%d","requestURI":%q,"verb":"get","user":{"username":%q,"uid":%q},`+
		`"responseStatus":{"code":%d},"requestReceivedTimestamp":%q,`+
		`"annotations":{"authorization.k8s.io/decision":%q}}`+"\n", second, uri, user, uid, code, at, decision)
}

func TestAStartExcusesDenialsOnlyWhileItCanHaveLasted(t *testing.T) {
	start := func(second int) string { return auditLine(second, "system:apiserver", fmt.Sprint(second), "/api", 200) }
	readyz := func(second, code int) string { return auditLine(second, "system:anonymous", "", "/readyz", code) }
	denial := func(second int) string { return auditLine(second, "alice", "", "/metrics", 403) }
	const healed, failing = finding.Healed, finding.Failing
	for name, c := range map[string]struct {
		log  string
		want finding.Status
	}{
		"before it is ready":            {start(0) + denial(50) + readyz(60, 200), healed},
		"after it is ready":             {start(0) + readyz(5, 200) + denial(10), failing},
		"no readyz, just after a start": {start(0) + denial(3) + start(9000), healed},
		"no readyz, between two starts": {start(0) + denial(100) + start(200), failing},
		"no readyz, and no next start":  {start(0) + denial(3), failing},
		"one readyz, hours later":       {start(0) + denial(100) + readyz(9000, 200), failing},
		"unready until it died":         {start(0) + denial(100) + readyz(150, 500) + start(200), healed},
		"slow, and seen to be":          {start(0) + readyz(200, 500) + denial(390) + readyz(400, 200), healed},
	} {
		s := New()
		require.NoError(t, s.Read(t.Context(), name, strings.NewReader(c.log)))
		require.Len(t, s.Findings(), 1, name)
		assert.Equal(t, c.want, s.Findings()[0].Status, name)
	}
}

func TestTheRecordedLogWithNoReadyzFails(t *testing.T) {
	s := New()
	require.NoError(t, s.ReadFile(t.Context(), own.Case("logs/audit-no-readyz.log")))
	require.Len(t, s.Findings(), 1)
	assert.Equal(t, finding.Failing, s.Findings()[0].Status)
}
