package kind

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// kindsQuestions are all that kind and Create need to hear of a control plane and two workers.
const kindsQuestions = `
"info --format {{json .}}") echo '{}';;
"network ls"*) echo network;;
"run --name"*) : >"$PATH/created";;
logs*) echo "Reached target Multi-User System";;
ps*role=control-plane) echo "$CLUSTER-control-plane";;
ps*role=worker) echo "$CLUSTER-worker2"; echo "$CLUSTER-worker";;
ps*) [ ! -e "$PATH/created" ] || printf '%s\n' "$CLUSTER-control-plane" "$CLUSTER-worker" "$CLUSTER-worker2";;
inspect*kind.role*control-plane) echo control-plane;;
inspect*kind.role*) echo worker;;
inspect*IPAddress*) echo 192.0.2.1,;;
inspect*ports/*) echo published.invalid:6443;;
container*) printf 'running 1\nrunning 1\nrunning 1\n';;
*"cat /etc/containerd/config.toml") echo "version = 2";;
*"cat /kind/version") echo v1.31.0;;
*"cat /etc/kubernetes/admin.conf" | *"kubeadm kubeconfig user"*) echo '
current-context: c
clusters: [{name: c, cluster: {server: "https://inner.invalid"}}]
contexts: [{name: c, context: {cluster: c, user: c}}]
users: [{name: c, user: {token: issued-by-'"$4"'}}]';;
"exec --privileged -i "*) cat >/dev/null;;`

func plannedCluster(t *testing.T, k scenario.Kubernetes, minor int, cases string) (*Cluster, fakeEngine) {
	c, engine := runningCluster(t, "")
	var err error
	c.Spec, err = kindspec.NewSpec(k, kindspec.NodeImage{Version: kindspec.Version{Minor: minor, Patch: 0}, Ref: "node"}, scenario.Config{})
	require.NoError(t, err)
	c.controlPlanes, c.workers = nil, nil
	t.Setenv("CLUSTER", c.Name())
	engine.install("docker", cases)
	return c, engine
}

func TestCreateFindsItsNodesAndSignsIn(t *testing.T) {
	c, engine := plannedCluster(t, scenario.Kubernetes{Workers: new(2)}, 31, kindsQuestions)
	require.NoError(t, c.Create(t.Context(), nil))
	assert.Equal(t, []string{c.Name() + "-control-plane", c.Name() + "-worker", c.Name() + "-worker2"}, c.Nodes())
	assert.Equal(t, c.Nodes()[:1], c.ControlPlanes())
	assert.Equal(t, "https://published.invalid:6443", c.RESTConfig().Host)
	assert.Equal(t, "issued-by-kubeadm", c.RESTConfig().BearerToken)
	require.Len(t, engine.calls("run --name"), 3)
	for _, call := range engine.calls("run --name") {
		assert.Contains(t, call, c.archives+":"+archiveMount+":ro")
	}
	assert.Equal(t, mountedDir, filepath.Base(c.archives), "what was pulled lies outside the mount")
}

func TestCreateLoadsImagesWhileKubeadmRuns(t *testing.T) {
	const kubeadmAwaitsTheImage = `
image*app*) echo sha256:1;;
*"images import"*) : >"$PATH/imported";;
*"kubeadm init"*) for _ in $(/usr/bin/seq 100); do [ ! -e "$PATH/imported" ] || exit 0; /bin/sleep 0.1; done; fail "no image came";;`
	c, engine := plannedCluster(t, scenario.Kubernetes{Workers: new(2)}, 31, kubeadmAwaitsTheImage+kindsQuestions)
	require.NoError(t, c.Create(t.Context(), []string{"app:1"}))
	require.NoError(t, c.LoadImage(t.Context(), "app:1", "sha256:1"))
	for _, node := range c.Nodes() {
		assert.Len(t, engine.calls("exec --privileged "+node+" ctr "), 1, node)
	}
}

func TestAFailedCreateQuotesKubeadm(t *testing.T) {
	failing := `*"kubeadm init"*) fail "the kubelet is not healthy";;`
	c, _ := plannedCluster(t, scenario.Kubernetes{Workers: new(2)}, 31, failing+kindsQuestions)
	assert.Regexp(t, "(?s)^creating the cluster: .*\nthe kubelet is not healthy$", c.Create(t.Context(), nil))
}

func TestKindsPatchesFitTheClusterAndTheHost(t *testing.T) {
	for name, test := range map[string]struct {
		controlPlanes, minor int
		cgroups              string
		lone, allowsV1       bool
	}{
		"the default":          {1, 31, "2", true, false},
		"three control planes": {3, 31, "2", false, false},
		"cgroup v1":            {1, 31, "1", true, true},
		"before the setting":   {1, 30, "1", true, false},
	} {
		t.Run(name, func(t *testing.T) {
			k := scenario.Kubernetes{ControlPlanes: &test.controlPlanes}
			c, _ := plannedCluster(t, k, test.minor, "info*) echo "+test.cgroups+";;")
			config, err := c.kindConfig(t.Context())
			require.NoError(t, err)
			patches := strings.Join(config.KubeadmConfigPatches, "\n")
			assert.Equal(t, test.lone, strings.Contains(patches, "leader-elect"))
			assert.Equal(t, test.allowsV1, strings.Contains(patches, "failCgroupV1: false"))
		})
	}
}

func TestOneWorkerOpensTheControlPlaneAndKeepsItsOtherTaints(t *testing.T) {
	c, _ := plannedCluster(t, scenario.Kubernetes{}, 31, "")
	node := corev1.Node{Spec: corev1.NodeSpec{
		Taints: []corev1.Taint{{Key: "node-role.kubernetes.io/control-plane"}, {Key: "own"}},
	}}
	node.Name, c.controlPlanes = "cp", []string{"cp"}
	server := transport(func(r *http.Request) (*http.Response, error) {
		if r.Method == http.MethodPut {
			body, err := io.ReadAll(r.Body)
			require.NoError(t, err)
			require.NoError(t, runtime.DecodeInto(scheme.Codecs.UniversalDeserializer(), body, &node))
		}
		body, err := json.Marshal(node)
		header := http.Header{"Content-Type": {"application/json"}}
		answer := io.NopCloser(bytes.NewReader(body))
		return &http.Response{StatusCode: http.StatusOK, Header: header, Body: answer}, err
	})
	c.config = &rest.Config{Host: "http://unused.invalid", Transport: server}
	require.NoError(t, c.openControlPlanes(t.Context()))
	assert.Equal(t, []corev1.Taint{{Key: "own"}}, node.Spec.Taints)
}
