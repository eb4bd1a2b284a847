package kind

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/random"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/kind/pkg/apis/config/v1alpha4"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// startRegistry gives the address of an empty one, and hides the user's logins.
func startRegistry(t *testing.T) string {
	for _, variable := range []string{"HOME", "DOCKER_CONFIG", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, t.TempDir())
	}
	t.Setenv("REGISTRY_AUTH_FILE", "")
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func publish(t *testing.T, tag string) (image v1.Image, digest string) {
	image, err := random.Image(1<<20, 3)
	require.NoError(t, err)
	ref, err := name.ParseReference(tag)
	require.NoError(t, err)
	require.NoError(t, remote.Write(ref, image))
	hash, err := image.Digest()
	require.NoError(t, err)
	return image, hash.String()
}

// mirroredNode runs the real script of a node on this machine, and gives the path of its hosts.toml.
func mirroredNode(t *testing.T, cases string) (*Cluster, fakeEngine, string) {
	perl, err := exec.LookPath("perl")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("this needs perl, as a node has it")
	}
	require.NoError(t, err)
	dir := t.TempDir()
	c, engine := runningCluster(t, fmt.Sprintf(`exec*perl*) echo $$ >"$PATH/perl"; exec %s -e "$7" %s;;`, perl, dir)+cases)
	c.workers = nil
	require.NoError(t, c.startMirror(t.Context()))
	return c, engine, filepath.Join(dir, "hosts.toml")
}

func askMirror(ctx context.Context, hostsFile, host, path string) ([]byte, error) {
	hosts, err := os.ReadFile(hostsFile)
	if err != nil {
		return nil, err
	}
	address := regexp.MustCompile(`http://127\.0\.0\.1:\d+`).Find(hosts)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, fmt.Sprintf("%s/v2/%s?ns=%s", address, path, host), nil)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}

// pullsThrough wants a node to get the whole image, several times at once.
func pullsThrough(t *testing.T, hostsFile, host string, want v1.Image) {
	t.Helper()
	raw, err := want.RawManifest()
	require.NoError(t, err)
	got, err := askMirror(t.Context(), hostsFile, host, "app/manifests/1")
	require.NoError(t, err)
	require.Equal(t, string(raw), string(got))
	manifest, err := want.Manifest()
	require.NoError(t, err)
	var pulls errgroup.Group
	for range 3 {
		for _, blob := range append(manifest.Layers, manifest.Config) {
			pulls.Go(func() error {
				body, err := askMirror(t.Context(), hostsFile, host, "app/blobs/"+blob.Digest.String())
				digest, _, _ := v1.SHA256(strings.NewReader(string(body)))
				assert.Equal(t, blob.Digest, digest)
				return err
			})
		}
	}
	require.NoError(t, pulls.Wait())
}

func TestANodePullsThroughItsTunnelUntilTheClusterIsKept(t *testing.T) {
	host := startRegistry(t)
	image, _ := publish(t, host+"/app:1")
	c, engine, hostsFile := mirroredNode(t, `image*) fail "no such image";;`)
	pullsThrough(t, hostsFile, host, image)

	var pid int
	text, err := os.ReadFile(filepath.Join(engine.dir, "perl"))
	require.NoError(t, err)
	_, err = fmt.Sscan(string(text), &pid)
	require.NoError(t, err)
	require.NoError(t, os.Remove(hostsFile))
	script, err := os.FindProcess(pid)
	require.NoError(t, err)
	require.NoError(t, script.Kill(), "as the node's restart does")
	require.Eventually(t, func() bool {
		hosts, _ := os.ReadFile(hostsFile)
		return len(hosts) > 0
	}, time.Minute, 10*time.Millisecond)
	pullsThrough(t, hostsFile, host, image)

	require.NoError(t, c.Keep())
	assert.NoFileExists(t, hostsFile)
}

func TestANodeThatAsksForATagGetsTheLocalBuild(t *testing.T) {
	host := startRegistry(t)
	publish(t, host+"/app:1")
	build, _ := publish(t, host+"/elsewhere:1")
	tag, err := name.NewTag(host + "/app:1")
	require.NoError(t, err)
	archive := filepath.Join(t.TempDir(), "build.tar")
	require.NoError(t, tarball.WriteToFile(archive, tag, build))
	_, engine, hostsFile := mirroredNode(t, `image*) echo id;; save*) cat `+archive+`;;`)
	for range 2 {
		pullsThrough(t, hostsFile, host, build)
	}
	assert.Len(t, engine.calls("save"), 1)
}

func TestATunnelThatCannotStartSaysWhy(t *testing.T) {
	c, _ := runningCluster(t, `exec*) fail "perl: executable file not found";;`)
	c.workers = nil
	assert.EqualError(t, c.startMirror(t.Context()), "the tunnel from cp did not start: perl: executable file not found")
}

func TestTheCacheLeavesOtherRegistrySettingsAlone(t *testing.T) {
	const table = `[plugins."io.containerd.grpc.v1.cri".registry`
	patched := func(text string) v1alpha4.Cluster { return v1alpha4.Cluster{ContainerdConfigPatches: []string{text}} }
	for name, test := range map[string]struct {
		kind           v1alpha4.Cluster
		inImage, cause string
	}{
		"none":            {inImage: "# no mirrors\nsandbox_image = \"registry.k8s.io/pause:3.10\""},
		"the same folder": {kind: patched(table + "]\nconfig_path = \"/etc/containerd/certs.d\"")},
		"another folder":  {kind: patched(table + "]\nconfig_path = '/srv'"), cause: "kind's containerdConfigPatches configure registries"},
		"a mirror":        {kind: patched(table + `.mirrors."docker.io"]`), cause: "kind's containerdConfigPatches configure registries"},
		"in the image":    {inImage: table + `.configs."quay.io".tls]`, cause: "the node image node configures registries"},
		"its own default": {inImage: `[host."https://mirror.test"]`, cause: "the node image node configures registries"},
		"a folder of the user's": {
			kind:  v1alpha4.Cluster{Nodes: []v1alpha4.Node{{ExtraMounts: []v1alpha4.Mount{{ContainerPath: hostsDir + "/"}}}}},
			cause: "kind's extraMounts has " + hostsDir,
		},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := runningCluster(t, `run*) printf %s '`+test.inImage+`';;`)
			c.Spec = kindspec.Spec{Image: kindspec.NodeImage{Ref: "node"}, ImageCache: true, Kind: test.kind}
			assert.Equal(t, test.cause == "", c.isCached(t.Context()))
			assert.Equal(t, evidence.UnscrubbedText(test.cause), c.Pulls().Uncached)
		})
	}
}

func TestContainerdIsRestartedOnlyIfItsConfigurationNeedsMerging(t *testing.T) {
	const plain = "version = 2\nsandbox_image = \"registry.k8s.io/pause:3.10\""
	for name, test := range map[string]struct {
		inImage string
		patches []string
		// appended is empty where kind must patch it.
		appended string
	}{
		"version 2":          {inImage: plain, appended: "io.containerd.grpc.v1.cri"},
		"version 3":          {inImage: "version = 3", appended: "io.containerd.cri.v1.images"},
		"the user's patch":   {inImage: plain, patches: []string{"[debug]"}},
		"a table of its own": {inImage: plain + "\n" + `[plugins."io.containerd.grpc.v1.cri".registry]`},
	} {
		t.Run(name, func(t *testing.T) {
			c, _ := runningCluster(t, `run*) printf %s '`+test.inImage+`';;`)
			c.Spec = kindspec.Spec{Image: kindspec.NodeImage{Ref: "node"}, ImageCache: true}
			config := &v1alpha4.Cluster{Nodes: []v1alpha4.Node{{}}, ContainerdConfigPatches: test.patches}
			require.NoError(t, c.readHostsDir(t.Context(), config))
			mounts := config.Nodes[0].ExtraMounts
			if test.appended == "" {
				assert.Empty(t, mounts)
				assert.Len(t, config.ContainerdConfigPatches, len(test.patches)+len(registryTables))
				return
			}
			assert.Empty(t, config.ContainerdConfigPatches)
			require.Len(t, mounts, 2)
			table, err := os.ReadFile(mounts[1].HostPath)
			require.NoError(t, err)
			assert.Contains(t, string(table), test.appended)
		})
	}
}

func TestTheConfigurationTurnsTheCacheOff(t *testing.T) {
	for line, want := range map[string]bool{"": true, "imageCache: on": true, "imageCache: off": false, `imageCache: "off"`: false} {
		file := filepath.Join(t.TempDir(), "config.yaml")
		require.NoError(t, os.WriteFile(file, []byte("apiVersion: rehearse/v1\nkind: Config\n"+line), 0o600))
		config, err := scenario.LoadConfig(file)
		require.NoError(t, err)
		c, _ := runningCluster(t, "")
		c.Spec, err = kindspec.NewSpec(scenario.Kubernetes{}, kindspec.NodeImage{Ref: "node"}, config)
		require.NoError(t, err)
		assert.Equal(t, want, c.isCached(t.Context()), line)
	}
}

func TestFetchImagesTakesOnlyWhatTheEngineLacks(t *testing.T) {
	host := startRegistry(t)
	publish(t, host+"/app:1")
	c, _ := runningCluster(t, `image*Architecture*) echo amd64;; image*Id*built*) echo id;;`)
	images := []string{host + "/app:1", host + "/built:1", host + "/missing:1"}
	c.Spec = kindspec.Spec{ImageCache: true}
	c.FetchImages(t.Context(), images)
	require.Empty(t, c.Pulls().Fetches, "pull: never")

	c.Spec.Pull = true
	c.FetchImages(t.Context(), images)
	c.FetchImages(t.Context(), images)
	failed := map[string]bool{}
	for _, fetch := range c.Pulls().Fetches {
		failed[fetch.Repository] = fetch.Error != ""
	}
	assert.Len(t, c.Pulls().Fetches, 2)
	assert.Equal(t, map[string]bool{host + "/app": false, host + "/missing": true}, failed)
}
