package run_test

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

func withContainerField(image, field string) string {
	return strings.Replace(fake.Deployment("app", image, 1), "name: main,", "name: main, "+field+",", 1)
}

func configMap(name, data string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: " + name + "}\ndata: {" + data + "}"
}

func TestARenamedConfigMapFailsThoughNoPodRestarts(t *testing.T) {
	reader := withContainerField("app:1", "envFrom: [{configMapRef: {name: settings}}]")
	o := rehearsal{
		old: fake.Join(reader, configMap("settings", "")), next: fake.Join(reader, configMap("options", "")), fields: "drain: never",
	}.run(t)
	o.is(finding.Fail)
	assert.Contains(t, o.has("failing dangling removed").Message, "names ConfigMap default/settings (in envFrom)")
}

func TestTheChangesHaveKeysAndPermissionsAndNoValue(t *testing.T) {
	side := func(value string, resources ...string) string {
		secret := "apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData: {user: the-same-user, password: " + value + "}"
		return fake.Join(withRole("app:"+value[:1], resources...), configMap("settings", "kept: a, mode: "+value+"-mode"), secret)
	}
	o := rehearsal{
		old: side("1st-value", "configmaps", "nodes", "pods"), next: side("2nd-value", "pods"),
		programs: programs{"app:1": {Calls: []string{listConfigMaps}}},
	}.run(t)
	changes := o.Steps[1].Changes
	assert.Subset(t, changes.Changed, []string{"ClusterRole app", "ConfigMap default/settings", "Secret default/login"})
	assert.NotContains(t, changes.Changed, "ClusterRoleBinding app")
	assert.Equal(t, map[string][]string{"ConfigMap default/settings": {"mode"}, "Secret default/login": {"password"}}, changes.Keys)
	used := map[string]bool{}
	for _, p := range changes.TakenAway {
		used[p.Verb+" "+p.Resource] = p.Used
	}
	assert.Equal(t, map[string]bool{"list configmaps": true, "watch configmaps": false, "list nodes": false, "watch nodes": false}, used)
	saved, err := os.ReadFile(filepath.Join(o.dir, "evidence.json"))
	require.NoError(t, err)
	assert.NotContains(t, string(saved), "-value")
}

func TestOnlyASuspicionMakesTheWatchLonger(t *testing.T) {
	const probe = "livenessProbe: {httpGet: {path: /alive, port: 80}, initialDelaySeconds: 60, periodSeconds: 10, failureThreshold: 3}"
	answer := func(status int) func(*fake.Cluster) {
		return func(c *fake.Cluster) {
			c.OnProbe(func(kind.Probe) kind.ProbeResult { return kind.ProbeResult{Status: status} })
		}
	}
	watched := func(r rehearsal) float64 { return r.run(t).Checked.Watched[1].Seconds }
	assert.Less(t, watched(rehearsal{next: withContainerField("app:2", probe), prepare: answer(http.StatusOK)}), 15.0)
	assert.Greater(t, watched(rehearsal{next: withContainerField("app:2", probe), prepare: answer(http.StatusNotFound)}), 90.0)
}

func TestACrashQuotesItsError(t *testing.T) {
	log := []string{"starting", "PANIC: no checkpoint", "LOG: shut down"}
	o := rehearsal{programs: programs{"app:2": {Crashes: 1, Log: log}}}.run(t)
	assert.Equal(t, "container main exited with 1 (Error); it logged: PANIC: no checkpoint", o.has("failing unhealthy restarted").Quote)
}

func TestTheLogOfAStatefulSetsOldPodIsKept(t *testing.T) {
	set := func(image string) string {
		return strings.Replace(fake.Deployment("app", image, 1), "kind: Deployment", "kind: StatefulSet", 1)
	}
	o := rehearsal{
		old: set("app:1"), next: set("app:2"),
		programs: programs{"app:1": {Log: []string{"the first"}}, "app:2": {Log: []string{"the second"}}},
	}.run(t)
	for file, want := range map[string]string{"default_app-0_main_0.log": "the first", "default_app-0.2_main_0.log": "the second"} {
		log, err := os.ReadFile(filepath.Join(o.dir, "logs", file))
		require.NoError(t, err)
		assert.Contains(t, string(log), want)
	}
}
