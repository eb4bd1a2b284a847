package run

import (
	"context"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

// networkPatience is how long routes and Service rules may lag the pods that they lead to.
const networkPatience = 30 * time.Second

func anyFailed(probes []evidence.Probe) bool {
	return slices.ContainsFunc(probes, func(p evidence.Probe) bool { return p.Error != "" })
}

// probeNetwork gives the first round of probes in which none fails, or else the last.
func (r *runner) probeNetwork(ctx context.Context) (probes []evidence.Probe, err error) {
	step := r.current()
	if !r.plan.CheckNetwork || step.Failure != nil {
		return nil, nil
	}
	giveUp := time.Now().Add(networkPatience)
	if step.Settled != nil && anyFailed(step.Settled.Probes) {
		giveUp = time.Now() // it has had its time in this step
	}
	r.doing("step %d: probing the pod network and DNS", step.Index)
	for {
		err := r.persist(ctx, "probing the pod network", func(ctx context.Context) (err error) {
			probes, err = r.observer.Probe(ctx)
			return err
		})
		if err != nil || !anyFailed(probes) || time.Now().After(giveUp) {
			return probes, err
		}
		if _, err := r.next(ctx); err != nil {
			return nil, err
		}
	}
}
