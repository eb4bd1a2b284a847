package fakecluster

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// The objects that tests most often need, as YAML, in the namespace default. Those of one name belong together.

// Join makes one manifest of several.
func Join(documents ...string) string { return strings.Join(documents, "\n---\n") }

// Deployment comes with its ServiceAccount.
func Deployment(name, image string, replicas int) string {
	return fmt.Sprintf(`apiVersion: v1
kind: ServiceAccount
metadata: {name: %[1]s, namespace: default}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s, namespace: default}
spec:
  replicas: %[3]d
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec: {serviceAccountName: %[1]s, containers: [{name: main, image: %[2]q}]}`, name, image, replicas)
}

// Job fails with its first pod.
func Job(name, image string) string {
	return fmt.Sprintf(`apiVersion: batch/v1
kind: Job
metadata: {name: %s, namespace: default}
spec:
  backoffLimit: 0
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: %q}]}}`, name, image)
}

// Role is a ClusterRole and its binding, which let a Deployment list and watch resources of the core group.
func Role(name string, resources ...string) string {
	return fmt.Sprintf(`apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata: {name: %[1]s}
rules: [{apiGroups: [""], resources: [%[2]s], verbs: [list, watch]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: %[1]s}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %[1]s}
subjects: [{kind: ServiceAccount, name: %[1]s, namespace: default}]`, name, strings.Join(resources, ", "))
}

// Budget covers a Deployment's pods.
func Budget(name string, minAvailable int) string {
	return fmt.Sprintf(`apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: %[1]s, namespace: default}
spec: {minAvailable: %[2]d, selector: {matchLabels: {app: %[1]s}}}`, name, minAvailable)
}

// WriteScenario writes a scenario named test, and files beside it. It gives the scenario's path.
func WriteScenario(t testing.TB, fields string, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, text := range files {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	path := filepath.Join(dir, "scenario.yaml")
	const header = "apiVersion: rehearse/v1\nkind: Scenario\nname: test\n"
	require.NoError(t, os.WriteFile(path, []byte(header+fields), 0o600))
	return path
}
