package oracle

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
)

// files are by their paths. NS stands for the change's own namespace, and NS-other for a second one.
// REGISTRY stands for the address of a registry that holds the charts of pushCharts.
type files map[string]string

// with gives a copy with more files. An empty text deletes a file.
func (f files) with(pairs ...string) files {
	all := maps.Clone(f)
	for i := 0; i < len(pairs); i += 2 {
		all[pairs[i]] = pairs[i+1]
	}
	return all
}

// change is a repository at two revisions.
type change struct {
	name     string
	old, new files
	// scales sets the replicas of the Deployment app between the two, as another field manager.
	scales bool
}

// tool deploys a change.
type tool struct {
	// name begins the names of its recordings.
	name string
	// scenario makes rehearse do the same.
	scenario string
	changes  []change
}

func scenarioOf(start, upgrade string) string {
	return fmt.Sprintf("apiVersion: rehearse/v1\nkind: Scenario\nname: change\nstack:\n  kubernetes: 1.31\n"+
		"  app: {at: HEAD~1, %s}\nsteps:\n  - upgrade: {app: {at: null, %s}}\n", start, upgrade)
}

// repository is one copy of a change, under a namespace of its own.
type repository struct {
	*testing.T
	dir, namespace string
	fill           *strings.Replacer
	written        files
}

func newRepository(t *testing.T, dir, namespace, registry string) *repository {
	r := &repository{T: t, dir: dir, namespace: namespace, fill: strings.NewReplacer("NS", namespace, "REGISTRY", registry)}
	require.NoError(t, os.MkdirAll(dir, 0o700))
	r.git("init", "--quiet", "--initial-branch=main")
	return r
}

func (r *repository) git(args ...string) {
	settings := []string{"-C", r.dir, "-c", "user.name=test", "-c", "user.email=test@example.test", "-c", "commit.gpgsign=false"}
	out, err := exec.CommandContext(r.Context(), "git", append(settings, args...)...).CombinedOutput()
	require.NoError(r, err, "%s", out)
}

func (r *repository) commit(revision files) {
	for name := range r.written {
		require.NoError(r, os.RemoveAll(filepath.Join(r.dir, name)))
	}
	for name, text := range revision {
		if text != "" {
			require.NoError(r, os.MkdirAll(filepath.Join(r.dir, filepath.Dir(name)), 0o700))
			require.NoError(r, os.WriteFile(filepath.Join(r.dir, name), []byte(r.fill.Replace(text)), 0o600))
		}
	}
	r.written = revision
	r.git("add", "--all")
	r.git("commit", "--quiet", "--allow-empty", "--message=revision")
}

// load commits both revisions, and gives rehearse's plan for them.
func (r *repository) load(of tool, c change) (*suite.Scenario, error) {
	r.commit(c.old.with("scenario.yaml", of.scenario))
	r.commit(c.new.with("scenario.yaml", of.scenario))
	return suite.One(r.Context(), filepath.Join(r.dir, "scenario.yaml"), suite.LoadOptions{}, nil)
}

func manifest(apiVersion, kind, metadata, rest string) string {
	return fmt.Sprintf("---\napiVersion: %s\nkind: %s\nmetadata: {name: %s}\n%s\n", apiVersion, kind, metadata, rest)
}

// The objects below take a name, which may go on with more of the metadata.

func configMap(name, data string) string {
	return manifest("v1", "ConfigMap", name, "data: {"+data+"}")
}

func claim(name string) string {
	return manifest("v1", "PersistentVolumeClaim", name, "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Mi}}}")
}

// deployment is paused, so that it starts no pod. Each pair of edits is a text and its replacement.
func deployment(name string, edits ...string) string {
	return strings.NewReplacer(edits...).Replace(manifest("apps/v1", "Deployment", name, `spec:
  paused: true
  selector: {matchLabels: {app: one}}
  template:
    metadata: {labels: {app: one}}
    spec: {containers: [{name: main, image: "example.test/app:1"}]}`))
}

func crd(description string) string {
	return manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.NS.example.test", `spec:
  group: NS.example.test
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: `+description+`}}}]`)
}

func binding(role string) string {
	return manifest("rbac.authorization.k8s.io/v1", "RoleBinding", "app",
		"roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: "+role+"}")
}

const chartFile = "chart/Chart.yaml"

func chartOf(template string) files {
	return files{chartFile: "{apiVersion: v2, name: app, version: 1.0.0}", "chart/templates/a.yaml": template}
}

// methodChanges are those that one way to apply takes and another refuses. place puts a manifest in a repository.
func methodChanges(place func(manifest string) files) (changes []change) {
	add := func(name string, old, next []string) {
		changes = append(changes, change{name: name, old: place(deployment("app", old...)), new: place(deployment("app", next...))})
	}
	inContainer := func(field string) []string { return []string{"name: main,", "name: main, " + field + ","} }
	inSpec := func(field string) []string { return []string{"paused: true", "paused: true\n  " + field} }
	add("env twice", nil, inContainer("env: [{name: A, value: a}, {name: A, value: b}]"))
	add("port twice", nil, inContainer("ports: [{name: a, containerPort: 80}, {name: b, containerPort: 80}]"))
	add("unknown field", nil, inContainer("imagePolicy: Always"))
	add("recreate", nil, inSpec("strategy: {type: Recreate}"))
	add("scaled", inSpec("replicas: 1"), inSpec("replicas: 3"))
	changes[len(changes)-1].scales = true
	add("recreate after a whole rollingUpdate", inSpec("strategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"),
		inSpec("strategy: {type: Recreate}"))
	add("recreate after half a rollingUpdate", inSpec("strategy: {rollingUpdate: {maxSurge: 1}}"), inSpec("strategy: {type: Recreate}"))
	add("recreate with a null rollingUpdate", nil, inSpec("strategy: {type: Recreate, rollingUpdate: null}"))
	add("a field is dropped", inContainer("env: [{name: A, value: a}]"), nil)
	add("selector", nil, []string{"app: one", "app: two"})
	return changes
}

// refusedBy holds which tools refuse five of those changes. The recordings must agree with it.
var refusedBy = map[string][]string{
	"env twice":     {"helm4", "server-side", "flux"},
	"port twice":    {"helm4", "server-side", "flux"},
	"unknown field": {"helm4", "client-side", "server-side", "flux"},
	"recreate":      {"helm4", "server-side", "flux"},
	"scaled":        {"helm4"},
}
