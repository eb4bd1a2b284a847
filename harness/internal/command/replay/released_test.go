package replay

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/own"
)

// old gives the verdict on evidence as the first release wrote it.
func old(t *testing.T, ofRun, ofStep string) string {
	const step = `"from": "2026-01-01T12:00:00Z", "to": "2026-01-01T12:01:00Z", "drained": {}`
	text := `{"apiVersion": "rehearse/v1", "scenario": "a", "planned": 2, ` + ofRun + `
		"steps": [{"settled": {}, ` + step + `}, {"index": 1, ` + step + `, ` + ofStep + `}]}`
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, evidence.File), []byte(text), 0o600))
	run, err := evidence.Load(dir)
	require.NoError(t, err)
	judged := check.Judge(run)
	return judged.Outline() + fmt.Sprint(judged.Steps[1].Unavailable)
}

func TestEachFieldOfTheFirstReleaseIsConverted(t *testing.T) {
	const (
		settled = `"settled": {}`
		cart    = `"of": {"kind": "Service", "name": "cart"}`
		block   = `"pod": {"kind": "Pod", "name": "p"}, "node": "n", "cause": "never-allows"`
		restart = `"settled": {"lapses": [{"at": "2026-01-01T12:00:30Z", "restart": true, "node": "n",
			"pod": {"workload": {"kind": "Deployment", "name": "web"}}}]}`
	)
	operation := func(to string) string {
		return `"disruptions": [{"from": "2026-01-01T12:00:00Z", "to": "2026-01-01T12:00:` + to + `Z"}],`
	}
	for name, c := range map[string]struct{ ofRun, ofStep, want string }{
		"nothing wrong": {"", settled, "^pass"},
		"outages": {"", settled + `, "outages": [{"of": {"kind": "APIServer", "name": "kubernetes"}, "nanoseconds": 2000000000},
			{` + cart + `, "nanoseconds": 3000000000, "limitNanoseconds": 1000000000}]`,
			`(?s)^fail.*for 3s; the limit is 1s.*APIServer kubernetes 2 0.*Service cart 3 0`},
		"a missing Service":     {"", settled + `, "outages": [{` + cart + `, "missing": true}]`, "the cluster never had"},
		"a blocked trial drain": {"", settled + `, "blocks": [{` + block + `}]`, "1 failing undrainable .* never-allows"},
		"a blocked roll":        {"", settled + `, "blocks": [{"roll": true, ` + block + `}]`, "1 failing undrainable"},
		"a lost object":         {"", settled + `, "upgrade": {"lost": ["Namespace a"]}`, "Namespace a did not survive"},
		"an excused restart":    {operation("31"), restart, "^pass"},
		"a later restart":       {operation("29"), restart, "1 failing unhealthy"},
	} {
		assert.Regexp(t, c.want, old(t, c.ofRun, c.ofStep), name)
	}
}

// Every stored run is judged again, and must give what its own report says.
func TestEveryReleasedRunOpensWhole(t *testing.T) {
	reports, err := filepath.Glob(filepath.Join(own.Released(t, ""), "*", "*", "report.json"))
	require.NoError(t, err)
	require.NotEmpty(t, reports)
	findingsOf := func(s result.Scenario) (all []string) {
		for _, f := range s.Findings {
			all = append(all, fmt.Sprint(f.Step, f.ID, f.Status, f.Cause, f.CausedBy))
		}
		return all
	}
	for _, file := range reports {
		stored, err := outdir.Read(filepath.Dir(file))
		require.NoError(t, err)
		assert.Equal(t, finding.ExitPass, stored.ExitCode(), file)
		for _, then := range stored.Scenarios {
			judged, err := Judge(filepath.Join(filepath.Dir(file), then.Evidence), Options{})
			require.NoError(t, err)
			now := judged.Scenarios[0]
			assert.Equal(t, then.Verdict, now.Verdict, then.Name)
			assert.ElementsMatch(t, findingsOf(then), findingsOf(now), then.Name)
			require.Len(t, now.Steps, len(then.Steps))
			for i, step := range then.Steps {
				assert.Equal(t, step.Unavailable, now.Steps[i].Unavailable, then.Name)
			}
		}
	}
}
