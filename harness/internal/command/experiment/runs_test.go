package experiment_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/experiment"
	"github.com/kube-rehearse/rehearse/harness/internal/command/run"
	"github.com/kube-rehearse/rehearse/harness/internal/command/suite"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

// The version of app decides what it needs. Its role never has more than pods.
var needs = map[string][]string{
	"app:3": {"GET /api/v1/configmaps"},
	"app:4": {"GET /api/v1/configmaps"},
	"app:5": {"GET /api/v1/configmaps", "GET /api/v1/services", "GET /api/v1/endpoints"},
	"app:6": {"GET /api/v1/secrets"},
}

const scenario = `timeout: 40s
settle: 3s
drain: never
vars: {to: "1"}
stack: {kubernetes: "1.31", db: {manifests: [db-1.yaml]}, app: {manifests: [app-1.yaml]}}
steps:
  - upgrade: {db: {manifests: [db-2.yaml]}}
  - upgrade: {app: {manifests: ["app-${to}.yaml"]}}
`

type study struct {
	*experiment.Trial
	t        *testing.T
	dir, out string
	clusters []*fake.Cluster
	creating sync.Mutex
	// engineErr keeps any more clusters from being made.
	engineErr error
	// once holds the programs that the first cluster has in place of the usual ones.
	once map[string]fake.Program
}

// upgradingTo studies the upgrade of db, which is harmless, and then that of app to a version.
func upgradingTo(t *testing.T, version string, test func(*testing.T, *study)) {
	t.Setenv("REHEARSE_CONFIG", "")
	files := map[string]string{}
	for _, v := range strings.Fields("1 2 3 4 5 6") {
		files["db-"+v+".yaml"] = fake.Deployment("db", "db:"+v, 1)
		files["app-"+v+".yaml"] = fake.Join(fake.Role("app", "pods"), fake.Deployment("app", "app:"+v, 1))
	}
	path := fake.WriteScenario(t, scenario, files)
	loaded, err := suite.One(t.Context(), path, suite.LoadOptions{Set: map[string]string{"to": version}}, nil)
	require.NoError(t, err)
	synctest.Test(t, func(t *testing.T) {
		s := &study{t: t, dir: filepath.Dir(path), out: t.TempDir()}
		loaded.Machine.NewCluster = s.newCluster
		s.Trial = experiment.New(loaded, suite.RunOptions{Out: s.out})
		test(t, s)
		for _, c := range s.clusters {
			assert.Contains(t, c.Calls(), "Delete")
		}
	})
}

func (s *study) newCluster(_ context.Context, spec kindspec.Spec) (run.Cluster, error) {
	if s.engineErr != nil {
		return nil, s.engineErr
	}
	c := fake.New(s.t, spec)
	for image, calls := range needs {
		c.SetProgram(image, fake.Program{Calls: calls, NeedsCalls: true, CallsInTurn: true})
	}
	s.creating.Lock()
	defer s.creating.Unlock()
	for image, program := range s.once {
		c.SetProgram(image, program)
	}
	s.once = nil
	s.clusters = append(s.clusters, c)
	return c, nil
}

func (s *study) write(name, text string) string {
	path := filepath.Join(s.dir, name)
	require.NoError(s.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (s *study) granting(resources ...string) plan.Candidate {
	return plan.Candidate{Manifests: []string{s.write("candidate.yaml", fake.Role("app", resources...))}}
}

func TestVerify(t *testing.T) {
	for _, c := range []struct {
		name, version, grant string
		verdict              finding.Verdict
		gist                 string
		clusters             int
	}{
		{"the right fix", "3", "configmaps", finding.Pass, "verified", 2},
		{"the wrong fix", "3", "services", finding.Fail, "still red", 2},
		{"nothing to fix", "2", "configmaps", finding.Fail, "never red", 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			upgradingTo(t, c.version, func(t *testing.T, s *study) {
				v, err := s.Verify(t.Context(), s.granting("pods", c.grant))
				require.NoError(t, err)
				require.Equal(t, c.verdict, v.Verdict, v.Lines)
				assert.Contains(t, v.Lines[0], c.gist)
				assert.Len(t, s.clusters, c.clusters)
			})
		})
	}
}

func TestVerifyTellsWhichGrantsWereUsed(t *testing.T) {
	upgradingTo(t, "3", func(t *testing.T, s *study) {
		v, err := s.Verify(t.Context(), s.granting("pods", "configmaps", "services"))
		require.NoError(t, err)
		var used []string
		for _, added := range v.Added {
			if added.Used {
				used = append(used, added.Verb+" "+added.Resource)
			}
		}
		assert.Len(t, v.Added, 4)
		assert.Equal(t, []string{"list configmaps"}, used)
	})
}

func TestFixFindsDenialsThatHideEachOtherInOneCluster(t *testing.T) {
	upgradingTo(t, "5", func(t *testing.T, s *study) {
		found, err := s.Fix(t.Context(), experiment.FixOptions{Markers: true})
		require.NoError(t, err)
		require.Equal(t, finding.Pass, found.Verdict, found.Lines)
		var granted []string
		for _, added := range found.Added {
			if added.Used {
				granted = append(granted, added.Resource)
			}
		}
		assert.ElementsMatch(t, []string{"configmaps", "services", "endpoints"}, granted)
		assert.Equal(t, []string{filepath.Join(s.out, "fix.yaml")}, found.Candidate.Manifests)
		assert.FileExists(t, found.Candidate.Manifests[0])
		assert.Len(t, s.clusters, 2, "one to search in, and one to prove it")

		_, err = s.Fix(t.Context(), experiment.FixOptions{})
		assert.ErrorContains(t, err, "Fix must come first")
	})
}

func TestFixProposesNoRuleForACallThatCameOnce(t *testing.T) {
	once := fake.Program{Calls: []string{"GET /api/v1/configmaps", "GET /api/v1/services"}}
	upgradingTo(t, "2", func(t *testing.T, s *study) {
		s.once = map[string]fake.Program{"app:2": once}
		found, err := s.Fix(t.Context(), experiment.FixOptions{})
		require.NoError(t, err)
		assert.Equal(t, finding.Error, found.Verdict, found.Lines)
		assert.Contains(t, found.Lines[0], "did not come again")
		assert.NoFileExists(t, filepath.Join(s.out, "fix.yaml"))
	})
	upgradingTo(t, "3", func(t *testing.T, s *study) {
		s.once = map[string]fake.Program{"app:3": once}
		found, err := s.Fix(t.Context(), experiment.FixOptions{})
		require.NoError(t, err)
		require.Equal(t, finding.Pass, found.Verdict, found.Lines)
		require.Len(t, found.Added, 1)
		assert.Equal(t, "configmaps", found.Added[0].Resource)
	})
}

func TestFixGrantsSecretsOnlyIfItMay(t *testing.T) {
	for allowed, want := range map[bool]finding.Verdict{false: finding.Fail, true: finding.Pass} {
		upgradingTo(t, "6", func(t *testing.T, s *study) {
			found, err := s.Fix(t.Context(), experiment.FixOptions{AllowDangerous: allowed})
			require.NoError(t, err)
			assert.Equal(t, want, found.Verdict, found.Lines)
			assert.Contains(t, strings.Join(found.Lines, "\n"), "secrets")
			_, err = os.Stat(filepath.Join(s.out, "fix.yaml"))
			assert.Equal(t, !allowed, os.IsNotExist(err))
		})
	}
}

func TestBisectNamesTheComponent(t *testing.T) {
	upgradingTo(t, "3", func(t *testing.T, s *study) {
		blame := s.Bisect(t.Context())
		assert.Equal(t, finding.Pass, blame.Verdict, blame.Lines)
		assert.Equal(t, [][]string{{"app"}}, blame.Culprits)
	})
}

func TestFirstBad(t *testing.T) {
	for _, c := range []struct {
		values, first string
		verdict       finding.Verdict
	}{{"2 3 4", "3", finding.Pass}, {"3 4", "3", finding.Pass}, {"3 2", "", finding.Fail}} {
		t.Run(c.values, func(t *testing.T) {
			upgradingTo(t, "4", func(t *testing.T, s *study) {
				blame, err := s.FirstBad(t.Context(), "to", strings.Fields(c.values))
				require.NoError(t, err)
				assert.Equal(t, c.verdict, blame.Verdict, blame.Lines)
				assert.Equal(t, c.first, blame.FirstBad)
			})
		})
	}
}

func TestBadInputCostsNoCluster(t *testing.T) {
	upgradingTo(t, "3", func(t *testing.T, s *study) {
		_, err := s.FirstBad(t.Context(), "from", []string{"2", "3"})
		assert.ErrorContains(t, err, `no variable "from"`)
		_, err = s.FirstBad(t.Context(), "to", []string{"3"})
		assert.ErrorContains(t, err, "at least two values")
		_, err = s.FirstBad(t.Context(), "to", []string{"3", "9"})
		assert.ErrorContains(t, err, "app-9.yaml")
		_, err = s.Verify(t.Context(), plan.Candidate{Manifests: []string{filepath.Join(s.dir, "absent.yaml")}})
		assert.ErrorContains(t, err, "absent.yaml")
		assert.Empty(t, s.clusters)
	})
}

func TestNoQuestionIsAnsweredWithoutAnEngine(t *testing.T) {
	upgradingTo(t, "3", func(t *testing.T, s *study) {
		s.engineErr = errors.New("the engine is down")
		found, err := s.Fix(t.Context(), experiment.FixOptions{})
		require.NoError(t, err)
		verified, err := s.Verify(t.Context(), s.granting("configmaps"))
		require.NoError(t, err)
		first, err := s.FirstBad(t.Context(), "to", []string{"2", "3"})
		require.NoError(t, err)
		blame := s.Bisect(t.Context())
		all := []experiment.Conclusion{found.Conclusion, verified.Conclusion, first.Conclusion, blame.Conclusion}
		for _, c := range all {
			assert.Equal(t, finding.Error, c.Verdict)
			assert.Contains(t, c.Lines[0], "the engine is down")
		}
	})
}

func TestIterateTriesEachEditOnAClusterThatWaitedForIt(t *testing.T) {
	upgradingTo(t, "3", func(t *testing.T, s *study) {
		edited := make(chan struct{})
		edit := func(text string) {
			time.Sleep(30 * time.Second) // the next cluster gets to the fix's step meanwhile
			assert.NoError(t, os.WriteFile(filepath.Join(s.dir, "candidate.yaml"), []byte(text), 0o600))
			edited <- struct{}{}
		}
		var told []finding.Verdict
		last, err := s.Iterate(t.Context(), s.granting("pods", "services"), edited, func(c experiment.Conclusion) {
			told = append(told, c.Verdict)
			if len(told) > 1 {
				close(edited)
				return
			}
			go func() {
				edit("kind: [")
				edit(fake.Role("app", "pods", "configmaps"))
			}()
		})
		require.NoError(t, err)
		assert.Equal(t, finding.Pass, last.Verdict, last.Lines)
		assert.Equal(t, []finding.Verdict{finding.Fail, finding.Pass}, told, "an edit that cannot be read is not run")
		assert.NoDirExists(t, filepath.Join(s.out, "test.with-fix-3"), "the cluster that got no edit leaves nothing")
	})
}
