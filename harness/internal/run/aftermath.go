package run

import (
	"cmp"
	"context"
	"slices"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/check"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/observe"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/source"
)

// Aftermath is a run's cluster once the run has been judged. Nothing done to it shows in the evidence.
type Aftermath struct {
	r *runner
	// retry is the release whose install failed, until it succeeds.
	retry *source.Release
}

func (r *runner) aftermath() *Aftermath {
	after := *r
	run := *r.evidence
	run.Steps, after.evidence = slices.Clone(run.Steps), &run
	a := &Aftermath{r: &after}
	if failure := after.current().Failure; failure != nil {
		for _, release := range after.stage().Releases {
			if release.Name == failure.Component && !release.Transient {
				a.retry = release
			}
		}
	}
	return a
}

// Policy is the cluster's RBAC as it is now.
func (a *Aftermath) Policy(ctx context.Context) (objects []rbac.Object, err error) {
	err = a.r.persist(ctx, "reading the roles", func(ctx context.Context) (err error) {
		objects, err = observe.ReadPolicy(ctx, a.r.client)
		return err
	})
	return objects, err
}

// Again applies objects, lets the subjects' programs run again, and gives the denials that stand then.
// Their pods are replaced, since a program may wait minutes before it repeats a refused call.
func (a *Aftermath) Again(ctx context.Context, objects []source.Object, subjects []string) (denials []evidence.Denial, err error) {
	err = a.r.guarded(ctx, func(ctx context.Context) (err error) {
		denials, err = a.again(ctx, objects, subjects)
		return err
	})
	return denials, err
}

func (a *Aftermath) again(ctx context.Context, objects []source.Object, subjects []string) ([]evidence.Denial, error) {
	r := a.r
	r.forget()
	state, err := r.next(ctx)
	if err != nil {
		return nil, err
	}
	brief, cancel := r.within(ctx)
	defer cancel()
	if err := cmp.Or(r.installer.MakeNamespaces(brief, objects), r.installer.Apply(brief, objects)); err != nil {
		return nil, err
	}
	for _, pod := range state.Pods {
		if check.IsLongRunning(pod.Workload) && slices.Contains(subjects, rbac.ServiceAccount(pod.Namespace, pod.ServiceAccount)) {
			remove := func() error {
				return r.client.CoreV1().Pods(pod.Namespace).Delete(brief, pod.Name, metav1.DeleteOptions{})
			}
			if err := r.disrupt(restartAftermath, remove); err != nil && !apierrors.IsNotFound(err) {
				return nil, err
			}
		}
	}
	if a.retry != nil && r.install(ctx, a.retry) == nil { // if it fails again, a denial tells why
		a.retry = nil
	}
	since := time.Now()
	denied := func(glance observe.Glance) bool {
		return time.Since(glance.LastNew) > afterDrain && slices.ContainsFunc(glance.Denials, func(d audit.Denial) bool {
			return d.Last.After(since.Add(afterDrain)) && d.Count >= check.Repeated && r.stands(ctx, d)
		})
	}
	state, _, err = r.await(ctx, wait{quiet: r.stage().Settle, leases: true, until: denied})
	if err != nil {
		return nil, err
	}
	seen, err := r.observer.Observe(ctx, state)
	if err != nil {
		return nil, err
	}
	return seen.Denials, nil
}
