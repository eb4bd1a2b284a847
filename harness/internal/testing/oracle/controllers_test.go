//go:build e2e

package oracle

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http/cgi"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// startFlux runs the three controllers beside the test, and serves them the repositories.
func (l *lab) startFlux(t *testing.T) {
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	server := httptest.NewServer(&cgi.Handler{
		Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + l.dir, "GIT_HTTP_EXPORT_ALL=1"},
	})
	t.Cleanup(server.Close)
	l.gitURL = server.URL

	crds := filepath.Join(os.Getenv("REHEARSE_LAB_DIR"), "flux")
	require.NoError(t, l.run(t.Context(), "kubectl", "create", "--filename", crds))
	require.NoError(t, l.run(t.Context(), "kubectl", "wait", "--for=condition=Established", "--filename", crds))
	storage := freeAddress(t)
	for program, flags := range map[string][]string{
		"source-controller":    {"--storage-path=" + t.TempDir(), "--storage-addr=" + storage, "--storage-adv-addr=" + storage},
		"kustomize-controller": nil,
		"helm-controller":      nil,
	} {
		output, err := os.Create(filepath.Join(l.dir, program+".log"))
		require.NoError(t, err)
		cmd := l.command(t.Context(), append([]string{program, "--metrics-addr=0", "--health-addr=0", "--log-level=error"}, flags...)...)
		cmd.Stdout, cmd.Stderr = output, output
		require.NoError(t, cmd.Start())
		t.Cleanup(func() {
			_ = cmd.Wait() // the test's context has ended it
			if logged, _ := os.ReadFile(output.Name()); t.Failed() {
				t.Logf("%s ended with:\n%s", program, logged[max(0, len(logged)-2000):])
			}
		})
	}
}

func freeAddress(t *testing.T) string {
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	return listener.Addr().String()
}

// bootstrap is what flux bootstrap would make.
func (l *lab) bootstrap(ctx context.Context, r *repository) error {
	cmd := l.command(ctx, "kubectl", "create", "--filename=-")
	cmd.Stdin = strings.NewReader(r.fill.Replace(
		manifest("source.toolkit.fluxcd.io/v1", "GitRepository", "repository, namespace: NS",
			"spec: {interval: 1h, url: '"+l.gitURL+"/NS/.git', ref: {branch: main}}") +
			manifest("kustomize.toolkit.fluxcd.io/v1", "Kustomization", "a-root, namespace: NS",
				"spec: {interval: 1h, path: ./cluster, prune: true, "+sourceRef+"}")))
	if out, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	return nil
}

// inOrder has each kind after those that it reads. A HelmRelease makes its HelmChart, and then waits for it.
var inOrder = []string{
	"gitrepositories.v1.source.toolkit.fluxcd.io",
	"kustomizations.v1.kustomize.toolkit.fluxcd.io",
	"kustomizations.v1.kustomize.toolkit.fluxcd.io",
	"ocirepositories.v1.source.toolkit.fluxcd.io",
	"helmreleases.v2.helm.toolkit.fluxcd.io",
	"helmcharts.v1.source.toolkit.fluxcd.io",
	"helmreleases.v2.helm.toolkit.fluxcd.io",
	// A release that has moved is uninstalled in one round, and installed in the next.
	"helmreleases.v2.helm.toolkit.fluxcd.io",
}

// reconcile asks Flux to act on each of its objects now, and gives the messages of those that end up not Ready.
func (l *lab) reconcile(ctx context.Context, r *repository, step int) error {
	if step == 0 {
		require.NoError(r, l.bootstrap(ctx, r))
	}
	var faults []error
	last := map[string]map[string]object.Object{}
	for round, kind := range inOrder {
		last[kind] = l.reconcileKind(ctx, r, kind, fmt.Sprintf("step %d, round %d", step, round))
	}
	for _, objects := range last {
		for name, o := range objects {
			if status, message := readiness(o); status != "True" {
				faults = append(faults, fmt.Errorf("%s: %s", name, message))
			}
		}
	}
	return errors.Join(faults...)
}

func (l *lab) reconcileKind(ctx context.Context, r *repository, kind, token string) (found map[string]object.Object) {
	const requestedAt = "reconcile.fluxcd.io/requestedAt"
	request := fmt.Appendf(nil, `{"metadata": {"annotations": {%q: %q}}}`, requestedAt, token)
	pending := ""
	err := wait.PollUntilContextCancel(ctx, 300*time.Millisecond, true, func(ctx context.Context) (bool, error) {
		found, pending = map[string]object.Object{}, ""
		err := l.collect(ctx, kind, r.namespace, "", found)
		for name, o := range found {
			status, message := readiness(o)
			if o.GetDeletionTimestamp() != nil || o.Text("status.lastHandledReconcileAt") != token || status == "Unknown" {
				pending = name + ": " + message
			}
			if o.GetDeletionTimestamp() == nil && o.Annotation(requestedAt) != token {
				// One that has just gone is not in the next list.
				_, _ = l.Resource(resource(kind)).Namespace(r.namespace).Patch(ctx, o.GetName(), types.MergePatchType, request, metav1.PatchOptions{})
			}
		}
		return pending == "", err
	})
	require.NoError(r, err, "waiting for Flux to reconcile %s", pending)
	return found
}

func readiness(o object.Object) (status, message string) {
	for _, condition := range object.Maps(o.Object, "status", "conditions") {
		if condition["type"] == "Ready" {
			return fmt.Sprint(condition["status"]), fmt.Sprint(condition["message"])
		}
	}
	return "Unknown", "it has no status"
}
