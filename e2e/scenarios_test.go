//go:build e2e

package e2e

import (
	"context"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/e2e-framework/pkg/envconf"

	"github.com/kube-rehearse/rehearse/harness"
	"github.com/kube-rehearse/rehearse/harness/feature"
)

func TestScenarios(t *testing.T) {
	t.Parallel()
	paths := selectedPaths(t)
	if len(paths) == 0 {
		return // a part with tests alone
	}
	images := needs(t, paths)
	if *listing {
		// Subtests, so that -test.run picks among them.
		for name := range images {
			t.Run(name, func(*testing.T) { printNeeds(images[name]) })
		}
		return
	}
	for _, s := range load(t, paths...) {
		t.Run(s.Name(), func(t *testing.T) {
			requireImages(t, s.Name(), images[s.Name()])
			t.Parallel()
			testScenario(t, s)
		})
	}
}

func testScenario(t *testing.T, s *harness.Scenario) {
	more, ask := beyondExpect[s.Name()], inquiries[s.Name()]
	if !isLabScenario(t, s) {
		more, ask = nil, nil
	}
	judge := func(t *testing.T, result harness.Result) {
		require.Equal(t, harness.Pass, result.Verdict, "errors: %q; not reproduced: %q", result.Errors, result.NotReproduced)
		if ask != nil {
			require.True(t, result.Reproduced)
		}
		if more != nil {
			more(t, result)
		}
	}
	if ask != nil && !*recording {
		judge(t, runInquiry(t, s, ask))
		return
	}
	test(t, run(s).Assess("passes", func(ctx context.Context, t *testing.T, _ *envconf.Config) context.Context {
		judge(t, feature.Result(ctx))
		return ctx
	}))
}

// beyondExpect holds what a scenario's own expect cannot say: chains, quotes, advice and evidence.
// A name here or in inquiries that no scenario has fails make unit.
var beyondExpect = map[string]func(*testing.T, harness.Result){
	"kubespray-12487":        admissionPolicyChain,
	"calico-manifest-3.29.1": admissionPolicyChain,
	"denials": func(t *testing.T, r harness.Result) {
		silent := failing(t, r, "denial", "default/silent ")
		assert.NotContains(t, evidenceText(t, r, "logs/default_silent"), "forbidden", "no log mentions it")
		assert.Equal(t, []string{"secrets"}, silent.Rule.Resources)
		assert.Contains(t, failing(t, r, "denial", "default/unbound ").Advice, "ClusterRole unbound, which does not exist")
		assert.Contains(t, failing(t, r, "denial", "default/escalator ").Advice, `"pods"`)
		assert.False(t, slices.ContainsFunc(r.Findings, func(f harness.Finding) bool { return f.Kind == "unhealthy" }), "every pod stays Ready")
		assert.Contains(t, evidenceText(t, r, "logs/default_escalator"), "greeting: [redacted]")
		assert.NotContains(t, evidenceText(t, r, ""), "correct-horse-battery")
	},
	"budgets": func(t *testing.T, r harness.Result) {
		assertChain(t, r, failing(t, r, "undrainable", "default/unready "), "denial", "unhealthy", "undrainable")
		assert.Contains(t, failing(t, r, "undrainable", "default/overlapping").Quote, "more than one PodDisruptionBudget")
		assert.NotContains(t, evidenceText(t, r, "evidence.json"), "timed out", "no block waits for the timeout")
	},
	"unhealthy": func(t *testing.T, r harness.Result) {
		assert.Contains(t, failing(t, r, "unhealthy", "default/accountless").Quote, `serviceaccount "misspelt" not found`)
		assert.Contains(t, failing(t, r, "unhealthy", "default/crasher").Quote, "crashing, as told")
		assert.Contains(t, evidenceText(t, r, "logs/default_failing"), "no-such-flag")
	},
	"slow-start": func(t *testing.T, r harness.Result) {
		assert.Greater(t, r.Steps[0].Seconds, 70.0, "the pod was waited for")
	},
	"traefik-healthy": func(t *testing.T, r harness.Result) {
		dir := t.TempDir()
		_, err := harness.WriteReport(dir, []harness.Result{r})
		require.NoError(t, err)
		summary, err := os.ReadFile(filepath.Join(dir, "summary.md"))
		require.NoError(t, err)
		assert.Contains(t, []int{1, 2, 3}, strings.Count(string(summary), "warning: "), "the renamed API group is one warning")
	},
	"traefik-stale-crds-requests": func(t *testing.T, r harness.Result) {
		route := failing(t, r, "unavailable", "route.test")
		assert.Contains(t, route.Message+route.Quote, "404")
		assert.NotEmpty(t, route.CausedBy)
		assert.False(t, slices.ContainsFunc(r.Findings, func(f harness.Finding) bool {
			return f.Kind == "unavailable" && strings.Contains(f.Message, "shop.test")
		}), "the Ingress kept answering")
	},
	"hook-denied": func(t *testing.T, r harness.Result) {
		assertChain(t, r, failing(t, r, "upgrade-failed", "widget"), "denial", "upgrade-failed")
		assert.Contains(t, evidenceText(t, r, "logs/default_widget-migrate"), "configmaps is forbidden")
	},
	"kubernetes-1.30-to-1.31": upgradedTo("v1.31."),
	"kubernetes-1.33-to-1.34": upgradedTo("v1.34."),
	"kubernetes-1.35-to-1.37": upgradedTo("v1.37."),
	"pinned-volumes": func(t *testing.T, r harness.Result) {
		upgradedTo("v1.31.")(t, r)
		var unseen []string
		for _, check := range r.Checked.Checks {
			unseen = append(unseen, check.Unseen...)
		}
		assert.Contains(t, strings.Join(unseen, "\n"), "whether the pods of StatefulSet default/store can move")
		assert.Contains(t, strings.Join(unseen, "\n"), "some restarted there", "the roll would have stopped otherwise")
	},
	"three-control-planes": func(t *testing.T, r harness.Result) {
		// The others may answer while each restarts, so there need be no outage.
		assert.Contains(t, r.Kubernetes, "v1.31.")
	},
	"two-minors-remove-an-api":      upgradedTo("v1.32."),
	"kubespray-12487-control":       upgradedTo("v1.31."),
	"cilium-cluster-api-kubernetes": upgradedTo("v1.34."),
	"cilium-1.18-to-1.19": func(t *testing.T, r harness.Result) {
		assert.Contains(t, evidenceText(t, r, "evidence.json"), `"probes"`, "the network was checked")
		assert.True(t, slices.ContainsFunc(r.Findings, func(f harness.Finding) bool { return f.Resource == "leases" && f.Status == "allowed" }))
	},
	"cilium-45802-fixed": func(t *testing.T, r harness.Result) {
		assert.False(t, slices.ContainsFunc(r.Findings, func(f harness.Finding) bool { return f.Kind == "revoked" }))
	},
	"cluster-api-5342": func(t *testing.T, r harness.Result) {
		assert.Contains(t, failing(t, r, "denial", "clusterclasses").Quote, "failed to patch ClusterClass")
		assert.False(t, slices.ContainsFunc(r.Findings, func(f harness.Finding) bool { return f.Kind == "unhealthy" }), "the pod stays Ready")
	},
	"sylva-6560-policy": func(t *testing.T, r harness.Result) {
		stoppedRoll(t, r)
		assert.Equal(t, []string{"list", "watch"}, failing(t, r, "denial", "configmaps").Rule.Verbs)
	},
	"sylva-6560-binding": func(t *testing.T, r harness.Result) {
		stoppedRoll(t, r)
		denial := failing(t, r, "denial", "configmaps")
		assert.Contains(t, denial.Advice, "change that subject's namespace to calico-system")
		assert.Nil(t, denial.Rule)
	},
}

func admissionPolicyChain(t *testing.T, r harness.Result) {
	assertChain(t, r, failing(t, r, "unhealthy", "APIService"), "denial", "unhealthy", "unhealthy")
	denial := failing(t, r, "denial", "validatingadmissionpolicies.")
	assert.Contains(t, denial.Quote, "reflector.go", "the library's own informer made the call")
	assert.Equal(t, []string{"list", "watch"}, denial.Rule.Verbs)
}

func stoppedRoll(t *testing.T, r harness.Result) {
	assertChain(t, r, failing(t, r, "upgrade-failed", "node roll"), "denial", "unhealthy", "undrainable", "upgrade-failed")
	assert.Contains(t, failing(t, r, "undrainable", "stand-in-apiserver").Quote, "needs 1 healthy pods and has 0 currently")
}

func upgradedTo(version string) func(*testing.T, harness.Result) {
	return func(t *testing.T, r harness.Result) {
		assert.Contains(t, r.Kubernetes, version)
		require.Greater(t, len(r.Steps), 1)
		seconds := map[string]float64{}
		for _, outage := range r.Steps[1].Unavailable {
			seconds[outage.Object] = outage.Seconds
		}
		assert.Positive(t, seconds["APIServer kubernetes"], "the only API server was replaced")
		assert.Less(t, seconds["APIServer kubernetes"], r.Steps[1].Seconds, "and came back")
	}
}

func failing(t *testing.T, r harness.Result, kind harness.Kind, text string) harness.Finding {
	t.Helper()
	i := slices.IndexFunc(r.Findings, func(f harness.Finding) bool {
		return f.Kind == kind && f.Status == "failing" && strings.Contains(f.Message, text)
	})
	require.GreaterOrEqual(t, i, 0, "no failing %s mentions %q", kind, text)
	return r.Findings[i]
}

// assertChain follows a finding's first causes back to their root.
func assertChain(t *testing.T, r harness.Result, last harness.Finding, want ...harness.Kind) {
	t.Helper()
	got := []harness.Kind{last.Kind}
	for len(last.CausedBy) > 0 {
		cause := last.CausedBy[0]
		last = r.Findings[slices.IndexFunc(r.Findings, func(f harness.Finding) bool { return f.ID == cause && f.Status == "failing" })]
		got = slices.Insert(got, 0, last.Kind)
	}
	assert.Equal(t, want, got)
}

// evidenceText joins the files of evidence whose paths start with prefix.
func evidenceText(t *testing.T, r harness.Result, prefix string) string {
	t.Helper()
	var all strings.Builder
	dir := os.DirFS(filepath.Join(out.Out, r.Evidence))
	require.NoError(t, fs.WalkDir(dir, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !strings.HasPrefix(path, prefix) {
			return err
		}
		data, err := fs.ReadFile(dir, path)
		all.Write(data)
		return err
	}))
	require.NotZero(t, all.Len(), "no evidence at %q", prefix)
	return all.String()
}
