package live

import (
	"context"
	"errors"
	"fmt"
	"io"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	kubectl "k8s.io/kubectl/pkg/drain"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/drain"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func kubectlDrain(ctx context.Context, client kubernetes.Interface) *kubectl.Helper {
	return &kubectl.Helper{
		Ctx: ctx, Client: client, Force: true, IgnoreAllDaemonSets: true, DeleteEmptyDirData: true,
		Out: io.Discard, ErrOut: io.Discard,
	}
}

// podsToDrain gives the UIDs of the pods that kubectl drain would evict.
func podsToDrain(ctx context.Context, client kubernetes.Interface, node string) (uids []string, err error) {
	found, errs := kubectlDrain(ctx, client).GetPodsForDeletion(node)
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	for _, pod := range found.Pods() {
		uids = append(uids, string(pod.UID))
	}
	return uids, nil
}

// WhileCordoned does something with a node cordoned, and then leaves the node as it found it, whatever happens.
func (d Drainer) WhileCordoned(ctx context.Context, name string, do func() error) error {
	var before *bool
	set := func(cordon bool) error {
		return d.Retry(ctx, "cordoning or uncordoning "+name, func(ctx context.Context) error {
			node, err := d.Patient.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
			if err != nil {
				return err
			}
			if before == nil {
				before = new(node.Spec.Unschedulable)
			}
			return kubectl.RunCordonOrUncordon(kubectlDrain(ctx, d.Patient), node, cordon)
		})
	}
	if err := set(true); err != nil {
		return err
	}
	return errors.Join(do(), set(*before))
}

// ask makes one attempt at an eviction, and notes the answer in it.
func (d Drainer) ask(ctx context.Context, kind evidence.DrainKind, e *evidence.Eviction) error {
	// A StatefulSet's replacement has the same name.
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: new(types.UID(e.Pod.UID))}}
	if e.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	// CoreDNS lingers for 5 s to serve its last clients. A trial need not wait for that on every node.
	if kind == evidence.Trial && e.Pod.Workload == drain.CoreDNS {
		options.GracePeriodSeconds = new(int64(1))
	}
	pod := metav1.ObjectMeta{Namespace: e.Pod.Workload.Namespace, Name: e.Pod.Name}
	err := d.Patient.PolicyV1().RESTClient().Post().AbsPath("/api/v1").
		Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("eviction").
		MaxRetries(0). // the client would sit out the Retry-After of a budget whose status lags
		Body(&policyv1.Eviction{ObjectMeta: pod, DeleteOptions: options}).Do(ctx).Error()
	switch {
	case err != nil && d.Run.External && rbac.ParseRefusals(err.Error()) != nil:
		return fmt.Errorf("asking for an eviction, as a dry run: %w", err) // that says nothing of a budget
	case err != nil && ctx.Err() != nil && e.Answer.Code != 0:
		return nil // the last answer says more than the deadline does
	}
	e.Answer = collect.AnswerOf(err)
	return nil
}
