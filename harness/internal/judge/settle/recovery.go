package settle

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// Recovery decides how long to wait for things that are broken while the pods are healthy.
type Recovery struct {
	patience   time.Duration
	deadline   time.Time
	progressed time.Time
	// broken and recovered are what the last sample had, and what has ever gone from one.
	broken, recovered sets.Set[string]
}

// NewRecovery begins a wait.
func NewRecovery(settle, timeout time.Duration, start time.Time) *Recovery {
	return &Recovery{
		patience: timing.Recovery(settle), deadline: start.Add(timeout), progressed: start, recovered: sets.New[string](),
	}
}

// WorthWaiting takes what is broken now. Each thing that recovers for the first time renews the patience for the rest.
func (r *Recovery) WorthWaiting(now time.Time, broken []string) bool {
	current := sets.New(broken...)
	if recovered := r.broken.Difference(current); !r.recovered.IsSuperset(recovered) {
		r.progressed, r.recovered = now, r.recovered.Union(recovered)
	}
	r.broken = current
	return len(broken) > 0 && now.Before(r.deadline) && now.Sub(r.progressed) < r.patience
}
