package kind

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestARestartFailsTheCheckUntilItIsAccepted(t *testing.T) {
	c, engine := runningCluster(t, `container*) echo running 1; echo running 1;;`)
	restarted, err := c.AcceptNodes(t.Context())
	require.NoError(t, err)
	assert.Empty(t, restarted)
	require.NoError(t, c.CheckNodes(t.Context()))

	engine.install("docker", `container*) echo running 1; echo running 2;;`)
	require.EqualError(t, c.CheckNodes(t.Context()), "the container of node worker has restarted")
	restarted, err = c.AcceptNodes(t.Context())
	require.NoError(t, err)
	assert.Equal(t, []string{"worker"}, restarted)
	assert.NoError(t, c.CheckNodes(t.Context()))
}

func TestADeadNodeOrEngineIsNotASlowOne(t *testing.T) {
	for answer, want := range map[string]string{
		`echo running 1; echo exited 1`: "the container of node worker is not running",
		`fail "no daemon"`:              "no daemon",
		`echo running 1`:                `2 nodes, but the answer is "running 1"`,
	} {
		t.Run(want, func(t *testing.T) {
			c, engine := runningCluster(t, "container*) "+answer+";;")
			err := c.CheckNodes(t.Context())
			require.ErrorContains(t, err, want)
			require.NotErrorIs(t, err, ErrNoAnswer)
			_, err = c.AcceptNodes(t.Context())
			require.ErrorContains(t, err, want)
			assert.Len(t, engine.calls("container inspect"), 2, "neither asks twice")
		})
	}
}

func TestASlowEngineIsAskedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slowAnswers := 3
		c := &Cluster{controlPlanes: []string{"cp"}, started: []string{"running 1"}}
		c.askEngine = func(ctx context.Context, _ ...string) (string, error) {
			if slowAnswers == 0 {
				return "running 2", nil
			}
			slowAnswers--
			<-ctx.Done()
			return "", context.Cause(ctx)
		}
		require.ErrorIs(t, c.CheckNodes(t.Context()), ErrNoAnswer)
		restarted, err := c.AcceptNodes(t.Context())
		require.NoError(t, err)
		assert.Equal(t, []string{"cp"}, restarted)

		slowAnswers = 100
		asked := time.Now()
		_, err = c.AcceptNodes(t.Context())
		require.ErrorIs(t, err, ErrNoAnswer)
		assert.Equal(t, 2*time.Minute, time.Since(asked))
		slowAnswers = 0
		assert.NoError(t, c.CheckNodes(t.Context()), "what was accepted is still known")
	})
}
