package kind

import (
	"encoding/pem"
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
)

// The engine here runs the node's script on this machine, against the test's own servers.
func TestProbe(t *testing.T) {
	if _, err := exec.LookPath("curl"); runtime.GOOS != "linux" || err != nil && os.Getenv("CI") == "" {
		t.Skip("needs Linux and curl, as a node has")
	}
	engine := filepath.Join(t.TempDir(), "engine")
	require.NoError(t, os.WriteFile(engine, []byte("#!/bin/sh\nshift 4\nexec \"$@\"\n"), 0o700))
	c := &Cluster{claim: &claim{engine: Engine(engine)}}
	echo := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.WriteHeader(http.StatusTeapot)
		_, _ = fmt.Fprintf(w, "first\n%s %s $(a|b) \\n *\nlast", r.Host, r.RequestURI)
	})
	plain, secure, closed := httptest.NewServer(echo), httptest.NewTLSServer(echo), httptest.NewServer(echo)
	defer plain.Close()
	defer secure.Close()
	closed.Close()
	at := func(s *httptest.Server) string { return s.Listener.Addr().String() }
	ca := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: secure.Certificate().Raw})
	found := ProbeResult{Status: http.StatusTeapot, HasBody: true}
	for name, want := range map[string]struct {
		Probe
		ProbeResult
	}{
		"text stays text":    {Probe{Address: at(plain), URL: "http://shop.test/a|[1]", Body: `shop.test /a|[1] $(a|b) \n *`}, found},
		"a missing body":     {Probe{Address: at(plain), URL: "http://shop.test/", Body: "f*t"}, ProbeResult{Status: http.StatusTeapot}},
		"any certificate":    {Probe{Address: at(secure), URL: "https://shop.test/"}, found},
		"its certificates":   {Probe{Address: at(secure), ServerName: "shop.test"}, ProbeResult{Certificates: string(ca)}},
		"a connection":       {Probe{Address: at(plain)}, ProbeResult{}},
		"one that's refused": {Probe{Address: at(closed)}, ProbeResult{Exit: 7}},
	} {
		want.Timeout = time.Minute
		got, err := c.Probe(t.Context(), "node", want.Probe)
		require.NoError(t, err, name)
		assert.Equal(t, want.Exit != 0, got.Error != "", "%s: %s", name, got.Error)
		got.Error = ""
		assert.Equal(t, want.ProbeResult, got, name)
	}

	require.NoError(t, c.probers["node"].input.Close())
	<-c.probers["node"].ended
	require.NoError(t, os.WriteFile(engine, []byte("#!/bin/sh\necho no such container >&2\nexit 1\n"), 0o700))
	_, err := c.Probe(t.Context(), "node", Probe{Address: at(plain)})
	assert.ErrorContains(t, err, "no such container", "a probe that was not sent is no answer")
}
