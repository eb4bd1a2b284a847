package imagecache

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func auths(key, login string) string {
	return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, key, base64.StdEncoding.EncodeToString([]byte(login)))
}

// write puts a file in the home folder, with the registry in place of HOST.
func (u *upstream) write(path, text string) {
	path = filepath.Join(u.home, path)
	require.NoError(u, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(u, os.WriteFile(path, []byte(strings.ReplaceAll(text, "HOST", u.host)), 0o700))
}

func TestTheHostsLoginsAreUsed(t *testing.T) {
	const docker, podman = ".docker/config.json", "run/containers/auth.json"
	right, wrong := auths("HOST", "me:right"), auths("HOST", "me:wrong")
	for name, test := range map[string]struct {
		files   map[string]string
		env     map[string]string
		podman  bool
		refusal string
	}{
		"Docker's":              {files: map[string]string{docker: right}},
		"DOCKER_CONFIG":         {files: map[string]string{"ci/config.json": right}, env: map[string]string{"DOCKER_CONFIG": "ci"}},
		"REGISTRY_AUTH_FILE":    {files: map[string]string{"ci.json": right}, env: map[string]string{"REGISTRY_AUTH_FILE": "ci.json"}},
		"Podman's, lasting":     {files: map[string]string{".config/containers/auth.json": right}},
		"Podman's, by Docker's": {files: map[string]string{docker: auths("other.test", "me:wrong"), podman: right}},
		"for a namespace":       {files: map[string]string{podman: auths("HOST/team", "me:right")}},
		"Docker's first":        {files: map[string]string{docker: right, podman: wrong}},
		"Podman's first":        {files: map[string]string{docker: wrong, podman: right}, podman: true},
		"a helper":              {files: map[string]string{docker: `{"credHelpers": {"HOST": "test"}}`}},
		"a store":               {files: map[string]string{docker: `{"credsStore": "test"}`}},
		"past a broken helper":  {files: map[string]string{docker: `{"credsStore": "missing"}`, podman: right}},
		"none":                  {refusal: "neither Docker nor Podman has a login for it"},
		"a wrong one":           {files: map[string]string{docker: wrong}, refusal: "the login came from HOME/" + docker},
		"a malformed one": {
			files:   map[string]string{docker: auths("HOST", "a-password")},
			refusal: "no login could be read from HOME/" + docker + ", or from its credential helper",
		},
	} {
		t.Run(name, func(t *testing.T) {
			u := newUpstream(t)
			u.publish("team/app:1")
			u.on("", func(w http.ResponseWriter, r *http.Request) {
				if _, password, _ := r.BasicAuth(); password == "right" {
					u.registry.ServeHTTP(w, r)
					return
				}
				w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
				w.WriteHeader(http.StatusUnauthorized)
			})
			u.write("bin/docker-credential-test", "#!/bin/sh\necho '{\"Username\": \"me\", \"Secret\": \"right\"}'\n")
			t.Setenv("PATH", filepath.Join(u.home, "bin"))
			for path, text := range test.files {
				u.write(path, text)
			}
			for variable, path := range test.env {
				t.Setenv(variable, filepath.Join(u.home, path))
			}
			err := u.run(Options{Podman: test.podman}).Fetch(t.Context(), u.host+"/team/app:1", amd64)
			if test.refusal == "" {
				require.NoError(t, err)
				return
			}
			assert.EqualError(t, err, u.host+" answered 401 Unauthorized; "+strings.Replace(test.refusal, "HOME", u.home, 1))
		})
	}
}

func TestDockerHubsLoginIsFoundUnderEachOfItsNames(t *testing.T) {
	repository, err := name.NewRepository("docker.io/library/traefik")
	require.NoError(t, err)
	for _, test := range []struct{ file, key string }{
		{".docker/config.json", "https://index.docker.io/v1/"},
		{".docker/config.json", "docker.io"},
		{"run/containers/auth.json", "docker.io"},
		{"run/containers/auth.json", "docker.io/library"},
	} {
		u := newUpstream(t)
		u.write(test.file, auths(test.key, "me:right"))
		found, err := newLogins(false).Resolve(repository)
		require.NoError(t, err)
		login, err := found.Authorization()
		require.NoError(t, err)
		assert.Equal(t, "right", login.Password, test)
	}
}

func TestARegistrysCAIsTakenFromTheEnginesFolder(t *testing.T) {
	u := newUpstream(t)
	u.publish("app:1")
	server := httptest.NewUnstartedServer(u)
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	defer server.Close()
	host := server.Listener.Addr().String()
	require.ErrorContains(t, u.run(Options{}).Fetch(t.Context(), host+"/app:1", amd64), "certificate")

	certificate := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})
	u.write(".config/containers/certs.d/"+host+"/ca.crt", string(certificate))
	assert.NoError(t, u.run(Options{}).Fetch(t.Context(), host+"/app:1", amd64))
}
