package audit

import (
	"bytes"
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
)

// standing reads a recorded log, and gives the denials that nothing in it excuses, and the count of refused requests.
func standing(t *testing.T, name string) (calls []string, requests int, starts Starts) {
	denials := NewDenials()
	for events := json.NewDecoder(bytes.NewReader(outside.Unpacked(t, "cases/"+name))); events.More(); {
		var e Event
		require.NoError(t, events.Decode(&e))
		denials.Add(&e)
		starts.Add(&e)
	}
	for _, d := range denials.List() {
		requests += d.Count
		whileStarting := slices.ContainsFunc(starts.Windows, func(w evidence.Window) bool { return w.Holds(d.Last, time.Second, 0) })
		if !d.AllowedLater && !whileStarting && !rbac.ByAnotherAuthorizer(d.Subject, d.Reason) {
			calls = append(calls, d.Verb+" "+d.FullResource())
		}
	}
	slices.Sort(calls)
	return slices.Compact(calls), requests, starts
}

func TestAHealthyUpgradeHasNoStandingDenial(t *testing.T) {
	calls, requests, starts := standing(t, "audit-healthy-upgrade-1.30-1.31.log.gz")
	assert.Empty(t, calls)
	assert.Equal(t, 56, requests, "a watch is logged twice, and counted once")
	assert.Len(t, starts.Windows, 3)
}

func TestRealFaultsStand(t *testing.T) {
	calls, _, _ := standing(t, "audit-cilium-and-cluster-api.log.gz")
	assert.Subset(t, calls, []string{"list ciliumbgppeeringpolicies", "list leases", "patch clusterclasses/status"})
}

func event(t *testing.T, text string) *Event {
	var e Event
	require.NoError(t, json.Unmarshal([]byte(text), &e))
	return &e
}

func TestOnlyAKubeletsAnonymousCallsHealByAddress(t *testing.T) {
	for agent, healed := range map[string]bool{"kubelet/v1.31": true, "curl/8": false} {
		d := NewDenials()
		d.Add(event(t, `{"user": {"username": "system:anonymous"}, "userAgent": "`+agent+`", "sourceIPs": ["192.0.2.1"],
			"annotations": {"authorization.k8s.io/decision": "forbid"}, "requestReceivedTimestamp": "2026-01-01T00:00:00.000000Z"}`))
		d.Add(event(t, `{"user": {"username": "system:node:a"}, "sourceIPs": ["192.0.2.1"], "requestReceivedTimestamp": "2026-01-01T00:00:01.000000Z"}`))
		assert.Equal(t, healed, d.List()[0].AllowedLater, agent)
	}
}

func TestOtherForbiddenRequestsAreNoDenials(t *testing.T) {
	for _, message := range []string{
		`pods \"a\" is forbidden: exceeded quota: pods`,
		`admission webhook \"a\" denied the request: pods is forbidden: User \"b\" cannot list resource \"pods\" in API group \"\" at the cluster scope`,
	} {
		_, refused := event(t, `{"annotations": {"authorization.k8s.io/decision": "allow"}, "responseStatus": {"code": 403, "message": "`+message+`"}}`).Refusal()
		assert.False(t, refused, message)
	}
}
