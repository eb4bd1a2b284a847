package health

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestARestartIsExcusedOnlyByWhatWasDoneToIt(t *testing.T) {
	noon := time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)
	ago := func(seconds time.Duration) time.Time { return noon.Add(-seconds * time.Second) }
	app, database := evidence.Ref{Kind: "Deployment", Name: "app"}, evidence.Ref{Kind: "StatefulSet", Name: "database"}
	restart := evidence.PodDisruption{
		At: noon, Pod: evidence.Caller{UID: "a", Workload: app}, Node: "worker", Created: ago(20), Restart: true,
	}
	operation := func(kind evidence.OperationKind, node string, ended time.Time) evidence.Run {
		window := evidence.Window{From: ago(100), To: ended}
		return evidence.Run{Operations: []evidence.Operation{{Window: window, Kind: kind, Node: node, ControlPlane: node == "control-plane"}}}
	}
	evicted := func(uid string, workload evidence.Ref, at time.Time) evidence.Eviction {
		return evidence.Eviction{Pod: evidence.Caller{UID: uid, Workload: workload}, Answer: evidence.Answer{At: at, Code: 201}}
	}
	drain := func(evictions ...evidence.Eviction) evidence.Run {
		return evidence.Run{Steps: []evidence.Step{{Drains: []evidence.Drain{{Evictions: evictions}}}}}
	}
	dryRun, refused := evicted("a", app, ago(1)), evicted("a", app, ago(1))
	dryRun.DryRun, refused.Answer.Code = true, 429
	earlierStep := drain(evicted("old", app, ago(30)), evicted("d", database, ago(30)))
	earlierStep.Steps[0].To = ago(10)
	apiServer := func(start time.Time) evidence.Run {
		steps := []evidence.Step{{Window: evidence.Window{From: ago(600)}}}
		return evidence.Run{Steps: steps, APIServerStarts: []evidence.Window{{From: start, To: start}}}
	}
	for name, c := range map[string]struct {
		run     evidence.Run
		excused bool
	}{
		"nothing":                          {evidence.Run{}, false},
		"its eviction":                     {drain(evicted("a", app, ago(1))), true},
		"its eviction, later":              {drain(evicted("a", app, ago(-5))), false},
		"a dry run":                        {drain(dryRun), false},
		"a refused eviction":               {drain(refused), false},
		"another pod's eviction":           {drain(evicted("d", database, ago(1))), false},
		"its sibling's eviction":           {drain(evicted("b", app, ago(1)), evicted("d", database, ago(1))), false},
		"it replaces a pod evicted alone":  {drain(evicted("old", app, ago(30))), false},
		"and one evicted with others":      {drain(evicted("old", app, ago(30)), evicted("d", database, ago(30))), true},
		"in an earlier step":               {earlierStep, false},
		"its kubelet's restart":            {operation(evidence.KubeletRestart, "worker", ago(10)), true},
		"long before":                      {operation(evidence.KubeletRestart, "worker", ago(30)), false},
		"its node's restart":               {operation(evidence.NodeRestart, "worker", ago(30)), true},
		"another worker's kubelet":         {operation(evidence.KubeletRestart, "worker2", ago(10)), false},
		"kubeadm on its API server's node": {operation(evidence.KubeadmUpgrade, "control-plane", time.Time{}), true},
		"its API server's restart":         {apiServer(ago(-30)), true},
		"the API server's restart, before": {apiServer(ago(60)), false},
	} {
		assert.Equal(t, c.excused, CountedDisruptions([]evidence.PodDisruption{restart}, &c.run) == nil, name)
	}
}
