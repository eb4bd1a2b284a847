package fakecluster

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
)

// Start gives a default cluster that has been created.
func Start(t testing.TB) *Cluster {
	c := New(t, kindspec.Spec{})
	require.NoError(t, c.Create(t.Context(), nil))
	return c
}

// Client is the harness's kind of client, for a test's own calls.
func (c *Cluster) Client() kubernetes.Interface {
	client, err := kind.NewClient(c.RESTConfig())
	require.NoError(c.t, err)
	return client
}

// Apply applies YAML documents past the interceptor and the audit log, as an operator might. Unlike a real
// client it may set a status. The namespace is default unless an object says otherwise.
func (c *Cluster) Apply(manifest string) {
	c.t.Helper()
	c.mu.Lock()
	defer c.mu.Unlock()
	for document := range strings.SplitSeq(manifest, "\n---\n") {
		data, err := yaml.ToJSON([]byte("---\n" + document)) // the marker keeps flow style from passing for JSON
		require.NoError(c.t, err)
		var o unstructured.Unstructured
		require.NoError(c.t, o.UnmarshalJSON(data))
		apis := c.apis(c.nodes[0])
		i := slices.IndexFunc(apis, func(a api) bool { return a.kind == o.GroupVersionKind() })
		require.NotEqual(c.t, -1, i, "%s is not served", o.GroupVersionKind())
		r := Request{Body: data, api: apis[i], contentType: applyPatch, setsStatus: o.Object["status"] != nil}
		r.Name = o.GetName()
		if r.api.namespaced {
			r.Namespace = cmp.Or(o.GetNamespace(), "default")
		}
		_, err = c.patch(r)
		require.NoError(c.t, err)
	}
}

// SetProgram says what the pods of an image do, those that already run included.
func (c *Cluster) SetProgram(image string, program Program) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.programs[image] = program
}

// AddLocalImage gives the engine an image, for LocalImages to find.
func (c *Cluster) AddLocalImage(image string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.local[image] = imageID(image)
}

// Intercept shows f each request through RESTConfig, in place of any earlier f. An error from apierrors is the
// answer, any other breaks the connection, and nil lets the request through. f may sleep, and may use the cluster.
// It is called from many goroutines at once.
func (c *Cluster) Intercept(f func(Request) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.interceptor = f
}

// OnCall runs f before each method that would use the engine, such as "Kubeadm", with its node or image.
// The method returns f's error, if there is one. f may sleep, and may use the cluster.
func (c *Cluster) OnCall(f func(ctx context.Context, method, argument string) error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.onCall = f
}

// Calls lists what OnCall would have seen so far, such as "Create" and "Kubelet worker".
func (c *Cluster) Calls() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.calls)
}

func (c *Cluster) called(ctx context.Context, method, argument string) error {
	c.mu.Lock()
	c.calls = append(c.calls, strings.TrimSpace(method+" "+argument))
	hook := c.onCall
	c.mu.Unlock()
	if hook == nil || ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return hook(ctx, method, argument)
}

// DelayNode keeps a node from being Ready for a while.
func (c *Cluster) DelayNode(name string, delay time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.node(name).readyAt = time.Now().Add(delay)
}

// KillNode stops a node's container, and with it its pods, its API server and its audit stream.
func (c *Cluster) KillNode(name string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.node(name)
	c.stopServer(n, RestartTime)
	c.endAudit(n, n.notRunning())
	n.dead = true
}

// RestartNode kills a node and starts it again. Its pods' containers restart.
func (c *Cluster) RestartNode(name string) {
	c.KillNode(name)
	c.mu.Lock()
	defer c.mu.Unlock()
	n := c.node(name)
	n.dead, n.restarted = false, true
	for _, p := range c.processes {
		if p.node == name && p.running {
			c.exit(p, 255, 0)
		}
	}
}

// RestartAPIServer has one control plane refuse connections for a while. It returns at once.
func (c *Cluster) RestartAPIServer(name string, down time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopServer(c.node(name), down)
}

func (n *node) serving() bool { return n.controlPlane && !n.dead && n.serverDownUntil.IsZero() }

func (c *Cluster) stopServer(n *node, down time.Duration) {
	if n.controlPlane {
		n.serverDownUntil = time.Now().Add(down)
		n.serverStops++
		c.changed.Broadcast()
	}
}

// startServer logs what audit.Starts looks for: a loopback client with a new UID, and a good answer from /readyz.
func (c *Cluster) startServer(n *node) {
	n.serverDownUntil = time.Time{}
	loopback := parseCall("GET /readyz")
	loopback.user.Username, loopback.user.UID = "system:apiserver", string(c.newUID())
	c.log(n, c.auditEvent(loopback, true, http.StatusOK, nil))
}
