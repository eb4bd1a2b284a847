//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness"
)

// listPods leaves out the static pods, which no drain moves.
const listPods = `kubectl --kubeconfig=/etc/kubernetes/admin.conf get pods -A -l 'tier!=control-plane' --no-headers ` +
	`-o custom-columns=:metadata.name,:metadata.uid,:spec.nodeName,:metadata.deletionTimestamp`

// onProgress holds the run up while it hears of a line.
type onProgress func(text string)

func (onProgress) Doing(string, string)  {}
func (f onProgress) Done(_, text string) { f(text) }

func TestStartingStackIsLeftAsInstalled(t *testing.T) {
	u := newUser(t)
	u.write("pods.yaml", fmt.Sprintf(`
apiVersion: rehearse/v1
kind: Scenario
name: left-as-installed
settle: 3s
stack:
  kubernetes: 1.31
  widget: {helm: {chart: %q, values: {replicas: 2, budgets: [{maxUnavailable: 1}]}}}
steps:
  - name: list the pods
    run: |
      "$REHEARSE_ENGINE" exec "$REHEARSE_CLUSTER-control-plane" %s >at-step-1
`, inRepository(t, "fixtures/charts/widget"), listPods))

	var cluster, installed string
	options := harness.RunOptions{Out: u.path("out"), Progress: onProgress(func(text string) {
		t.Log(text)
		if cluster == "" {
			cluster = clusterName.FindString(text)
		}
		if strings.Contains(text, "starting stack: settled") {
			installed = u.engine("exec", cluster+"-control-plane", "sh", "-c", listPods)
		}
	})}
	result := load(t, u.path("pods.yaml"))[0].Run(interrupted, options)

	require.Equal(t, harness.Pass, result.Verdict, result.Errors)
	require.Equal(t, 2, strings.Count(installed, "widget-"), installed)
	assert.Regexp(t, `(?m)^widget-.*-worker `, installed, "the worker was Ready in time to get a replica")
	assert.Equal(t, installed, strings.TrimSpace(u.read("at-step-1")))
}
