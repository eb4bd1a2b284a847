package imagecache

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
)

func TestNodesAndRunsSideBySideFetchEachPartOnce(t *testing.T) {
	u := newUpstream(t)
	image := u.publish("team/app:1")
	var nodes errgroup.Group
	for range 3 {
		r := u.run(Options{})
		for range 3 {
			nodes.Go(func() error {
				_, err := r.pull("team/app:1")
				return err
			})
		}
	}
	require.NoError(t, nodes.Wait())
	u.run(Options{}).pulls("team/app:1", image)
	assert.Equal(t, 3, u.count("/blobs/"), "two layers and the config")
	assert.Equal(t, 1, u.count("/manifests/"))
}

func TestFetchTakesOnePlatformAndKeepsTheDigestOfTheIndex(t *testing.T) {
	u := newUpstream(t)
	arm, intel := u.publish("app:arm"), u.publish("app:intel")
	index := mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: arm, Descriptor: v1.Descriptor{Platform: &v1.Platform{OS: "linux", Architecture: "arm64"}}},
		mutate.IndexAddendum{Add: intel, Descriptor: v1.Descriptor{Platform: &amd64}})
	require.NoError(t, remote.WriteIndex(u.ref("app:1"), index))
	r := u.run(Options{})
	require.NoError(t, r.Fetch(t.Context(), u.host+"/app:1", amd64))
	assert.Equal(t, 3, u.count("/blobs/"))
	err := r.Fetch(t.Context(), u.host+"/app:1", v1.Platform{OS: "linux", Architecture: "s390x"})
	require.EqualError(t, err, "it has no image for linux/s390x")

	u.on("", status(http.StatusServiceUnavailable))
	u.run(Options{}).pulls("app@"+digestOf(t, index).String(), intel)
}

func TestATagThatMovesIsNeverTakenFromAnEarlierRun(t *testing.T) {
	u := newUpstream(t)
	first := u.run(Options{})
	first.pulls("app:latest", u.publish("app:latest"))
	moved := u.publish("app:latest")
	u.run(Options{}).pulls("app:latest", moved)
	first.pulls("app:latest", moved)

	u.on("/manifests/", status(http.StatusTooManyRequests))
	first.pulls("app:latest", moved)
	_, err := u.run(Options{}).pull("app:latest")
	assert.ErrorContains(t, err, "429")
}

func TestAnEarlierRunsReleaseOutlastsItsRegistry(t *testing.T) {
	u := newUpstream(t)
	u.run(Options{}).pulls("app:v1.2.3", u.publish("app:v1.2.3"))
	pushedAgain := u.publish("app:v1.2.3")
	r := u.run(Options{})
	r.pulls("app:v1.2.3", pushedAgain)
	assert.Empty(t, r.Pulls().Unconfirmed)

	for _, code := range []int{http.StatusTooManyRequests, http.StatusServiceUnavailable} {
		u.on("", status(code))
		r := u.run(Options{})
		r.pulls("app:v1.2.3", pushedAgain)
		r.pulls("app:v1.2.3", pushedAgain)
		require.Len(t, r.Pulls().Unconfirmed, 1)
		assert.Contains(t, r.Pulls().Unconfirmed[0].Error, http.StatusText(code))
	}
	for _, code := range []int{http.StatusNotFound, http.StatusForbidden} {
		u.on("/manifests/", status(code))
		_, err := u.run(Options{}).pull("app:v1.2.3")
		assert.ErrorContains(t, err, http.StatusText(code))
	}
}

func TestARefusalIsNamedToTheNodeAndInTheEvidence(t *testing.T) {
	for _, test := range []struct {
		path   string
		status int
		want   string
	}{
		{"/manifests/", http.StatusTooManyRequests, "answered 429 Too Many Requests, which is its limit on pulls"},
		{"/blobs/", http.StatusTooManyRequests, "answered 429 Too Many Requests, which is its limit on pulls"},
		{"/manifests/", http.StatusUnauthorized, "answered 401 Unauthorized; neither Docker nor Podman has a login for it"},
		{"/manifests/", http.StatusNotFound, "answered 404 Not Found for 1"},
	} {
		t.Run(test.want, func(t *testing.T) {
			u := newUpstream(t)
			image := u.publish("app:1")
			u.on(test.path, status(test.status))
			r := u.run(Options{})
			_, err := r.pull("app:1")
			require.ErrorContains(t, err, http.StatusText(test.status))
			fetches := r.Pulls().Fetches
			last := fetches[len(fetches)-1]
			assert.Contains(t, last.Error, u.host+" "+test.want)
			assert.Equal(t, u.host+"/app", last.Repository)
			assert.True(t, last.ForNode)

			u.mend()
			r.pulls("app:1", image)
		})
	}
}

func TestNothingBadStays(t *testing.T) {
	write := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
	}
	for name, answer := range map[string]http.HandlerFunc{
		"a page": write("<html>Sign in to the Wi-Fi</html>"), "an empty body": write(""), "other JSON": write("{}"),
		"a cut body": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Length", "1000")
			write("half")(w, r)
		},
	} {
		for path, goodFiles := range map[string]int{"/manifests/": 0, "/blobs/": 1} {
			t.Run(name+" for "+path, func(t *testing.T) {
				u := newUpstream(t)
				image := u.publish("app:1")
				u.on(path, answer)
				r := u.run(Options{})
				require.Error(t, r.Fetch(t.Context(), u.host+"/app:1", amd64))
				_, err := r.pull("app:1")
				require.Error(t, err)
				files, err := filepath.Glob(filepath.Join(u.dir, "sha256-*"))
				require.NoError(t, err)
				assert.Len(t, files, goodFiles)

				u.mend()
				r.pulls("app:1", image)
			})
		}
	}
}

func TestADamagedOrDeletedFileIsFetchedAgain(t *testing.T) {
	u := newUpstream(t)
	image := u.publish("app:1")
	u.run(Options{}).pulls("app:1", image)
	digest, _ := firstLayer(t, image)
	require.NoError(t, os.Truncate(filepath.Join(u.dir, "sha256-"+digest.Hex), 10))
	r := u.run(Options{})
	r.pulls("app:1", image)
	assert.Equal(t, 4, u.count("/blobs/"))

	require.NoError(t, os.RemoveAll(u.dir))
	r.pulls("app:1", image)
}

func TestWhatIsUnusedForAWeekIsDropped(t *testing.T) {
	u := newUpstream(t)
	used, unused := u.publish("app:used"), u.publish("app:unused")
	age := func() {
		files, err := filepath.Glob(filepath.Join(u.dir, "sha256-*"))
		require.NoError(t, err)
		for _, file := range files {
			info, err := os.Stat(file)
			require.NoError(t, err)
			require.NoError(t, os.Chtimes(file, time.Time{}, info.ModTime().Add(-unusedLife*2/3)))
		}
	}
	u.run(Options{}).pulls("app:unused", unused)
	for range 3 {
		u.run(Options{}).pulls("app:used", used)
		age()
	}
	assert.FileExists(t, filepath.Join(u.dir, "sha256-"+digestOf(t, used).Hex))
	assert.NoFileExists(t, filepath.Join(u.dir, "sha256-"+digestOf(t, unused).Hex))
	assert.Equal(t, 6, u.count("/blobs/"))
}

func TestASlowLayerReachesTheNodesOfEveryRunAsItArrives(t *testing.T) {
	u := newUpstream(t)
	digest, content := firstLayer(t, u.publish("app:1"))
	rest := make(chan struct{})
	u.on("/blobs/", func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(content[:50_000])
		_ = http.NewResponseController(w).Flush()
		<-rest
		_, _ = w.Write(content[50_000:])
	})
	runs := []run{u.run(Options{}), u.run(Options{})}
	var bodies []io.Reader
	for _, r := range runs {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "/v2/app/blobs/"+digest.String(), nil)
		require.NoError(t, err)
		response, err := r.RoundTrip(request)
		require.NoError(t, err)
		defer response.Body.Close()
		_, err = io.CopyN(io.Discard, response.Body, 50_000)
		require.NoError(t, err)
		bodies = append(bodies, response.Body)
	}
	assert.True(t, runs[0].Pulls().Fetches[0].Unanswered)
	close(rest)
	for i, body := range bodies {
		got, err := io.ReadAll(body)
		require.NoError(t, err)
		assert.Equal(t, content[50_000:], got)
		require.Len(t, runs[i].Pulls().Fetches, 1)
		assert.False(t, runs[i].Pulls().Fetches[0].Unanswered)
	}
	assert.Equal(t, 1, u.count("/blobs/"))
}

func TestADownloadThatStallsEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		err := save(t.Context(), filepath.Join(t.TempDir(), "layer"), func(ctx context.Context) (io.ReadCloser, error) {
			body, registry := io.Pipe()
			go func() {
				time.Sleep(2 * time.Minute)
				_, _ = registry.Write([]byte("some"))
				<-ctx.Done()
				registry.CloseWithError(ctx.Err())
			}()
			return body, nil
		})
		require.EqualError(t, err, "the registry sent nothing for 3m0s")
		assert.Equal(t, 5*time.Minute, time.Since(began))
	})
}

func TestALocalBuildWinsAndStaysOutOfTheCache(t *testing.T) {
	u := newUpstream(t)
	u.publish("app:1")
	other := u.publish("app:2")
	build, err := random.Image(1000, 2)
	require.NoError(t, err)
	r := u.run(Options{Local: func(_ context.Context, image string) (v1.Image, error) {
		switch image {
		case u.host + "/app:1":
			return build, nil
		case u.host + "/app:3":
			return nil, errors.New("the engine is down")
		}
		return nil, nil
	}})
	r.pulls("app:1", build)
	assert.NoDirExists(t, filepath.Join(u.dir, "locks"))
	r.pulls("app:2", other)
	require.Empty(t, r.Pulls().Undelivered)

	_, err = r.pull("app:3")
	require.Error(t, err)
	assert.EqualValues(t, u.host+"/app:3: the engine is down", r.Pulls().Undelivered[0])
}

func TestOnlyPullsAreServed(t *testing.T) {
	u := newUpstream(t)
	u.publish("app:1")
	r := u.run(Options{})
	for path, method := range map[string]string{
		"/v2/app/manifests/1": http.MethodPut, "/v2/_catalog": http.MethodGet, "/v2/app/blobs/sha256:short": http.MethodGet,
	} {
		request, err := http.NewRequestWithContext(t.Context(), method, path, nil)
		require.NoError(t, err)
		response, err := r.RoundTrip(request)
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		assert.Equal(t, http.StatusNotFound, response.StatusCode, path)
	}
	assert.Empty(t, r.Pulls().Fetches)
}
