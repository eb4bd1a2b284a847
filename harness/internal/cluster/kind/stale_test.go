package kind

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
)

func TestTheEnginesImageWinsAndAMovedTagIsTold(t *testing.T) {
	host := startRegistry(t)
	_, old := publish(t, host+"/app:1")
	_, current := publish(t, host+"/app:1")
	unknown, id := "sha256:"+strings.Repeat("1", 64), "sha256:"+strings.Repeat("2", 64)
	app := host + "/app@"
	for name, test := range map[string]struct {
		engine          Engine
		tag, id, digest string
		told            bool
	}{
		"a build":                           {"docker", "1", id, "", false},
		"tagged from another repository":    {"docker", "1", id, host + "/other@" + old, false},
		"a pull that is current":            {"docker", "1", id, app + current, false},
		"a pull whose tag has moved":        {"docker", "1", id, app + old, true},
		"one that the registry has dropped": {"docker", "1", id, app + unknown, true},
		"a pull whose tag is gone":          {"docker", "2", id, app + old, false},
		"a build in containerd's store":     {"docker", "1", unknown, app + unknown, false},
		"a moved pull there":                {"docker", "1", old, app + old, true},
		"a build in Podman":                 {"podman", "1", id, app + unknown, false},
		"a moved pull in Podman":            {"podman", "1", id, app + unknown + " " + app + old, true},
	} {
		t.Run(name, func(t *testing.T) {
			c, engine := runningCluster(t, "")
			engine.install(string(test.engine), `image*RepoDigests*) echo `+test.digest+`;; image*) echo `+test.id+`;;`)
			c.engine = test.engine
			image := host + "/app:" + test.tag
			staleAfterUse := func() []evidence.StaleImage {
				local, err := c.LocalImages(t.Context(), []string{image, image})
				require.NoError(t, err)
				assert.Equal(t, map[string]string{image: test.id}, local)
				c.pulls.comparing.Wait()
				return c.Pulls().Stale
			}
			assert.Empty(t, staleAfterUse(), "pull: never asks no registry")

			c.Spec.Pull = true
			if test.told {
				assert.Equal(t, []evidence.StaleImage{{Image: image, Published: current}}, staleAfterUse())
			} else {
				assert.Empty(t, staleAfterUse())
			}
		})
	}
}

func TestTheEnginesImagesWaitForNoRegistry(t *testing.T) {
	asked, hungUp := make(chan struct{}), make(chan struct{})
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		close(asked)
		<-r.Context().Done()
		close(hungUp)
	}))
	defer silent.Close()
	repository := silent.Listener.Addr().String() + "/app"
	c, _ := runningCluster(t, `image*RepoDigests*) echo `+repository+`@sha256:`+strings.Repeat("1", 64)+`;; image*) echo id;;`)
	c.Spec = kindspec.Spec{Pull: true, ImageCache: true}

	_, err := c.EnsureImage(t.Context(), kindspec.NodeImage{Ref: repository + ":node"})
	require.NoError(t, err)
	c.FetchImages(t.Context(), []string{repository + ":1"})
	<-asked
	select {
	case <-hungUp:
		assert.Fail(t, "FetchImages waited until the question had timed out")
	default:
	}
	require.NoError(t, c.Keep())
	<-hungUp
}

func TestARefusedNodeImageIsNamedAsThat(t *testing.T) {
	for answer, want := range map[string]string{
		"toomanyrequests: You have reached your pull rate limit": "the registry limits this machine's pulls (429)",
		"unauthorized: authentication required":                  "the registry refused it (401)",
	} {
		t.Run(answer, func(t *testing.T) {
			c, _ := runningCluster(t, `pull*) fail "`+answer+`";;`)
			c.Spec.Pull = true
			_, err := c.EnsureImage(t.Context(), kindspec.NodeImage{Ref: "node"})
			require.ErrorContains(t, err, want)
			require.ErrorContains(t, err, answer)
		})
	}
}
