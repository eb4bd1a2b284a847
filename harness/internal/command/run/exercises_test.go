package run_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

const (
	readyItem = `{apiVersion: shop.test/v1, kind: Item, metadata: {name: %s, finalizers: [%s]},
  spec: {output: first-tls, input: login}, status: {conditions: [{type: Ready, status: "True"}]}}`
	// The first Secret is as a controller would have made it for the Item.
	itemsSecrets = `{apiVersion: v1, kind: Secret,
  metadata: {name: first-tls, namespace: default, annotations: {for: first}}}
---
{apiVersion: v1, kind: Secret, metadata: {name: login, namespace: default}}`
)

func TestACopyIsMadeBeforeAndAfterAndLeavesNoTrace(t *testing.T) {
	for want, lastWorking := range map[finding.Verdict]string{finding.Pass: "1", finding.Fail: "0"} {
		var mu sync.Mutex
		var sent []string
		controller := func(c *fake.Cluster) {
			c.Intercept(func(r fake.Request) error {
				var made struct{ Metadata struct{ Name string } }
				if r.Resource != "items" || json.Unmarshal(r.Body, &made) != nil || !evidence.IsOfCopy(made.Metadata.Name) {
					return nil
				}
				mu.Lock()
				defer mu.Unlock()
				sent = append(sent, string(r.Body))
				if name := made.Metadata.Name; strings.Split(name, "-")[2] <= lastWorking {
					time.AfterFunc(time.Second, func() { c.Apply(fmt.Sprintf(readyItem, name, "shop.test/clean-up")) })
				}
				return nil
			})
		}
		stack := func(image string) string {
			return fake.Join(itemCRD, fake.Deployment("app", image, 1), fmt.Sprintf(readyItem, "first", ""))
		}
		o := rehearsal{
			old: stack("app:1"), next: stack("app:2"), prepare: controller,
			at: moments{"step 0: waiting for Deployment default/app": func(o *outcome) {
				o.cluster.Apply(fake.Join(fmt.Sprintf(readyItem, "first", ""), itemsSecrets))
			}},
		}.run(t)
		o.is(want)
		require.NotEmpty(t, sent)
		assert.Contains(t, sent[0], `"spec":{"input":"login","output":"rehearse-copy-0-0-0"}`)
		assert.True(t, o.evidence.Steps[0].Exercises.Copies[0].Ready)
		assert.Empty(t, o.Steps[1].Changes.Added)
		if want == finding.Fail {
			assert.Equal(t, "Item default/first", o.has("failing unhealthy no-new-work").Object)
		}
	}
}

func TestAChartsTestsRunBeforeAndAfter(t *testing.T) {
	const tests = `{apiVersion: v1, kind: ConfigMap, metadata: {name: z-script, annotations: {helm.sh/hook: test}}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: check, annotations: {helm.sh/hook: test}}
spec:
  backoffLimit: 0
  template: {spec: {restartPolicy: Never, containers: [{name: main, image: "{{ .Values.test }}"}]}}`
	run := func(before, after string) *outcome {
		return rehearsal{
			stack: `kubernetes: "1.31", app: {helm: {chart: chart, values: {tag: 1, test: "` + before + `"}}}`,
			steps: `{upgrade: {app: {helm: {values: {tag: 2, test: "` + after + `"}}}}}`,
			files: map[string]string{
				"chart/Chart.yaml":           "{apiVersion: v2, name: app, version: 1.0.0}",
				"chart/templates/app.yaml":   fake.Deployment("app", "app:v{{ .Values.tag }}", 1),
				"chart/templates/tests.yaml": tests,
			},
			programs: programs{"fails": {Crashes: fake.Always, Log: []string{"wanted 3 rows"}}, "absent": {PullFails: true}},
		}.run(t)
	}
	o := run("passes", "passes")
	o.is(finding.Pass)
	assert.Equal(t, 1, o.Checked.Workloads[0].Tests)

	o = run("passes", "fails")
	o.is(finding.Fail)
	assert.Len(t, o.Findings, 1, "the test's own pod is no unhealthy workload")
	assert.Contains(t, o.has("failing unhealthy test-failed").Quote, "wanted 3 rows")

	for _, image := range []string{"fails", "absent"} {
		o = run(image, image)
		o.is(finding.Pass)
		assert.Empty(t, o.Findings)
		assert.Contains(t, fmt.Sprint(o.Checked.Checks), "the test check of app")
	}
}
