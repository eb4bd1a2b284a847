package source

import (
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	fakeregistry "github.com/google/go-containerregistry/pkg/registry"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/registry"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

type chartRegistry struct {
	*server
	t *testing.T
	// chart is the oci:// reference of db, with no tag.
	host, chart string
}

func newRegistry(t *testing.T, start func(*httptest.Server), versions ...string) *chartRegistry {
	r := &chartRegistry{t: t, server: newServer(t, fakeregistry.New(fakeregistry.Logger(log.New(io.Discard, "", 0))), start)}
	r.host = r.Listener.Addr().String()
	r.chart = "oci://" + r.host + "/charts/db"
	for _, version := range versions {
		r.push(version, version, "")
	}
	return r
}

func (r *chartRegistry) push(tag, version, description string) (digest string) {
	options := []registry.ClientOption{registry.ClientOptHTTPClient(r.Client())}
	if r.TLS == nil {
		options = append(options, registry.ClientOptPlainHTTP())
	}
	client, err := registry.NewClient(options...)
	require.NoError(r.t, err)
	pushed, err := client.Push(packaged(r.t, version, description), r.host+"/charts/db:"+tag, registry.PushOptStrictMode(false))
	require.NoError(r.t, err)
	return pushed.Manifest.Digest
}

func atVersion(version string) scenario.Helm { return scenario.Helm{Version: version, PlainHTTP: true} }

func TestRangesInARegistry(t *testing.T) {
	m, r := newMachine(t), newRegistry(t, plain, published...)
	r.push("latest", "1.9.3", "tagged")
	r.push("20260101", "1.2.0", "nightly")
	for wanted, version := range ranges {
		m.finds(version, r.chart, atVersion(wanted))
	}
	m.finds("1.10.0", "db", scenario.Helm{Repo: "oci://" + r.host + "/charts/", Version: "1.x", PlainHTTP: true})
	m.finds("1.10.0", r.chart, scenario.Helm{Repo: "https://earlier.invalid", Version: "1.x", PlainHTTP: true})
	m.finds("2.0.0+build.7", r.chart+":2.0.0_build.7", atVersion(""))
	m.finds("1.9.3 tagged", r.chart+":latest", atVersion(""))
	m.finds("1.2.0 nightly", r.chart, atVersion("20260101"))
	for wanted, want := range map[string]string{
		"4.x": "no version 4.x; the newest is 3.0.0-rc.1", "4.0.0": "has no version 4.0.0", "one or two": "is not a version, a range or a tag",
	} {
		assert.NotErrorAs(t, m.refusal(want, r.chart, atVersion(wanted)), new(UnreachableError))
	}
	assert.NotErrorAs(t, m.refusal("has no tags", r.chart+"x", atVersion("1.x")), new(UnreachableError))
	assert.Empty(t, m.warnings)

	r.Close()
	m.finds("1.10.0", r.chart, atVersion("1.x"))
	assert.Contains(t, strings.Join(m.warnings, "\n"), "using a cached copy")
}

func TestDigestsAndTagsThatMove(t *testing.T) {
	m, r := newMachine(t), newRegistry(t, plain)
	first := r.push("1.0.0", "1.0.0", "first")
	m.finds("1.0.0 first", r.chart, atVersion("1.0.0"))
	r.push("1.0.0", "1.0.0", "second")
	m.finds("1.0.0 second", r.chart, atVersion("1.0.0"))
	r.intercept(nil)
	m.finds("1.0.0 second", r.chart, atVersion("1.0.0"))
	assert.Zero(t, r.count("/blobs/"), "one that has not changed is not pulled again")

	for _, form := range [][2]string{{"@" + first, ""}, {":1.0.0@" + first, ""}, {"@" + first, "1.x"}, {"", first}, {"", "1.0.0@" + first}} {
		newMachine(t).finds("1.0.0 first", r.chart+form[0], atVersion(form[1]))
	}
	m.refuses("is version 1.0.0, and not 2.0.0; change the digest too", r.chart+"@"+first, atVersion("2.0.0"))
	m.refuses("has no digest", r.chart+"@sha256:"+strings.Repeat("0", 64), atVersion(""))
	m.refuses("a digest is sha256: and 64 hex digits", r.chart+"@sha256:abc", atVersion(""))

	r.Close()
	m.finds("1.0.0 first", r.chart+"@"+first, atVersion(""))
	assert.Empty(t, m.warnings, "a digest needs no registry once it is cached")
}

func TestRegistryLoginsAndCAs(t *testing.T) {
	m, r := newMachine(t), newRegistry(t, withTLS, "1.0.0")
	r.requireLogin()
	m.refuses("name its CA in the release's caFile", r.chart, scenario.Helm{})
	trusting := scenario.Helm{CAFile: texts(m.store("ca.pem", r.ca()))[0]}
	m.refuses("log in with helm registry login "+r.host, r.chart, trusting)
	login := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, r.host, base64.StdEncoding.EncodeToString([]byte("me:"+password)))
	for _, file := range []string{"registry/config.json", "docker/config.json"} {
		other := newMachine(t)
		other.store("registry/config.json", "")
		other.store(file, login)
		other.finds("1.0.0", r.chart, trusting)
	}
	newMachine(t).finds("1.0.0", strings.Replace(r.chart, "//", "//me:"+password+"@", 1), trusting)
	m.refuses("set plainHTTP", newRegistry(t, plain).chart, scenario.Helm{})
}

func TestARegistryThatMisbehaves(t *testing.T) {
	newMachine(t)
	r := newRegistry(t, plain, "1.0.0")
	for _, call := range []string{"/tags/", "/manifests/", "/blobs/"} {
		r.answer(call, retries, status(http.StatusTooManyRequests))
		newMachine(t).finds("1.0.0", r.chart, atVersion("1.x"))
	}
	m := newMachine(t)
	r.answer("/blobs/", -1, body("<html>"))
	assert.ErrorAs(t, m.refusal("pulling "+r.chart, r.chart, atVersion("1.0.0")), new(UnreachableError))
	r.intercept(nil)
	m.finds("1.0.0", r.chart, atVersion("1.0.0"))
}

func TestAnIndexThatPointsAtARegistry(t *testing.T) {
	m, r := newMachine(t), newRegistry(t, plain, "1.0.0", "1.1.0")
	index := newServer(t, body(fmt.Sprintf("entries: {db: [{version: 1.0.0, urls: ['%s:1.0.0']}]}", r.chart)), plain)
	m.finds("1.0.0", "db", scenario.Helm{Repo: index.URL, Version: "1.x", PlainHTTP: true})
}

func TestARegistrysChartsInAMirror(t *testing.T) {
	m, digest := newMachine(t), strings.Repeat("a", 64)
	for name, version := range map[string]string{"1.0.0": "1.0.0", "1.1.0": "1.1.0", "operator-1.5.0": "1.5.0", "sha256-" + digest: "0.9.0"} {
		m.store("mirror/registry.test/db-"+name+".tgz", string(packaged(t, version, "")))
	}
	m.mirror = filepath.Join(m.home, "mirror")
	const chart = "oci://registry.test/db"
	m.finds("1.0.0", chart, atVersion("1.0.0"))
	m.finds("1.1.0", chart, atVersion("1.x"))
	m.finds("0.9.0", chart+"@sha256:"+digest, atVersion(""))
	m.refuses("is not in the mirror: it has no version 2.x", chart, atVersion("2.x"))
	assert.Empty(t, m.warnings)
	m.finds("1.0.0", chart+":1.0.0@sha256:"+strings.Repeat("b", 64), atVersion(""))
	assert.Len(t, m.warnings, 1)
}

func TestWhatAConfiguredMirrorLacksIsPulled(t *testing.T) {
	m, r := newMachine(t), newRegistry(t, plain, "1.1.0", "2.0.0")
	m.store("mirror/"+r.host+"/charts/db-1.0.0.tgz", string(packaged(t, "1.0.0", "")))
	m.stock = filepath.Join(m.home, "mirror")
	m.finds("1.0.0", r.chart, atVersion("1.x"))
	m.finds("2.0.0", r.chart, atVersion("2.x"))
}
