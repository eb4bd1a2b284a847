package experiment_test

import (
	"context"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/command/experiment"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

// answer is all that a question leaves, and how long it took on the fake clock.
type answer struct {
	conclusion        experiment.Conclusion
	reported, folders []string
	took              time.Duration
}

type question func(context.Context, *study) (experiment.Conclusion, error)

func ask(t *testing.T, version string, parallel int, q question) (a answer) {
	upgradingTo(t, version, func(t *testing.T, s *study) {
		s.Parallel = parallel
		s.Ran = func(r result.Scenario) { a.reported = append(a.reported, r.Name) }
		began := time.Now()
		conclusion, err := q(t.Context(), s)
		require.NoError(t, err)
		a.conclusion, a.took = conclusion, time.Since(began)
		entries, err := os.ReadDir(s.out)
		require.NoError(t, err)
		for _, entry := range entries {
			a.folders = append(a.folders, entry.Name())
		}
	})
	return a
}

func TestSideBySideGivesTheSameAnswerSooner(t *testing.T) {
	verify := func(ctx context.Context, s *study) (experiment.Conclusion, error) {
		v, err := s.Verify(ctx, s.granting("pods", "configmaps"))
		return v.Conclusion, err
	}
	bisect := func(ctx context.Context, s *study) (experiment.Conclusion, error) {
		return s.Bisect(ctx).Conclusion, nil
	}
	firstBad := func(ctx context.Context, s *study) (experiment.Conclusion, error) {
		blame, err := s.FirstBad(ctx, "to", strings.Fields("1 2 3 4"))
		return blame.Conclusion, err
	}
	for name, c := range map[string]struct {
		version  string
		question question
		sooner   bool
	}{
		"verify":            {"3", verify, true},
		"verify, never red": {"2", verify, false},
		"bisect":            {"3", bisect, true},
		"bisect, never red": {"2", bisect, false},
		"versions":          {"4", firstBad, true},
	} {
		t.Run(name, func(t *testing.T) {
			inTurn, together := ask(t, c.version, 1, c.question), ask(t, c.version, 4, c.question)
			assert.Equal(t, inTurn.conclusion, together.conclusion)
			assert.Equal(t, inTurn.reported, together.reported)
			assert.Equal(t, inTurn.folders, together.folders)
			if c.sooner {
				assert.Less(t, together.took, inTurn.took*4/5)
			}
		})
	}
}
