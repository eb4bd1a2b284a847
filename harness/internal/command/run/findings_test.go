package run_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

func withRole(image string, resources ...string) string {
	return fake.Join(fake.Role("app", resources...), fake.Deployment("app", image, 1))
}

func TestADenialComesWithItsRuleAndWhatItBroke(t *testing.T) {
	o := rehearsal{
		old: withRole("app:1", "pods"), next: withRole("app:2", "pods"), timeout: "5m",
		programs: programs{"app:2": {Calls: []string{listConfigMaps}, NeedsCalls: true}},
	}.run(t)
	o.is(finding.Fail)
	denial := o.has("failing denial authorizer")
	assert.Equal(t, "system:serviceaccount:default:app", denial.Subject)
	assert.Contains(t, denial.Quote, "cannot list")
	require.NotNil(t, denial.Rule)
	assert.Equal(t, []string{"configmaps"}, denial.Rule.Resources)
	assert.Contains(t, denial.Rule.Verbs, "list")
	assert.Equal(t, []string{denial.ID}, o.has("failing unhealthy not-rolled-out").CausedBy)
	assert.Less(t, o.Steps[1].Seconds, 150.0, "waiting cannot help, so the step does not sit out its timeout")
}

// run compares the advice with that from the saved evidence.
func TestABrokenBindingGetsAdviceInPlaceOfARule(t *testing.T) {
	for advice, edit := range map[string][2]string{
		"does not exist":                 {"ClusterRole, name: app}", "ClusterRole, name: absent}"},
		"the account in namespace other": {"namespace: default}]", "namespace: other}]"},
	} {
		t.Run(advice, func(t *testing.T) {
			denial := rehearsal{
				next:     strings.Replace(withRole("app:2", "configmaps"), edit[0], edit[1], 1),
				programs: programs{"app:2": {Calls: []string{listConfigMaps}}},
			}.run(t).has("failing denial authorizer")
			assert.Contains(t, denial.Advice, advice)
			assert.Nil(t, denial.Rule)
		})
	}
}

func TestDenialsThatDoNotFailARun(t *testing.T) {
	lists := fake.Program{Calls: []string{listConfigMaps}}
	grant := func(o *outcome) {
		time.Sleep(3 * time.Second)
		o.cluster.Apply(fake.Role("app", "configmaps"))
	}
	for status, r := range map[string]rehearsal{
		"preexisting": {programs: programs{"app:1": lists, "app:2": lists}},
		"allowed":     {programs: programs{"app:2": lists}, fields: "allow: [{kind: denial, reason: known}]"},
		"healed":      {programs: programs{"app:2": lists}, at: moments{"step 1: waiting": grant}},
	} {
		t.Run(status, func(t *testing.T) {
			o := r.run(t)
			o.is(finding.Pass)
			assert.Equal(t, "configmaps", o.has(status+" denial authorizer").Resource)
		})
	}
}

func TestAnOpenWatchThatLosesItsPermissionIsRevoked(t *testing.T) {
	o := rehearsal{
		old: withRole("app:1", "configmaps"), next: withRole("app:1", "pods"), fields: "drain: never",
		programs: programs{"app:1": {Calls: []string{listConfigMaps + "?watch=true"}}},
	}.run(t)
	o.is(finding.Fail)
	assert.Equal(t, "configmaps", o.has("failing revoked").Resource)
	assert.Empty(t, o.ofKind(finding.Denial))
}

func TestACrashLoopIsOneFinding(t *testing.T) {
	o := rehearsal{steps: upgradeApp + ", " + waitForApp, programs: programs{"app:2": {Crashes: fake.Always}}}.run(t)
	o.is(finding.Fail)
	assert.Len(t, o.Steps, 3)
	require.Len(t, o.ofKind(finding.Unhealthy), 1, o.summary())
	assert.Equal(t, 1, o.ofKind(finding.Unhealthy)[0].Step)
}

func TestAPodThatRestartsOnceGetsItsWholeTimeout(t *testing.T) {
	o := rehearsal{
		timeout: "5m", fields: "drain: never", programs: programs{"app:2": {Crashes: 1, StartTime: 100 * time.Second}},
	}.run(t)
	o.has("failing unhealthy restarted")
	assert.Len(t, o.ofKind(finding.Unhealthy), 1, "it did not stall")
	assert.Greater(t, o.Steps[1].Seconds, 100.0)
}

func TestAPullIsNeverAFinding(t *testing.T) {
	t.Run("within the timeout", func(t *testing.T) {
		o := rehearsal{timeout: "60s", programs: programs{"app:2": {PullTime: 45 * time.Second}}}.run(t)
		o.is(finding.Pass)
		assert.Empty(t, o.Findings)
	})
	for why, program := range map[string]fake.Program{
		"still pulling an image": {PullTime: time.Hour}, "cannot pull an image": {PullFails: true},
	} {
		t.Run(why, func(t *testing.T) {
			o := rehearsal{programs: programs{"app:2": program}}.run(t)
			o.cannotTell(why)
			o.cannotTell("app:2")
			assert.Empty(t, o.Findings)
			assert.True(t, check.InfrastructureFault(o.evidence))
		})
	}
}

func TestAnUnreadableReadyObjectDoesNotLoseTheDenials(t *testing.T) {
	const gate = "apiVersion: v1\nkind: ResourceQuota\nmetadata: {name: gate}"
	o := rehearsal{
		stack: `kubernetes: "1.31", app: {manifests: [old.yaml], ready: [{kind: ResourceQuota, name: gate}]}`,
		old:   fake.Join(withRole("app:1", "pods"), gate), next: fake.Join(withRole("app:2", "pods"), gate),
		programs: programs{"app:2": {Calls: []string{listConfigMaps}}},
		at: moments{"step 1, ": func(o *outcome) {
			o.cluster.Intercept(func(r fake.Request) error {
				if r.Resource == "resourcequotas" && r.Verb == "list" {
					return apierrors.NewInternalError(errors.New("conversion failed"))
				}
				return nil
			})
		}},
	}.run(t)
	o.is(finding.Fail)
	o.has("failing denial authorizer")
	assert.Contains(t, o.has("failing unhealthy not-ready").Quote, "conversion failed")
}

func TestAnOutageBeyondItsLimitIsAFinding(t *testing.T) {
	const service = "apiVersion: v1\nkind: Service\nmetadata: {name: app}\nspec: {selector: {app: app}}"
	recreated := fake.Deployment("app", "app:2", 1) + "\n  strategy: {type: Recreate}"
	o := rehearsal{
		old: fake.Join(fake.Deployment("app", "app:1", 1), service), next: fake.Join(recreated, service),
		fields:   "availability: [{service: default/app, maxUnavailable: 2s}]",
		programs: programs{"app:2": {StartTime: 6 * time.Second}},
	}.run(t)
	o.is(finding.Fail)
	assert.Equal(t, "Service default/app", o.has("failing unavailable").Object)
}

func TestAnAPIServiceIsUnhealthyBecauseOfItsBackend(t *testing.T) {
	const api = `apiVersion: v1
kind: Service
metadata: {name: app}
spec: {selector: {app: app}}
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.shop.test}
spec: {group: shop.test, version: v1, service: {namespace: default, name: app}}`
	o := rehearsal{
		old: fake.Join(fake.Deployment("app", "app:1", 1), api), steps: waitForApp, timeout: "15s",
		at: moments{"step 1, ": func(o *outcome) { o.cluster.SetProgram("app:1", fake.Program{NeverReady: true}) }},
	}.run(t)
	assert.Equal(t, []string{o.has("failing unhealthy not-ready").ID}, o.has("failing unhealthy unavailable").CausedBy)
}
