package source

import (
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// packaged is the chart db, whose description tells two pushes of a version apart.
func packaged(t *testing.T, version, description string) []byte {
	t.Helper()
	loaded, err := loader.LoadDir(write(t, chartFiles(map[string]string{}, "", "db", version, "description: "+description)))
	require.NoError(t, err)
	file, err := chartutil.Save(loaded, t.TempDir())
	require.NoError(t, err)
	archive, err := os.ReadFile(file)
	require.NoError(t, err)
	return archive
}

// machine is a user's: one cache and one Helm home, over several runs.
type machine struct {
	t             *testing.T
	cache, home   string
	mirror, stock string
	warnings      []string
}

func newMachine(t *testing.T) *machine {
	m := &machine{t: t, cache: t.TempDir(), home: t.TempDir()}
	t.Setenv("HELM_CONFIG_HOME", m.home)
	t.Setenv("HELM_REPOSITORY_CONFIG", "")
	t.Setenv("HELM_REGISTRY_CONFIG", "")
	t.Setenv("DOCKER_CONFIG", filepath.Join(m.home, "docker"))
	return m
}

func (m *machine) store(name, text string) string {
	file := filepath.Join(m.home, name)
	require.NoError(m.t, os.MkdirAll(filepath.Dir(file), 0o700))
	require.NoError(m.t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func (m *machine) fetcher() *Fetcher {
	warn := func(message string) { m.warnings = append(m.warnings, message) }
	return &Fetcher{Cache: m.cache, Mirror: m.mirror, Stock: m.stock, Warn: warn, firstRetry: time.Millisecond}
}

// find is a run of its own. It gives the chart's version and description.
func (m *machine) find(chart string, h scenario.Helm) (string, error) {
	h.Chart = texts(chart)[0]
	loaded, err := m.fetcher().findChart(m.t.Context(), &h)
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(loaded.Metadata.Version + " " + loaded.Metadata.Description), nil
}

func (m *machine) finds(want, chart string, h scenario.Helm) {
	m.t.Helper()
	got, err := m.find(chart, h)
	assert.NoError(m.t, err)
	assert.Equal(m.t, want, got, "%s %s", chart, h.Version)
}

func (m *machine) refuses(want, chart string, h scenario.Helm) {
	m.t.Helper()
	_ = m.refusal(want, chart, h) // it has been checked
}

func (m *machine) refusal(want, chart string, h scenario.Helm) error {
	m.t.Helper()
	_, err := m.find(chart, h)
	assert.ErrorContains(m.t, err, want)
	assert.NotContains(m.t, fmt.Sprint(err), password)
	return err
}

const password = "hunter22"

// server lets a test put answers of its own before a handler's, and counts requests.
type server struct {
	*httptest.Server
	lock     sync.Mutex
	requests []string
	// before answers a request itself if it returns true.
	before func(http.ResponseWriter, *http.Request) bool
}

func newServer(t *testing.T, handler http.Handler, start func(*httptest.Server)) *server {
	s := &server{}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		s.lock.Lock()
		defer s.lock.Unlock()
		s.requests = append(s.requests, r.URL.Path)
		if s.before == nil || !s.before(w, r) {
			handler.ServeHTTP(w, r)
		}
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	start(s.Server)
	t.Cleanup(s.Close)
	return s
}

func (s *server) intercept(before func(http.ResponseWriter, *http.Request) bool) {
	s.lock.Lock()
	defer s.lock.Unlock()
	s.before, s.requests = before, nil
}

// answer takes over the first requests whose path holds part.
func (s *server) answer(part string, times int, handler http.HandlerFunc) {
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if times == 0 || !strings.Contains(r.URL.Path, part) {
			return false
		}
		times--
		handler(w, r)
		return true
	})
}

func (s *server) count(part string) int {
	s.lock.Lock()
	defer s.lock.Unlock()
	return strings.Count(strings.Join(s.requests, " "), part)
}

func (s *server) requireLogin() {
	s.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		if user, given, _ := r.BasicAuth(); user == "me" && given == password {
			return false
		}
		w.Header().Set("WWW-Authenticate", `Basic realm="charts"`)
		w.WriteHeader(http.StatusUnauthorized)
		return true
	})
}

func (s *server) ca() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: s.Certificate().Raw}))
}

func status(code int) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) }
}

func body(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

type chartRepository struct {
	*server
	t       *testing.T
	dir     string
	entries map[string]string
	// base is the start of the URLs in the index.
	base string
}

func newRepository(t *testing.T, start func(*httptest.Server), versions ...string) *chartRepository {
	r := &chartRepository{t: t, dir: t.TempDir(), entries: map[string]string{}}
	r.server = newServer(t, http.FileServer(http.Dir(r.dir)), start)
	r.base = r.URL
	for _, version := range versions {
		r.push(version, "")
	}
	return r
}

func (r *chartRepository) push(version, description string) {
	archive, name := packaged(r.t, version, description), "db-"+version+".tgz"
	r.entries[version] = fmt.Sprintf("  - {version: %s, digest: '%x', urls: ['%s/%s']}\n", version, sha256.Sum256(archive), r.base, name)
	index := "apiVersion: v1\nentries:\n  db:\n"
	for _, entry := range r.entries {
		index += entry
	}
	require.NoError(r.t, os.WriteFile(filepath.Join(r.dir, name), archive, 0o600))
	require.NoError(r.t, os.WriteFile(filepath.Join(r.dir, "index.yaml"), []byte(index), 0o600))
}

var (
	plain   = (*httptest.Server).Start
	withTLS = (*httptest.Server).StartTLS

	published = []string{"1.2.0", "1.10.0", "1.9.3", "2.0.0+build.7", "v2.1.0", "3.0.0-rc.1"}
	ranges    = map[string]string{
		"": "v2.1.0", "*": "v2.1.0", "1.x": "1.10.0", "^1.2": "1.10.0", "1.9": "1.9.3", ">=1.0.0 <1.10.0": "1.9.3", "~2.0": "2.0.0+build.7",
		"1.2.0": "1.2.0", "v2.1.0": "v2.1.0", "2.0.0+build.7": "2.0.0+build.7", ">=1.0.0-0": "3.0.0-rc.1", "3.0.0-rc.1": "3.0.0-rc.1",
	}
)

func TestRangesInARepository(t *testing.T) {
	m, r := newMachine(t), newRepository(t, plain, published...)
	for wanted, version := range ranges {
		m.finds(version, "db", scenario.Helm{Repo: r.URL, Version: wanted})
	}
	err := m.refusal("no version 4.x; the newest is 3.0.0-rc.1", "db", scenario.Helm{Repo: r.URL, Version: "4.x"})
	assert.NotErrorAs(t, err, new(UnreachableError))
	m.refuses(`"latest" is neither a version nor a range`, "db", scenario.Helm{Repo: r.URL, Version: "latest"})
}

func TestRepositoryLogins(t *testing.T) {
	r := newRepository(t, plain, "1.0.0")
	r.requireLogin()
	at := scenario.Helm{Repo: r.URL}
	newMachine(t).refuses("401 Unauthorized; if it needs a login", "db", at)
	newMachine(t).finds("1.0.0", "db", scenario.Helm{Repo: strings.Replace(r.URL, "//", "//me:"+password+"@", 1)})
	newMachine(t).refuses("the login was refused", "db", scenario.Helm{Repo: strings.Replace(r.URL, "//", "//you:"+password+"@", 1)})

	stored := fmt.Sprintf("repositories: [null, {name: other, url: '%s/other', username: wrong}, {name: ours, url: '%[1]s/', username: me, password: %s}]", r.URL, password)
	for chart, repos := range map[string][]string{"db": {r.URL, "@ours", "alias:ours"}, "ours/db": {""}, r.URL + "/db-1.0.0.tgz": {""}} {
		for _, repo := range repos {
			m := newMachine(t)
			m.store("repositories.yaml", stored)
			m.finds("1.0.0", chart, scenario.Helm{Repo: repo})
			assert.Equal(t, []string{"repositories.yaml"}, filesUnder(t, m.home), "Helm's state is only read")
		}
	}
	m := newMachine(t)
	m.refuses(`has no repository "ours"`, "db", scenario.Helm{Repo: "@ours"})
	t.Setenv("HELM_REPOSITORY_CONFIG", m.store("elsewhere.yaml", stored))
	m.finds("1.0.0", "db", at)
	m.store("elsewhere.yaml", "repositories: "+password)
	m.refuses("elsewhere.yaml is not a list of Helm repositories", "db", at)
}

func TestALoginStaysWithItsServer(t *testing.T) {
	index := newRepository(t, plain)
	files := newServer(t, http.FileServer(http.Dir(index.dir)), plain)
	index.base = files.URL
	index.push("1.0.0", "")
	files.requireLogin()
	m, entry := newMachine(t), "repositories: [{name: ours, url: '%s', username: me, password: %s, pass_credentials_all: %t}]"
	m.store("repositories.yaml", fmt.Sprintf(entry, index.URL, password, false))
	m.refuses("--pass-credentials", "db", scenario.Helm{Repo: index.URL})
	m.store("repositories.yaml", fmt.Sprintf(entry, index.URL, password, true))
	m.finds("1.0.0", "db", scenario.Helm{Repo: index.URL})
}

func TestAMalformedURLKeepsItsPassword(t *testing.T) {
	for _, login := range []string{"me:" + password + "/x", "me:#" + password, "me:%" + password, "me:" + password + " x"} {
		m := newMachine(t)
		m.refuses("https://charts.test/a is not a URL", "db", scenario.Helm{Repo: "https://" + login + "@charts.test/a"})
		m.refuses("oci://charts.test/a is not a URL", "oci://"+login+"@charts.test/a", scenario.Helm{})
		m.refuses("repo must be", "db", scenario.Helm{Repo: "htps://" + login + "@charts.test/a"})
	}
}

func TestARepositorysOwnCA(t *testing.T) {
	r := newRepository(t, withTLS, "1.0.0")
	newMachine(t).refuses("unknown authority; name its CA in the release's caFile", "db", scenario.Helm{Repo: r.URL})
	m := newMachine(t)
	m.refuses("holds no PEM certificate", "db", scenario.Helm{Repo: r.URL, CAFile: texts(m.store("ca.pem", "text"))[0]})
	m.finds("1.0.0", "db", scenario.Helm{Repo: r.URL, CAFile: texts(m.store("ca.pem", r.ca()))[0]})
	for _, setting := range []string{"caFile: " + filepath.Join(m.home, "ca.pem"), "insecure_skip_tls_verify: true"} {
		other := newMachine(t)
		other.store("repositories.yaml", fmt.Sprintf("repositories: [{name: ours, url: '%s', %s}]", r.URL, setting))
		other.finds("1.0.0", "db", scenario.Helm{Repo: r.URL})
	}
}

func TestABusyServerIsAskedAgain(t *testing.T) {
	r := newRepository(t, plain, "1.0.0")
	cut := func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "100") }
	for _, fault := range []http.HandlerFunc{status(http.StatusTooManyRequests), status(http.StatusBadGateway), cut} {
		for _, file := range []string{"index.yaml", ".tgz"} {
			r.answer(file, retries, fault)
			newMachine(t).finds("1.0.0", "db", scenario.Helm{Repo: r.URL})
		}
	}
	r.answer(".tgz", -1, status(http.StatusServiceUnavailable))
	err := newMachine(t).refusal("503 Service Unavailable", "db", scenario.Helm{Repo: r.URL})
	assert.ErrorAs(t, err, new(UnreachableError))
	assert.Equal(t, retries+1, r.count(".tgz"))

	r.answer(".tgz", -1, status(http.StatusNotFound))
	newMachine(t).refuses("404", "db", scenario.Helm{Repo: r.URL})
	assert.Equal(t, 1, r.count(".tgz"))
}

func TestNothingBadStaysInTheCache(t *testing.T) {
	r := newRepository(t, plain, "1.0.0")
	whole, err := os.ReadFile(filepath.Join(r.dir, "db-1.0.0.tgz"))
	require.NoError(t, err)
	for want, bad := range map[string]string{
		"it is an HTML page": "\n<!DOCTYPE html><title>Sign in</title>", "it is empty": "", "not a whole chart archive": string(whole[:len(whole)/2]),
	} {
		for chart, h := range map[string]scenario.Helm{"db": {Repo: r.URL}, r.URL + "/db-1.0.0.tgz": {}} {
			m := newMachine(t)
			r.answer(".tgz", 1, body(bad))
			assert.ErrorAs(t, m.refusal(want, chart, h), new(UnreachableError))
			m.finds("1.0.0", chart, h)

			for _, name := range filesUnder(t, m.cache) {
				require.NoError(t, os.WriteFile(filepath.Join(m.cache, name), []byte(bad), 0o600))
			}
			m.finds("1.0.0", chart, h) // as with what an earlier release stored
		}
	}
	m, at := newMachine(t), scenario.Helm{Repo: r.URL}
	r.answer(".tgz", 1, body(string(packaged(t, "1.0.0", "another"))))
	m.refuses("but the repository's index has", "db", at)
	m.finds("1.0.0", "db", at)

	r.answer("index.yaml", 1, body("<html>Down for maintenance</html>"))
	m.finds("1.0.0", "db", at)
	require.Len(t, m.warnings, 1)
	assert.Contains(t, m.warnings[0], "using a cached copy")
	r.Close()
	m.finds("1.0.0", "db", at)
}

func TestAManifestThatMayBeCutIsDownloadedAgain(t *testing.T) {
	whole := configMap("a") + "---\n" + configMap("b")
	s := newServer(t, body(whole), plain)
	endsWithConnection := func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Transfer-Encoding", "identity")
		body(configMap("a"))(w, r)
	}
	for _, first := range []http.HandlerFunc{body(whole[:len(whole)-5]), body("<html>"), body(""), body("# no object"), endsWithConnection} {
		m := newMachine(t)
		read := func() []string {
			return names((&Renderer{Fetcher: m.fetcher()}).Manifests(t.Context(), texts(s.URL+"/v1.2.3/m.yaml"), Inputs{}))
		}
		s.answer("", 1, first)
		assert.NotContains(t, read(), "b")
		assert.Equal(t, []string{"a", "b"}, read())
		assert.Equal(t, []string{"a", "b"}, read())
		assert.Equal(t, 2, s.count("m.yaml"))
	}
}

func TestAVersionThatIsPushedAgain(t *testing.T) {
	m, r := newMachine(t), newRepository(t, plain)
	for _, push := range []string{"first", "second"} {
		r.push("1.0.0", push)
		r.push("0.0.0-dev", push)
		m.finds("1.0.0 "+push, "db", scenario.Helm{Repo: r.URL, Version: "1.0.0"})
		m.finds("0.0.0-dev "+push, r.URL+"/db-0.0.0-dev.tgz", scenario.Helm{})
		m.finds("0.0.0-dev "+push, "db", scenario.Helm{Repo: r.URL, Version: "0.0.0-dev"})
	}
	r.intercept(nil)
	m.finds("1.0.0 second", "db", scenario.Helm{Repo: r.URL, Version: "1.0.0"})
	assert.Zero(t, r.count(".tgz"), "one that has not changed is not downloaded again")
}

func TestDependenciesFromAPrivateRepository(t *testing.T) {
	m, r := newMachine(t), newRepository(t, plain, "1.2.0", "1.3.0")
	r.requireLogin()
	m.store("repositories.yaml", fmt.Sprintf("repositories: [{name: ours, url: '%s', username: me, password: %s}]", r.URL, password))
	files := chartFiles(map[string]string{}, "", "app", "1.0.0", `dependencies: [{name: db, version: ^1, repository: "@ours"}]`)
	render := func() []string {
		return names(renderChart(t, &Renderer{Fetcher: m.fetcher()}, write(t, files)).Objects)
	}
	assert.ElementsMatch(t, []string{"app-1.0.0", "db-1.3.0"}, render())
	files["Chart.lock"] = "dependencies: [{name: db, version: 1.2.0}]"
	assert.ElementsMatch(t, []string{"app-1.0.0", "db-1.2.0"}, render())
}

func TestAClientCertificate(t *testing.T) {
	r := newRepository(t, func(s *httptest.Server) {
		s.TLS = &tls.Config{ClientAuth: tls.RequireAnyClientCert}
		s.StartTLS()
	}, "1.0.0")
	m := newMachine(t)
	entry := fmt.Sprintf("name: ours, url: '%s', caFile: %s", r.URL, m.store("ca.pem", r.ca()))
	m.store("repositories.yaml", "repositories: [{"+entry+"}]")
	m.refuses("downloading", "ours/db", scenario.Helm{})

	key, err := x509.MarshalPKCS8PrivateKey(r.TLS.Certificates[0].PrivateKey)
	require.NoError(t, err)
	pair := m.store("pair.pem", r.ca()+string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	m.store("repositories.yaml", fmt.Sprintf("repositories: [{%s, certFile: %s, keyFile: %[2]s}]", entry, pair))
	m.finds("1.0.0", "ours/db", scenario.Helm{})
}
