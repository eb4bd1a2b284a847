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
	// broken and mended are what the last sample had, and what has ever gone from one.
	broken, mended sets.Set[string]
}

// NewRecovery begins a wait.
func NewRecovery(settle, timeout time.Duration, start time.Time) *Recovery {
	return &Recovery{
		patience: timing.Recovery(settle), deadline: start.Add(timeout), progressed: start, mended: sets.New[string](),
	}
}

// WorthWaiting takes what is broken now. Each thing that mends for the first time renews the patience for the rest.
func (r *Recovery) WorthWaiting(now time.Time, broken []string) bool {
	current := sets.New(broken...)
	if mended := r.broken.Difference(current); !r.mended.IsSuperset(mended) {
		r.progressed, r.mended = now, r.mended.Union(mended)
	}
	r.broken = current
	return len(broken) > 0 && now.Before(r.deadline) && now.Sub(r.progressed) < r.patience
}
