package install

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// sync applies a release as Flux or Argo CD would: wave by wave, with its hooks. It gives the objects that are no hooks.
func (in *Installer) sync(ctx context.Context, rel *source.Release) ([]object.Object, error) {
	if len(rel.Objects) == 0 {
		return nil, nil
	}
	if err := in.apply(ctx, nil, rel.Namespace, componentManager); err != nil {
		return nil, err
	}
	var wave, spent []object.Object
	for _, o := range byRank(rel.Objects) {
		if len(wave) > 0 && wave[0].Wave != o.Wave {
			if err := in.awaitWave(ctx, rel, wave, true); err != nil {
				return nil, err
			}
			wave = nil
		}
		o = o.Copy() // applying sets its namespace
		if err := in.syncOne(ctx, rel, o); err != nil {
			return nil, err
		}
		wave = append(wave, o)
		if rel.Handling(o).DeleteOnSuccess {
			spent = append(spent, o)
		}
	}
	if err := in.awaitWave(ctx, rel, wave, false); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(slices.Clone(rel.Objects), func(o object.Object) bool { return rel.Handling(o).Hook }), in.remove(ctx, spent)
}

func (in *Installer) syncOne(ctx context.Context, rel *source.Release, o object.Object) error {
	placed, by := in.placed([]object.Object{o}, rel.Namespace), sender{componentManager, rel.Handling(o)}
	var err error
	switch {
	case by.Hook:
		err = in.remove(ctx, placed)
	case by.CreateOnly:
		if found, err := in.live(ctx, placed[0]); found != nil || err != nil {
			return err
		}
	case by.Recreates():
		err = in.remove(ctx, placed)
	case by.Method == source.ServerSide && rel.Tool() == source.ArgoCD:
		err = in.takeOverFields(ctx, placed[0])
	}
	if err != nil {
		return err
	}
	err = in.applyOne(ctx, o, rel.Namespace, by)
	if !apierrors.IsInvalid(err) || !by.Force {
		return err
	}
	if err := in.remove(ctx, placed); err != nil {
		return err
	}
	return in.applyOne(ctx, o, rel.Namespace, by)
}

// awaitWave waits for a wave's hooks to end. If another wave follows, it waits for its Jobs and workloads too.
func (in *Installer) awaitWave(ctx context.Context, rel *source.Release, wave []object.Object, more bool) error {
	for _, o := range wave {
		runs := o.GetKind() == "Job" || o.GetKind() == "Pod" && rel.Handling(o).Hook
		if !runs && !rollsOut(o) || !more && !rel.Handling(o).Hook {
			continue
		}
		err := await(ctx, func() (string, error) {
			found, err := in.live(ctx, o)
			switch {
			case found == nil: // a Job's time to live has ended
				return "", err
			case runs:
				return unfinished(o, found)
			case !isRolledOut(found):
				return o.String() + " to be ready, before the next sync wave", nil
			}
			return "", nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func unfinished(o object.Object, found *unstructured.Unstructured) (string, error) {
	phase, _, _ := unstructured.NestedString(found.Object, "status", "phase")
	complete, _ := condition(found, "Complete")
	failed, why := condition(found, "Failed")
	switch {
	case complete == "True" || phase == "Succeeded":
		return "", nil
	case failed == "True" || phase == "Failed":
		return "", fmt.Errorf("%s failed, which ends the sync: %s", o, cmp.Or(why, "its container ended with an error"))
	}
	return o.String() + " to finish", nil
}

func isRolledOut(workload *unstructured.Unstructured) bool {
	status := func(field string) int64 {
		n, _, _ := unstructured.NestedInt64(workload.Object, "status", field)
		return n
	}
	wanted, _, _ := unstructured.NestedInt64(workload.Object, "spec", "replicas")
	ready, updated := status("readyReplicas"), status("updatedReplicas")
	if workload.GetKind() == "DaemonSet" {
		wanted, ready, updated = status("desiredNumberScheduled"), status("numberReady"), status("updatedNumberScheduled")
	}
	strategy, _, _ := unstructured.NestedString(workload.Object, "spec", "updateStrategy", "type")
	held, _, _ := unstructured.NestedInt64(workload.Object, "spec", "updateStrategy", "rollingUpdate", "partition")
	return status("observedGeneration") >= workload.GetGeneration() && ready >= wanted && status("replicas") <= wanted &&
		(strategy == "OnDelete" || updated >= wanted-held)
}
