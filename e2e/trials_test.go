//go:build e2e

package e2e

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness"
)

// inquiry asks more of a scenario. Its first run stands for the scenario's own, which saves a cluster.
type inquiry struct {
	*testing.T
	*harness.Trial
}

// runInquiry gives the result of the scenario as it is written, whose evidence it copies to where every other scenario's is.
func runInquiry(t *testing.T, s *harness.Scenario, ask func(inquiry)) harness.Result {
	folder := filepath.Join("trials", s.Name())
	q := inquiry{t, s.Trial(harness.RunOptions{Out: filepath.Join(out.Out, folder), Progress: logged{t}})}
	var results []harness.Result
	q.Ran = func(r harness.Result) {
		results = append(results, r)
		saveResult(t, filepath.Join(out.Out, folder), r)
		if len(results) == 1 {
			require.NotEmpty(t, r.Evidence)
			own := filepath.Join(out.Out, r.Evidence)
			require.NoError(t, os.RemoveAll(own))
			require.NoError(t, os.CopyFS(own, os.DirFS(filepath.Join(out.Out, folder, r.Evidence))))
		}
		_, err := harness.WriteReport(filepath.Join(out.Out, folder), results)
		assert.NoError(t, err)
	}
	ask(q)
	return results[0]
}

type logged struct{ *testing.T }

func (logged) Doing(string, string)         {}
func (l logged) Done(scenario, text string) { l.Logf("%s: %q", scenario, text) }

func (q inquiry) concluded(want, got harness.Verdict, lines []string) string {
	q.Helper()
	text := strings.Join(lines, "\n")
	q.Log("\n" + text)
	require.Equal(q, want, got)
	return text
}

type provedFix struct {
	harness.Candidate
	manifest, said string
}

// fix proves what it finds by the green run of Verify, on the file that it writes.
func (q inquiry) fix() provedFix {
	found, err := q.Fix(interrupted, harness.FixOptions{Markers: true})
	require.NoError(q, err)
	said := q.concluded(harness.Pass, found.Verdict, found.Lines)
	manifest, err := os.ReadFile(found.Candidate.Manifests[0])
	require.NoError(q, err)
	q.Log("\n" + string(manifest))
	assert.NotContains(q, string(manifest), "*")
	assert.NotContains(q, said, "never used")
	return provedFix{found.Candidate, string(manifest), said}
}

// rejects verifies the fix with one text in place of another, and wants the denial back.
func (q inquiry) rejects(fix provedFix, text, with, denial string) {
	require.Contains(q, fix.manifest, text)
	fix.Manifests = []string{filepath.Join(q.TempDir(), "spoilt.yaml")}
	require.NoError(q, os.WriteFile(fix.Manifests[0], []byte(strings.Replace(fix.manifest, text, with, 1)), 0o600))
	v, err := q.Verify(interrupted, fix.Candidate)
	require.NoError(q, err)
	assert.Regexp(q, "may not .*"+denial, q.concluded(harness.Fail, v.Verdict, v.Lines))
}

var inquiries = map[string]func(inquiry){
	"kubespray-12487": func(q inquiry) {
		fix := q.fix()
		assert.Contains(q, fix.manifest, "resources: [validatingadmissionpolicies, validatingadmissionpolicybindings], verbs: [list, watch]")
		assert.Regexp(q, `belong in ClusterRole stand-in-apiserver \(.*server\.yaml`, fix.said)
		assert.Contains(q, fix.said, "+kubebuilder:rbac:groups=admissionregistration.k8s.io,")
		q.rejects(fix, ", validatingadmissionpolicybindings", "", "validatingadmissionpolicybindings")
	},
	"sylva-6560-policy": func(q inquiry) {
		fix := q.fix()
		assert.Contains(q, fix.manifest, "resources: [configmaps], verbs: [list, watch]")
		q.rejects(fix, "namespace: calico-system", "namespace: calico-apiserver", "configmaps")
	},
	"sylva-6560-binding": func(q inquiry) {
		fix := q.fix()
		assert.Contains(q, fix.said, "change that subject's namespace to calico-system")
		assert.NotContains(q, fix.manifest, "rules:")
	},
	"cluster-api-5342": func(q inquiry) {
		fix := q.fix()
		assert.Contains(q, fix.said, "belong in ClusterRole capi-manager-role", "not in the role that aggregates it")
		q.rejects(fix, "name: capi-manager\n", "name: default\n", "clusterclasses")
	},
	"kubespray-b8541962f3":          fixesKubespraysRole,
	"kubespray-b8541962f3-stand-in": fixesKubespraysRole,
	"hidden-denials": func(q inquiry) {
		fix := q.fix()
		rules := regexp.MustCompile(`  - \{.*resources: \[(\w+)\], verbs: \[list, watch\]\}\n`).FindAllStringSubmatch(fix.manifest, -1)
		require.Len(q, rules, 3)
		assert.Equal(q, 3, strings.Count(fix.manifest, "verbs:"))
		assert.Equal(q, 2, strings.Count(fix.manifest, "\nkind: Role\n"), "two of the calls stay in a namespace")
		for _, rule := range rules {
			q.rejects(fix, rule[0], "", rule[1])
		}
	},
	"broken-bindings": func(q inquiry) {
		fix := q.fix()
		assert.Contains(q, fix.said, "ClusterRoleBinding stale still names the account in namespace elsewhere")
		assert.Contains(q, fix.said, "names ClusterRole roleless, which does not exist")
		assert.NotRegexp(q, `rehearse-fix\.default\.(stale|roleless)`, fix.manifest, "a new role would only paper over them")
		assert.Contains(q, fix.manifest, "resources: [configmaps], resourceNames: [\"state\"], verbs: [patch]")
		assert.Contains(q, fix.manifest, "resources: [configmaps], verbs: [create]")
	},
	"wrong-port": func(q inquiry) {
		blame := q.Bisect(interrupted)
		q.concluded(harness.Pass, blame.Verdict, blame.Lines)
		assert.Equal(q, [][]string{{"shop"}}, blame.Culprits)

		patch := filepath.Join(q.TempDir(), "port.yaml")
		fix := "[{kind: Service, merge: {spec: {ports: [{port: 8080, targetPort: 8080}]}}}]"
		require.NoError(q, os.WriteFile(patch, []byte(fix), 0o600))
		v, err := q.Verify(interrupted, harness.Candidate{Patches: []string{"shop=" + patch}})
		require.NoError(q, err)
		q.concluded(harness.Pass, v.Verdict, v.Lines)
	},
	"kubespray-12487-as-reported": func(q inquiry) {
		blame := q.Bisect(interrupted)
		assert.Regexp(q, `not to blame: kubernetes 1\.30\.\d+ → 1\.31\.\d+`, q.concluded(harness.Pass, blame.Verdict, blame.Lines))
		assert.Equal(q, [][]string{{"stand-in-apiserver"}}, blame.Culprits)
	},
}

func fixesKubespraysRole(q inquiry) {
	fix := q.fix()
	assert.Contains(q, fix.said, "cilium-operator-cr.yml.j2")
	q.rejects(fix, ", ciliumbgpnodeconfigoverrides", "", "ciliumbgpnodeconfigoverrides")
}

func TestBisectFindsTheFirstBadVersion(t *testing.T) {
	u := newUser(t)
	said := u.says(0, "bisect", inRepository(t, night), "--only", "kubernetes=1.30,to=1.1", "--versions", "to=1.1,1.2,1.3,1.4")
	assert.Contains(t, said, "first bad: to=1.3; the last good is 1.2")
}

func TestVerify(t *testing.T) {
	u := newUser(t)
	verify := []string{"verify", inRepository(t, night), "--fix-values", "widget=fix.yaml", "--only"}
	u.write("fix.yaml", `rules: [{apiGroups: [""], resources: [configmaps, secrets], verbs: [list, watch]}]`)
	r := u.start(append(verify, "kubernetes=1.31,to=1.3", "--interactive")...)
	enter := func(fix string) {
		u.write("fix.yaml", fix)
		_, err := io.WriteString(r.input, "\n")
		require.NoError(t, err)
	}
	r.until("ready for the fix")
	enter("rules: [")
	r.until("fix.yaml")
	// This would pass if anything were left of the first fix.
	enter(`rules: [{apiGroups: [""], resources: [secrets], verbs: [list, watch]}]`)
	r.until("with-fix-3: creating cluster")
	require.NoError(t, r.input.Close())
	r.ends(1)
	assert.Regexp(t, `\nverified: .*\nadded, and used:\n.*\n.*\[configmaps\].*\nadded, and never used in this run:\n.*\n.*\[secrets\].*DANGEROUS`+
		`(?s:.*)\nnot verified: .*\n.*may not list configmaps`, r.stdout.String())
	tries, _ := filepath.Glob(u.path("rehearse-out/*.with-fix*"))
	assert.Len(t, tries, 2, "the cluster that no fix came for leaves nothing")

	assert.Contains(t, u.says(1, append(verify, "kubernetes=1.31,to=1.1")...), "never red")
}
