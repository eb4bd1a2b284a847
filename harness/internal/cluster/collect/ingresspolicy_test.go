package collect

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// senders notes which node sent a request to which address.
type senders struct {
	sync.Mutex
	seen map[string]bool
}

func (s *senders) Probe(_ context.Context, node string, probe kind.Probe) (kind.ProbeResult, error) {
	s.Lock()
	defer s.Unlock()
	s.seen[node+" to "+probe.Address] = true
	return kind.ProbeResult{Status: http.StatusOK}, nil
}

// shopUnder has a Service with a pod on each of two nodes, and one NetworkPolicy.
func shopUnder(policy string) map[string]string {
	endpoint := func(n int) string {
		return fmt.Sprintf(`{"addresses": ["192.0.2.%d"], "nodeName": "node-%[1]d", "targetRef": {"uid": "%[1]d"}}`, n)
	}
	return map[string]string{
		"shop": `{"metadata": {"namespace": "a", "name": "shop"},
			"spec": {"clusterIP": "192.0.2.9", "selector": {"app": "shop"}, "ports": [{"port": 80, "protocol": "TCP"}]}}`,
		"pods":            `{"items": [{"metadata": {"labels": {"app": "shop", "tier": "web"}}}]}`,
		"endpointslices":  `{"items": [{"ports": [{"port": 8080}], "endpoints": [` + endpoint(1) + "," + endpoint(2) + `]}]}`,
		"networkpolicies": `{"items": [{"metadata": {"namespace": "a", "name": "p"}, "spec": ` + policy + `}]}`,
	}
}

func TestUnderAPolicyRequestsGoToEachPodFromItsOwnNode(t *testing.T) {
	toService, toPods := []string{"first to 192.0.2.9:80"}, []string{"node-1 to 192.0.2.1:8080", "node-2 to 192.0.2.2:8080"}
	for policy, want := range map[string][]string{
		`{"policyTypes": ["Ingress"]}`: toPods,
		`{"policyTypes": ["Egress"]}`:  toService,
		`{"policyTypes": ["Ingress"], "podSelector": {"matchLabels": {"tier": "web"}}}`: toPods,
		`{"policyTypes": ["Ingress"], "podSelector": {"matchLabels": {"tier": "db"}}}`:  toService,
	} {
		synctest.Test(t, func(t *testing.T) {
			nodes := &senders{seen: map[string]bool{}}
			entry := evidence.Availability{Of: serviceRef("a", "shop"), Request: &evidence.Request{Protocol: "tcp", Port: 80}}
			requests := NewRequests(clientServing(t, shopUnder(policy)), nodes, "first", []evidence.Availability{entry})
			ctx, cancel := context.WithTimeout(t.Context(), 2*time.Second)
			defer cancel()
			requests.Run(ctx)
			assert.Equal(t, want, slices.Sorted(maps.Keys(nodes.seen)), policy)
			assert.Equal(t, slices.Equal(want, toPods), requests.Logs(false)[0].Policy == "a/p", policy)
		})
	}
}

// byLastSegment answers each call with the JSON that is kept under the end of its path.
type byLastSegment map[string]string

func (answers byLastSegment) RoundTrip(r *http.Request) (*http.Response, error) {
	body := io.NopCloser(strings.NewReader(answers[path.Base(r.URL.Path)]))
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: body}, nil
}

func clientServing(t *testing.T, answers byLastSegment) kubernetes.Interface {
	client, err := kubernetes.NewForConfig(&rest.Config{Host: "http://unused.invalid", Transport: answers, QPS: -1})
	require.NoError(t, err)
	return client
}
