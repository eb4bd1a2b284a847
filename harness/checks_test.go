package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

var briefly = CheckOptions{Timeout: 30 * time.Second, Settle: 4 * time.Second}

// inUse runs a test on a cluster that has had these objects for a while, and checks that nothing in it was changed.
func inUse(t *testing.T, manifest string, test func(*testing.T, *fake.Cluster)) {
	synctest.Test(t, func(t *testing.T) {
		c := fake.Start(t)
		c.SetProgram("denied", fake.Program{Calls: []string{"GET /api/v1/configmaps"}})
		c.SetProgram("crashes", fake.Program{Crashes: fake.Always})
		c.SetProgram("endless", fake.Program{NeverReady: true})
		c.SetProgram("missing", fake.Program{PullFails: true})
		c.Apply(manifest)
		time.Sleep(10 * time.Second)
		test(t, c)
		for _, w := range c.Writes() {
			assert.True(t, w.DryRun || w.Resource == "subjectaccessreviews", "it wrote: %+v", w)
		}
	})
}

// requireResult wants these findings among the result's, each as "failing unhealthy crashing".
func requireResult(t *testing.T, result Result, verdict Verdict, findings ...string) {
	t.Helper()
	labels := []string{}
	for _, f := range result.Findings {
		labels = append(labels, fmt.Sprintf("%s %s %s", f.Status, f.Kind, f.Cause))
	}
	require.Equal(t, verdict, result.Verdict, "%q %q", labels, result.Errors)
	require.Subset(t, labels, findings)
}

func TestCheck(t *testing.T) {
	app, denied := fake.Deployment("app", "app", 2), fake.Deployment("reader", "denied", 1)
	const denial = "failing denial authorizer"
	for _, c := range []struct {
		name, manifest string
		allow          []Allowance
		verdict        Verdict
		findings       []string
	}{
		{name: "a healthy cluster", manifest: fake.Join(app, fake.Budget("app", 1)), verdict: Pass},
		{name: "a running Job", manifest: fake.Job("backup", "endless"), verdict: Pass},
		{
			name: "a failed Job", manifest: fake.Job("backup", "crashes"),
			verdict: Fail, findings: []string{"failing unhealthy failed"},
		},
		{name: "a denial in a log", manifest: denied, verdict: Fail, findings: []string{denial}},
		{
			name: "an allowed denial", manifest: denied, allow: []Allowance{{Kind: "denial", Reason: "known"}},
			verdict: Pass, findings: []string{"allowed denial authorizer"},
		},
		{
			name: "ImagePullBackOff beside a denial", verdict: Fail, findings: []string{denial},
			manifest: fake.Join(denied, fake.Deployment("app", "missing", 1)),
		},
		{
			name: "a budget that allows nothing", manifest: fake.Join(app, fake.Budget("app", 2)),
			verdict: Fail, findings: []string{"failing undrainable never-allows"},
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			inUse(t, c.manifest, func(t *testing.T, cluster *fake.Cluster) {
				options := briefly
				options.Allow = c.allow
				requireResult(t, Check(t.Context(), cluster.RESTConfig(), options), c.verdict, c.findings...)
			})
		})
	}
}

func TestAnOldAuditLogHidesNoDenialInAPodsLog(t *testing.T) {
	const event = `{"auditID":"%[1]d","stage":"ResponseComplete","requestURI":"/api/v1/configmaps","verb":"list",` +
		`"user":{"username":%[2]q},"objectRef":{"resource":"configmaps"},"responseStatus":{"code":%[3]d},` +
		`"requestReceivedTimestamp":"1999-01-0%[1]dT00:00:00Z","annotations":{"authorization.k8s.io/decision":%[4]q}}` + "\n"
	inUse(t, fake.Deployment("reader", "denied", 1), func(t *testing.T, cluster *fake.Cluster) {
		subject := Check(t.Context(), cluster.RESTConfig(), briefly).Findings[0].Subject
		healed := fmt.Sprintf(event, 1, subject, 403, "forbid") + fmt.Sprintf(event, 2, subject, 200, "allow")
		options := briefly
		options.AuditLogs = []string{filepath.Join(t.TempDir(), "audit.log")}
		require.NoError(t, os.WriteFile(options.AuditLogs[0], []byte(healed), 0o600))
		requireResult(t, Check(t.Context(), cluster.RESTConfig(), options), Fail, "failing denial authorizer")
	})
}

func TestCheckWithoutAPermission(t *testing.T) {
	for _, c := range []struct {
		resource string
		// verdict is Fail if the denial can still be found. An Error must say why.
		verdict Verdict
		why     string
	}{
		{"pods", Error, "reading the cluster"},
		{"pods/log", Error, "may not read the logs"},
		{"pods/eviction", Fail, "asking for an eviction"},
		{"secrets", Fail, ""},
		{"events", Fail, ""},
		{"clusterroles", Fail, ""},
		{"subjectaccessreviews", Fail, ""},
	} {
		t.Run(c.resource, func(t *testing.T) {
			manifest := fake.Join(fake.Deployment("app", "denied", 2), fake.Budget("app", 1))
			inUse(t, manifest, func(t *testing.T, cluster *fake.Cluster) {
				cluster.Intercept(func(r fake.Request) error {
					if r.FullResource() != c.resource {
						return nil
					}
					why := fmt.Sprintf(`User "me" cannot %s resource %q in API group %q at the cluster scope`,
						r.Verb, c.resource, r.Group)
					return apierrors.NewForbidden(schema.GroupResource{Resource: r.Resource}, r.Name, errors.New(why))
				})
				result := Check(t.Context(), cluster.RESTConfig(), briefly)
				requireResult(t, result, c.verdict)
				if c.why == "" {
					assert.Empty(t, result.Errors)
				} else {
					assert.Contains(t, strings.Join(result.Errors, "\n"), c.why)
				}
				for _, f := range result.Findings {
					assert.Equal(t, Kind("denial"), f.Kind)
					assert.Equal(t, c.resource == "secrets", f.Quote == "", "only a scrubbed log is quoted")
				}
			})
		})
	}
}

func TestBeforeAndAfter(t *testing.T) {
	app := func(image string) string { return fake.Deployment("app", image, 1) }
	for _, c := range []struct {
		name, before, upgrade string
		verdict               Verdict
		findings              []string
	}{
		{"a clean upgrade", app("app:1"), app("app:2"), Pass, nil},
		{
			"a Job that had failed", fake.Job("old", "crashes"), app("app:2"),
			Pass, []string{"preexisting unhealthy failed"},
		},
		{"a Job that was running", fake.Job("old", "endless"), app("app:2"), Pass, nil},
		{"an image that was missing", fake.Deployment("old", "missing", 1), app("app:2"), Pass, nil},
		{
			"an old denial", fake.Deployment("old", "denied", 1), app("app:2"),
			Pass, []string{"preexisting denial authorizer"},
		},
		{"a new denial", app("app:1"), app("denied"), Fail, []string{"failing denial authorizer"}},
		{"a new Job that fails", app("app:1"), fake.Job("new", "crashes"), Fail, []string{"failing unhealthy failed"}},
		{"a new crash loop", app("app:1"), app("crashes"), Fail, []string{"failing unhealthy crashing"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			inUse(t, c.before, func(t *testing.T, cluster *fake.Cluster) {
				checks := Before(t.Context(), cluster.RESTConfig(), briefly)
				cluster.Apply(c.upgrade)
				requireResult(t, checks.After(t.Context()), c.verdict, c.findings...)

				again := checks.After(t.Context())
				assert.Equal(t, Error, again.Verdict)
				assert.Contains(t, again.Errors, "the checks have ended")
			})
		})
	}
}
