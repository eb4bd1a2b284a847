package action

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/install"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// quotedLines is how many lines of a failed test's log are kept.
const quotedLines = 3

// testExercises gives one for each chart with tests. One chart's upgrade may break another's tests, so all are run.
func (e *Env) testExercises() (exercises []exercise) {
	all := e.Installer.TestHooks()
	for _, component := range slices.Sorted(maps.Keys(all)) {
		tester := chartTester{
			client: e.Patient, component: component, limit: min(e.Timeout, timing.CronRun),
			hooks: all[component], earlier: e.Run.TestRuns(component, e.Step.Index),
		}
		exercises = append(exercises, tester.runAll)
	}
	return exercises
}

// chartTester runs one chart's tests, one after another.
type chartTester struct {
	client    kubernetes.Interface
	component string
	hooks     []install.TestHook
	// limit is for each test.
	limit   time.Duration
	earlier []evidence.TestRun
}

func (t chartTester) runAll(ctx context.Context, _ evidence.State, watched <-chan struct{}) (done evidence.Exercises) {
	for _, hook := range t.hooks {
		if !hook.IsTest() {
			// If it cannot be made, the test that needs it says so. One that was there before is left.
			if made, err := hook.Client.Create(ctx, hook.Unstructured, metav1.CreateOptions{}); err == nil {
				defer remove(ctx, hook, made.GetName())
			}
			continue
		}
		isThis := func(r evidence.TestRun) bool { return r.Test == hook.Ref() }
		if i := slices.IndexFunc(t.earlier, isThis); i >= 0 && !t.earlier[i].Passed {
			continue // it cannot show a difference
		}
		began := time.Now()
		run := t.run(ctx, hook)
		// A Service may lag its Ready pods. So a test that fails at once is judged by a second run, after the watch.
		if !run.Passed && !run.NoImage && time.Since(began) < t.limit {
			select {
			case <-watched:
				run = t.run(ctx, hook)
			case <-ctx.Done():
			}
		}
		done.Tests = append(done.Tests, run)
	}
	return done
}

func (t chartTester) run(outer context.Context, hook install.TestHook) evidence.TestRun {
	run := evidence.TestRun{Component: t.component, Test: hook.Ref()}
	ctx, cancel := context.WithTimeout(outer, t.limit)
	defer cancel()
	mark := fmt.Sprint(time.Now().UnixNano())
	test := labelled(hook, mark)
	var made *unstructured.Unstructured
	var pods []corev1.Pod
	run.Message = evidence.UnscrubbedText(fmt.Sprintf("it had not ended after %s", t.limit))
	_ = wait.PollUntilContextCancel(ctx, timing.Sample, true, func(ctx context.Context) (bool, error) {
		if made == nil {
			created, err := hook.Client.Create(ctx, test, metav1.CreateOptions{})
			switch {
			case apierrors.IsAlreadyExists(err):
				remove(ctx, hook, hook.GetName())
			case err != nil:
				run.Message = evidence.UnscrubbedText(err.Error())
				return false, err
			default:
				made = created
			}
			return false, nil
		}
		found, err := hook.Client.Get(ctx, made.GetName(), metav1.GetOptions{})
		list, listErr := t.client.CoreV1().Pods(made.GetNamespace()).List(ctx, metav1.ListOptions{
			LabelSelector: collect.ExerciseLabel + "=" + mark,
		})
		if cmp.Or(err, listErr) != nil {
			return false, nil //nolint:nilerr // the next poll asks again
		}
		pods = list.Items
		return noteOutcome(&run, found, pods), nil
	})
	if made != nil {
		if !run.Passed && !run.NoImage {
			run.Message = cmp.Or(t.endOfLog(outer, pods), run.Message)
		}
		remove(outer, hook, made.GetName())
	}
	return run
}

// labelled gives a test a label, which keeps its pods out of the checks of the stack, and finds them here.
func labelled(hook install.TestHook, mark string) *unstructured.Unstructured {
	test, paths := hook.DeepCopy(), []string{"metadata.labels"}
	if test.GetKind() == "Job" {
		paths = append(paths, "spec.template.metadata.labels")
		unstructured.RemoveNestedField(test.Object, "spec", "ttlSecondsAfterFinished") // it must be seen to end
	}
	for _, path := range paths {
		own, _ := object.FieldAt(test.Object, path).(map[string]any)
		labels := map[string]any{collect.ExerciseLabel: mark}
		maps.Copy(labels, own)
		// This fails only for an object that the API server will refuse.
		_ = unstructured.SetNestedMap(test.Object, labels, strings.Split(path, ".")...)
	}
	return test
}

// noteOutcome reports whether a test has ended, or never will.
func noteOutcome(run *evidence.TestRun, test *unstructured.Unstructured, pods []corev1.Pod) (ended bool) {
	outcome, _, _ := unstructured.NestedString(test.Object, "status", "phase")
	for _, c := range object.Maps(test.Object, "status", "conditions") {
		if c["status"] == "True" && (c["type"] == "Complete" || c["type"] == "Failed") {
			outcome = fmt.Sprint(c["type"])
		}
	}
	switch outcome {
	case "Succeeded", "Complete":
		run.Passed, run.Message = true, ""
		return true
	case "Failed":
		run.Message = "it failed, and logged nothing"
		return true
	}
	for _, pod := range pods {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			waiting := cmp.Or(status.State.Waiting, &corev1.ContainerStateWaiting{})
			run.NoImage = strings.Contains(waiting.Reason, "Image")
			if run.NoImage || waiting.Reason == "CreateContainerConfigError" {
				run.Message = evidence.UnscrubbedText(waiting.Message)
				return true
			}
		}
	}
	return false
}

// endOfLog quotes the first container that has not succeeded.
func (t chartTester) endOfLog(ctx context.Context, pods []corev1.Pod) evidence.UnscrubbedText {
	ctx, cancel := context.WithTimeout(ctx, timing.Call)
	defer cancel()
	for _, pod := range pods {
		for _, status := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if ended := status.State.Terminated; ended != nil && ended.ExitCode == 0 {
				continue
			}
			options := &corev1.PodLogOptions{
				Container: status.Name, TailLines: new(int64(quotedLines)), LimitBytes: new(int64(1 << 16)),
			}
			log, err := t.client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, options).DoRaw(ctx)
			if text := strings.TrimSpace(string(log)); err == nil && text != "" {
				return evidence.UnscrubbedText(text)
			}
		}
	}
	return ""
}

// remove does not wait. What is left of a test is no part of the stack, and its next run removes it.
func remove(ctx context.Context, hook install.TestHook, name string) {
	ctx, cancel := context.WithTimeout(ctx, timing.Call)
	defer cancel()
	_ = hook.Client.Delete(ctx, name, metav1.DeleteOptions{
		GracePeriodSeconds: new(int64(0)), PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
}
