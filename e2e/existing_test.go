//go:build e2e

package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

// TestAnExistingCluster keeps one cluster, which then stands for the user's own.
func TestAnExistingCluster(t *testing.T) {
	u := newUser(t)
	said := u.says(0, "run", inRepository(t, night), "--only", "kubernetes=1.31,to=1.1", "--keep", "--out", "kept")
	cluster, kubeconfig := clusterName.FindString(said), regexp.MustCompile(`KUBECONFIG=(.*);`).FindStringSubmatch(said)[1]
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	require.NoError(t, err)
	config.QPS = -1
	auditLog := func() string { return u.engine("exec", cluster+"-control-plane", "cat", "/var/log/audit/audit.log") }

	t.Run("check passes it", func(t *testing.T) {
		assert.Regexp(t, "(?i)not see.*audit log", u.in(t).says(0, "check", "--kubeconfig", kubeconfig))
		u.write("audit.log", auditLog())
		u.in(t).says(0, "scan", "audit.log")
	})
	t.Run("init writes a scenario from it, and changes nothing", func(t *testing.T) {
		before := auditLog()
		assert.Contains(t, u.in(t).says(0, "init", "captured", "--kubeconfig", kubeconfig), "default/widget: chart widget")
		assert.Empty(t, adminsWrites(auditLog()[len(before):]))
	})
	t.Run("rbac diff agrees with its authorizer", func(t *testing.T) {
		diffAgreesWith(u.in(t), kubernetes.NewForConfigOrDie(config))
	})
	t.Run("another module checks its own upgrades, and breaks it", func(t *testing.T) {
		testAsAnotherModule(t, "e2e/testdata/suite", "KUBECONFIG="+kubeconfig)
	})
	t.Run("check fails it, and changes nothing", func(t *testing.T) {
		u, before := u.in(t), auditLog()
		u.write("audit.log", before)
		for _, flags := range [][]string{nil, {"--audit-log", "audit.log"}} {
			u.says(1, append(flags, "check", "--kubeconfig", kubeconfig, "--timeout", "20s")...)
			r := u.result()
			assertChain(t, r, failing(t, r, "undrainable", "default/widget"), "denial", "unhealthy", "undrainable")
		}
		evictions := 0
		for _, e := range adminsWrites(auditLog()[len(before):]) {
			if e.ObjectRef.Subresource == "eviction" {
				evictions++
			} else {
				assert.Contains(t, e.ObjectRef.Resource, "accessreviews")
			}
		}
		assert.NotZero(t, evictions)
	})
	t.Run("check cannot tell once it is gone", func(t *testing.T) {
		u := u.in(t)
		text, err := os.ReadFile(kubeconfig)
		require.NoError(t, err)
		u.write("gone", string(text))
		u.says(0, "clean")
		u.says(3, "check", "--kubeconfig", "gone")
	})
	t.Run("the scenario that init wrote runs", func(t *testing.T) {
		u := u.in(t)
		u.says(0, "run", "captured")
		assert.Contains(t, u.result().Versions, "widget")
	})
}

// adminsWrites gives the calls other than reads that were made with the cluster's kubeconfig.
func adminsWrites(auditLog string) (writes []auditv1.Event) {
	for line := range strings.Lines(auditLog) {
		var e auditv1.Event
		if json.Unmarshal([]byte(line), &e) != nil || e.User.Username != "kubernetes-admin" {
			continue
		}
		if !slices.Contains([]string{"get", "list", "watch"}, e.Verb) {
			writes = append(writes, e)
		}
	}
	return writes
}

// testAsAnotherModule runs a folder's tests in a module that needs this one, at the same versions, so that nothing is downloaded.
func testAsAnotherModule(t *testing.T, folder string, env ...string) {
	const module = "github.com/kube-rehearse/rehearse"
	dir := t.TempDir()
	require.NoError(t, os.CopyFS(dir, os.DirFS(folder)))
	for _, name := range []string{"go.mod", "go.sum"} {
		data, err := os.ReadFile(name)
		require.NoError(t, err)
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), data, 0o600))
	}
	for _, args := range [][]string{
		{"mod", "edit", "-module=example.com/suite", "-require=" + module + "@v0.0.0", "-replace=" + module + "=" + inRepository(t, ".")},
		{"test", "-count=1", "-vet=off", "-v", "."},
	} {
		cmd := exec.CommandContext(interrupted, "go", args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
		output, err := cmd.CombinedOutput()
		t.Log(string(output))
		require.NoError(t, err)
	}
}
