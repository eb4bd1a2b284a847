package action

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	batchv1 "k8s.io/api/batch/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// RunCronJobs runs once each CronJob of the components that the step installed, or of all if it upgraded Kubernetes.
// Their schedule would not come round during the run. The Jobs are then deleted.
func (e *Env) RunCronJobs(ctx context.Context) error {
	var due []evidence.Ref
	for _, d := range e.Installer.Declared() {
		moved := slices.Contains(e.Step.Installed, d.Component) || e.Stage.Hops != nil && d.Component != ""
		if d.GroupVersionKind().GroupKind().String() == "CronJob.batch" && moved {
			due = append(due, d.Ref())
		}
	}
	if due == nil || e.Step.Failure != nil {
		return nil
	}
	// A Job may need any of the other pods.
	state, _, err := e.Wait(ctx, settle.Goal{})
	if err != nil {
		return err
	}
	e.GiveUp(state)
	for _, cronJob := range due {
		if err := e.startJob(ctx, cronJob); err != nil {
			return err
		}
	}
	if err := e.awaitJobs(ctx); err != nil {
		return err
	}
	return e.deleteJobs(ctx)
}

func (e *Env) startJob(ctx context.Context, ref evidence.Ref) error {
	return e.Retry(ctx, "starting a Job from "+ref.String(), func(ctx context.Context) error {
		cronJob, err := e.Patient.BatchV1().CronJobs(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) || err == nil && cronJob.Spec.Suspend != nil && *cronJob.Spec.Suspend {
			return nil
		} else if err != nil {
			return err
		}
		template := cronJob.Spec.JobTemplate
		job := &batchv1.Job{ObjectMeta: template.ObjectMeta, Spec: template.Spec}
		job.Name = fmt.Sprintf("%s-rehearse-%d", strings.TrimRight(fmt.Sprintf("%.48s", ref.Name), "-."), e.Step.Index)
		// One retry, where the default's six would take ten minutes. It must also stay until it has been seen to end.
		if job.Spec.BackoffLimit == nil || *job.Spec.BackoffLimit > 1 {
			job.Spec.BackoffLimit = new(int32(1))
		}
		job.Spec.TTLSecondsAfterFinished = nil
		_, err = e.Patient.BatchV1().Jobs(ref.Namespace).Create(ctx, job, metav1.CreateOptions{})
		if apierrors.IsAlreadyExists(err) {
			err = nil // an attempt whose answer was lost made it
		}
		run := evidence.CronRun{CronJob: ref, Created: collect.AnswerOf(err)}
		if run.Created.Code == 0 {
			return err
		}
		run.Job.Ref = evidence.Ref{Kind: "Job", Namespace: ref.Namespace, Name: job.Name}
		e.Step.CronRuns = append(e.Step.CronRuns, run)
		return nil
	})
}

func (e *Env) awaitJobs(ctx context.Context) error {
	giveUp := time.Now().Add(timing.CronRun)
	_, _, err := e.Poll(ctx, func(_ context.Context, sample settle.Sample) (bool, error) {
		index, running := health.NewIndex(sample.State), false
		for i := range e.Step.CronRuns {
			run := &e.Step.CronRuns[i]
			if job, exists := index.Workloads[run.Job.Ref]; exists {
				run.Job, run.Pods = job, nil
			}
			for _, pod := range index.Pods[run.Job.Ref] {
				run.Pods = append(run.Pods, *pod)
			}
			if run.Created.OK() && run.Job.Ready == 0 && run.Job.Failed == "" {
				running = true
				e.Doing("waiting for a run of %s", run.CronJob)
			}
		}
		return !running || sample.At.After(giveUp), nil
	})
	return err
}

func (e *Env) deleteJobs(ctx context.Context) error {
	options := metav1.DeleteOptions{PropagationPolicy: new(metav1.DeletePropagationBackground)}
	for _, run := range e.Step.CronRuns {
		err := e.Retry(ctx, "deleting "+run.Job.String(), func(ctx context.Context) error {
			err := e.Patient.BatchV1().Jobs(run.Job.Namespace).Delete(ctx, run.Job.Name, options)
			if apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
