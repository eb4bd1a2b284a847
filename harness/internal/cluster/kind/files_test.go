package kind

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/util/cert"
)

// localNode has an engine that runs a node's commands on this machine.
func localNode(t testing.TB, program string) *Cluster {
	if _, err := exec.LookPath(program); runtime.GOOS != "linux" || err != nil && os.Getenv("CI") == "" {
		t.Skipf("needs Linux and %s, as a node has", program)
	}
	engine := filepath.Join(t.TempDir(), "engine")
	script := "#!/bin/sh\nwhile [ \"$1\" != node ]; do shift; done\nshift\nexec \"$@\"\n"
	require.NoError(t, os.WriteFile(engine, []byte(script), 0o700))
	return &Cluster{claim: &claim{engine: Engine(engine)}}
}

func TestGetAll(t *testing.T) {
	c := localNode(t, "curl")
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Host + r.URL.Path {
		case "shop.test/a \"b\"\\\n[1]":
			_, _ = fmt.Fprint(w, "0 0 500 a body is not an answer\n")
		case "shop.test/old":
			http.Redirect(w, r, "/gone", http.StatusFound)
		default:
			http.NotFound(w, r)
		}
	})
	plain, secure, closed := httptest.NewServer(handler), httptest.NewTLSServer(handler), httptest.NewServer(handler)
	defer plain.Close()
	defer secure.Close()
	closed.Close()
	get := func(s *httptest.Server, url string) Probe {
		return Probe{Address: s.Listener.Addr().String(), URL: url, Timeout: time.Minute}
	}
	results, err := c.GetAll(t.Context(), "node", []Probe{
		get(plain, "http://shop.test/a \"b\"\\\n[1]"), get(plain, "http://other.test/old"),
		get(secure, "https://shop.test/old"), get(closed, "http://shop.test/old"), get(plain, "http://shop.test:99999/"),
	})
	require.NoError(t, err)
	assert.Equal(t, []ProbeResult{{Status: 200}, {Status: 404}}, results[:2])
	assert.Equal(t, http.StatusFound, results[2].Status)
	assert.Equal(t, "https://shop.test/gone", results[2].Location)
	shown, err := cert.ParseCertsPEM([]byte(results[2].Certificates))
	require.NoError(t, err)
	assert.True(t, shown[0].Equal(secure.Certificate()))
	for _, failed := range results[3:] {
		assert.NotZero(t, failed.Exit)
		assert.NotEmpty(t, failed.Error)
	}
}

func TestListFilesShowsAReadAndNoContent(t *testing.T) {
	c, dir := localNode(t, "perl"), filepath.Join(t.TempDir(), "a volume")
	const name = "sub/-a b\n$(c).db"
	require.NoError(t, os.MkdirAll(filepath.Join(dir, "sub"), 0o700))
	require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte("content"), 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "empty"), nil, 0o600))
	long := time.Now().Add(-time.Hour)
	require.NoError(t, os.Chtimes(filepath.Join(dir, name), long, long))
	list := func() (file Entry, noAccessTimes bool) {
		files, err := c.ListFiles(t.Context(), "node", FileQuery{Folders: []string{dir, dir + "/missing"}})
		require.NoError(t, err)
		require.Len(t, files.Folders, 1)
		require.Len(t, files.Folders[dir].Entries, 3, "two folders and one file")
		return files.Folders[dir].Entries[2], files.Folders[dir].NoAccessTimes
	}
	file, noAccessTimes := list()
	assert.EqualValues(t, name, file.Path)
	assert.WithinDuration(t, long, file.Read, time.Second, "listing is no read")
	if noAccessTimes {
		t.Skip("this file system does not record reads")
	}

	require.NoError(t, c.RecordNextReads(t.Context(), "node", []string{dir}))
	marked, _ := list()
	assert.Equal(t, file.Modified, marked.Modified)
	assert.Equal(t, marked.Changed, marked.Read)
	_, err := os.ReadFile(filepath.Join(dir, name))
	require.NoError(t, err)
	read, _ := list()
	assert.False(t, read.Read.Before(marked.Read))
}

// BenchmarkRoutes sends what a run of one step does for 200 routes: two paths each, over HTTP and TLS, three times.
func BenchmarkRoutes(b *testing.B) {
	c, answer := localNode(b, "curl"), http.HandlerFunc(func(http.ResponseWriter, *http.Request) {})
	var probes []Probe
	servers := map[string]*httptest.Server{"http": httptest.NewServer(answer), "https": httptest.NewTLSServer(answer)}
	for scheme, server := range servers {
		defer server.Close()
		for i := range 400 {
			url := fmt.Sprintf("%s://host-%d.test/%d", scheme, i/2, i%2)
			probes = append(probes, Probe{Address: server.Listener.Addr().String(), URL: url, Timeout: time.Minute})
		}
	}
	for b.Loop() {
		for range 3 {
			results, err := c.GetAll(b.Context(), "node", probes)
			require.NoError(b, err)
			require.Equal(b, http.StatusOK, results[len(results)-1].Status)
		}
	}
}

// BenchmarkFiles marks 100,000 files once and lists them three times, as a run of one step does.
func BenchmarkFiles(b *testing.B) {
	c, dir := localNode(b, "perl"), b.TempDir()
	for i := range 100_000 {
		folder := filepath.Join(dir, fmt.Sprint(i%100))
		require.NoError(b, os.MkdirAll(folder, 0o700))
		require.NoError(b, os.WriteFile(filepath.Join(folder, fmt.Sprint(i)), []byte{1}, 0o600))
	}
	for b.Loop() {
		require.NoError(b, c.RecordNextReads(b.Context(), "node", []string{dir}))
		for range 3 {
			files, err := c.ListFiles(b.Context(), "node", FileQuery{Folders: []string{dir}})
			require.NoError(b, err)
			require.Equal(b, 100_101, len(files.Folders[dir].Entries))
		}
	}
}
