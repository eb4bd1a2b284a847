package check

import (
	"testing"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func TestHotLoops(t *testing.T) {
	writes := func(count int, pause time.Duration) func(upgrade) {
		return func(u upgrade) {
			w := evidence.Write{Call: rbac.Call{Verb: "update", Resource: "items", Namespace: "shop", Name: "first"}, Count: count}
			for i := range 10 {
				w.Latest = append(w.Latest, noon.Add(time.Duration(i-9)*pause))
			}
			u.now.Calls.Writes = []evidence.Write{w}
		}
	}
	cases{
		"ten times a second": {"pass: 1 hot-loop warning", writes(100, 100*time.Millisecond)},
		"a heartbeat":        {"pass:", writes(100, time.Second)},
		"one burst":          {"pass:", writes(12, 100*time.Millisecond)},
		"it keeps its own object behind": {"pass: 1 hot-loop warning", func(u upgrade) {
			writes(100, 100*time.Millisecond)(u)
			u.now.Objects[theItem].Generation = 2
		}},
	}.run(t)
}
