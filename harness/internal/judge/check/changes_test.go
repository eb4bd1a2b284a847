package check

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
)

const recordings = "../../../testdata/recordings"

func judgeRecording(t *testing.T, name string) result.Scenario {
	t.Helper()
	run, err := evidence.Load(filepath.Join(recordings, name))
	require.NoError(t, err)
	return Judge(run)
}

func TestAResultSaysWhatEachStepChanged(t *testing.T) {
	judged := judgeRecording(t, "lab/traefik-healthy")
	assert.False(t, judged.Started.IsZero())
	assert.Zero(t, judged.Steps[0].Changes)
	changes := judged.Steps[2].Changes // chart 28.0.0 to 39.0.7
	assert.Equal(t, []result.ImageChange{
		{From: "docker.io/traefik:v3.0.0", To: "docker.io/traefik:v3.6.12", Workloads: []string{"Deployment traefik/traefik"}},
	}, changes.Images)
	assert.Equal(t, []string{"Deployment traefik/traefik"}, changes.Changed)
	assert.Contains(t, changes.Added, "CustomResourceDefinition apis.hub.traefik.io")
	assert.Equal(t, []string{"IngressRoute traefik/traefik-dashboard"}, changes.Removed)
}

func TestPairImages(t *testing.T) {
	of := sets.New[string]
	for name, c := range map[string]struct {
		old, arrived, running sets.Set[string]
		want                  []result.ImageChange
	}{
		"a sidecar stays":    {of("app:1", "proxy:1"), of("app:2"), of("app:2", "proxy:1"), []result.ImageChange{{From: "app:1", To: "app:2"}}},
		"a rollout stalls":   {of("app:1"), of("app:2"), of("app:1", "app:2"), []result.ImageChange{{From: "app:1", To: "app:2"}}},
		"another repository": {of("old/app:1"), of("new/app:2"), of("new/app:2"), []result.ImageChange{{From: "old/app:1", To: "new/app:2"}}},
		"a sidecar comes":    {of("app:1"), of("proxy:1"), of("app:1", "proxy:1"), []result.ImageChange{{To: "proxy:1"}}},
		"a sidecar goes":     {of("app:1", "proxy:1"), of(), of("app:1"), []result.ImageChange{{From: "proxy:1"}}},
	} {
		assert.Equal(t, c.want, pairImages(c.old, c.arrived, c.running), name)
	}
}

func statesOf(t *testing.T, timeline result.Timeline, label string) (states []string) {
	t.Helper()
	i := slices.IndexFunc(timeline.Lanes, func(lane result.Lane) bool { return lane.Label == label })
	require.GreaterOrEqual(t, i, 0, "no lane %s", label)
	for _, mark := range timeline.Lanes[i].Marks {
		states = append(states, mark.State)
	}
	return states
}

func TestTheTimelineTellsADrainFromAFault(t *testing.T) {
	healthy := judgeRecording(t, "lab/traefik-healthy").Timeline
	assert.Equal(t, []string{"drain", "drain", "drain"}, statesOf(t, healthy, "drains"))
	assert.ElementsMatch(t, []string{"starting", "ready", "moved"}, union(statesOf(t, healthy, "Deployment shop/shop"), nil))

	broken := statesOf(t, judgeRecording(t, "lab/budgets").Timeline, "Deployment default/always-allow")
	assert.Contains(t, broken, "unready")
	assert.NotContains(t, broken, "moved", "it was crashing before the drain evicted it")
}
