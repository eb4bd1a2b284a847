package collect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func parsed[T any](t testing.TB, text string) (value T) {
	require.NoError(t, yaml.Unmarshal([]byte(text), &value))
	return value
}

// servers answer each GET by its address and URL.
type servers struct {
	WorkNodes
	status func(address, url string) int
}

func (s servers) GetAll(_ context.Context, _ string, probes []kind.Probe) (results []kind.ProbeResult, _ error) {
	for _, p := range probes {
		results = append(results, kind.ProbeResult{Status: s.status(p.Address, p.URL)})
	}
	return results, nil
}

// serve adds a Service with one pod, which has the address NAME:8080 and a probe of /app/ready.
func (s *stack) serve(t testing.TB, name string) {
	pod := parsed[corev1.Pod](t, fmt.Sprintf(`{metadata: {name: %s}, status: {podIP: %[1]s}, spec: {containers: [
  {ports: [{name: web, containerPort: 8080}], livenessProbe: {httpGet: {path: app/ready, port: web}}}]}}`, name))
	s.services = append(s.services, parsed[corev1.Service](t,
		fmt.Sprintf(`{metadata: {name: %s}, spec: {ports: [{name: http, port: 80, protocol: TCP}]}}`, name)))
	s.backends[servicePort{serviceRef("", name), 80}] = []backend{{&pod, 8080}}
}

func TestRoutesGoThroughTheServiceThatTellsHostsApart(t *testing.T) {
	s := &stack{backends: map[servicePort][]backend{}}
	var reads []evidence.Read
	for _, name := range []string{"edge", "exporter", "shop"} {
		s.serve(t, name)
		if name != "shop" {
			pod := evidence.Caller{Workload: evidence.Ref{Kind: "Pod", Name: name}}
			reads = append(reads, evidence.Read{Resource: "ingresses", Caller: pod})
		}
	}
	s.ingresses = []networkingv1.Ingress{parsed[networkingv1.Ingress](t, `{spec: {rules: [{
  host: "*.shop.test", http: {paths: [
  {path: /app, backend: &shop {service: {name: shop, port: {name: http}}}},
  {path: "/api(/|$)(.*)", backend: *shop}, {path: /one, pathType: Exact, backend: *shop}]}}]}}`)}
	custom := contents{objects: map[string]unstructured.Unstructured{
		"g": parsed[unstructured.Unstructured](t, `{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway,
  metadata: {name: g}, spec: {listeners: [{name: a, hostname: gate.shop.test}, {name: b, hostname: other.test}]}}`),
		"r": parsed[unstructured.Unstructured](t, `{apiVersion: gateway.networking.k8s.io/v1, kind: HTTPRoute,
  spec: {parentRefs: [{name: g, sectionName: a}], rules: [{}, {matches: [{method: POST, path: {value: /post}}]}]}}`),
	}}
	asked := map[string]bool{}
	r := routeReader{numbers: map[[3]string]int{}, nodes: servers{status: func(address, url string) int {
		asked[url] = true
		if address == "edge:8080" && !strings.Contains(url, "shop.test") {
			return 404
		}
		return 200
	}}}
	first, err := r.read(t.Context(), s, custom, reads)
	require.NoError(t, err)
	assert.ElementsMatch(t, []string{
		"http://rehearse.shop.test/app", "http://rehearse.shop.test/app/ready", "http://rehearse.shop.test/api",
		"http://rehearse.shop.test/api/app/ready", "http://rehearse.shop.test/one", "http://gate.shop.test/",
		"http://rehearse.invalid/",
	}, slices.Collect(maps.Keys(asked)))
	require.Len(t, first[0].Replies, 1)
	assert.Equal(t, "edge", first[0].Replies[0].Through.Name)

	// The Ingress goes, and the controller stops watching. Both are remembered.
	r.keep(first)
	s.ingresses = nil
	second, err := r.read(t.Context(), s, custom, nil)
	require.NoError(t, err)
	require.Len(t, second, len(first))
	first[0].Withdrawn = true
	assert.Contains(t, second, first[0])
}

func TestTraefikRules(t *testing.T) {
	for match, want := range map[string]string{
		"Host(`a`, `b`)": "a/ b/",
		"(Host(`a`) || Host(`b`)) && PathPrefix(`/x`) && !Path(`/x/y`)": "a/x b/x",
		"Method(`GET`) && Path(`/users/{id:[0-9]+}`)":                   "/users/1",
		"Host(`a`) && Header(`X-Canary`, `yes`)":                        "",
		"Host(`a`) && Method(`POST`)":                                   "",
	} {
		route := map[string]any{"spec": map[string]any{"routes": []any{map[string]any{"match": match}}}}
		var got []string
		for _, rule := range (&stack{}).traefikRules([]unstructured.Unstructured{{Object: route}}) {
			got = append(got, rule.host+rule.path)
		}
		assert.Equal(t, want, strings.Join(got, " "), match)
	}
}

// redirector answers each URL that it holds with a redirect, and any other with 404.
type redirector struct {
	WorkNodes
	to map[string]string
}

func (r redirector) GetAll(_ context.Context, _ string, probes []kind.Probe) (results []kind.ProbeResult, _ error) {
	for _, p := range probes {
		result := kind.ProbeResult{Status: 404}
		if r.to[p.URL] != "" {
			result = kind.ProbeResult{Status: 302, Location: r.to[p.URL]}
		}
		results = append(results, result)
	}
	return results, nil
}

func TestRedirectsAreFollowedOnTheSameHostOnly(t *testing.T) {
	plain, secure := evidence.Entrance{Port: 80, Scheme: "http"}, evidence.Entrance{Port: 443, Scheme: "https"}
	pod := backend{pod: &corev1.Pod{}}
	c := routeClient{
		entrances: map[evidence.Entrance]backend{plain: pod, secure: pod}, order: []evidence.Entrance{plain, secure},
		nodes: redirector{to: map[string]string{
			"http://a/loop": "https://a:443/loop", "https://a/loop": "http://a/loop",
			"http://a/moved": "http://a/next?x=1", "http://a/next?x=1": "http://a/gone",
			"http://a/login": "https://other/", "http://a/port": "https://a:8443/",
		}},
	}
	for url, want := range map[string]evidence.Reply{
		"http://a/loop": {Error: "the redirects go round in a loop"}, "http://a/moved": {Status: 404},
		"http://a/login": {}, "http://a/port": {},
	} {
		require.NoError(t, c.fetch(t.Context(), []visit{{plain, url}}))
		assert.Equal(t, want, c.reply(visit{plain, url}).End, url)
	}
}

// largeVolume has a database beside many uploads, and the same database again in a new folder.
func largeVolume(uploads int, started time.Time) *kind.Folder {
	folder := &kind.Folder{}
	add := func(path string, created time.Time) {
		file := evidence.FileTimes{Path: evidence.UnscrubbedText(path), Created: created, Read: created, Modified: created}
		folder.Entries = append(folder.Entries, kind.Entry{FileTimes: file, Inode: path})
	}
	for i := range uploads {
		add(fmt.Sprint("a-", i), started.Add(-time.Duration(i+1)*time.Millisecond))
		add(fmt.Sprint("new/a-", i), started)
	}
	add("old/deep/db", started.Add(-time.Hour))
	add("new/deep/db", started)
	return folder
}

func describeLarge(folder *kind.Folder, started time.Time) evidence.Volume {
	volume := evidence.Volume{Claim: claimRef("", "data")}
	describeVolume(&volume, folder, []evidence.PodFiles{{Started: started, Mounts: []evidence.Mount{{Claim: "data"}}}})
	return volume
}

func TestALargeFolderHidesNoSmallOne(t *testing.T) {
	started := time.Now()
	volume := describeLarge(largeVolume(1000, started), started)
	assert.Equal(t, 2002, volume.Count)
	assert.LessOrEqual(t, len(volume.Files), 2*sampledFiles+latestFiles)
	assert.Contains(t, fmt.Sprint(volume.Files), "old/deep/db")
	assert.Contains(t, fmt.Sprint(volume.Files), "new/deep/db")
}

// BenchmarkSampleOfFiles is one observation's work on 100,000 files, after the node has listed them.
func BenchmarkSampleOfFiles(b *testing.B) {
	started := time.Now()
	folder := largeVolume(50_000, started)
	for b.Loop() {
		require.Equal(b, 100_002, describeLarge(folder, started).Count)
	}
}
