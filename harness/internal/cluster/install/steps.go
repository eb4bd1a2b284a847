package install

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/restmapper"
	"k8s.io/client-go/util/jsonpath"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// find lists the objects that a target names.
func (in *Installer) find(ctx context.Context, t scenario.Target) ([]object.Object, error) {
	mapper := restmapper.NewShortcutExpander(in.mapper, in.discovery, nil)
	gvk, err := mapper.KindFor(schema.ParseGroupResource(strings.ToLower(t.Kind)).WithVersion(""))
	if err != nil {
		in.mapper.Reset()
		return nil, err
	}
	probe := object.Object{Unstructured: &unstructured.Unstructured{}}
	probe.SetGroupVersionKind(gvk)
	client, err := in.client(probe, t.Namespace)
	if err != nil {
		return nil, err
	}
	options := metav1.ListOptions{LabelSelector: t.Selector}
	if t.Name != "" {
		options.FieldSelector = "metadata.name=" + t.Name
	}
	list, err := client.List(ctx, options)
	if err != nil {
		return nil, err
	}
	objects := make([]object.Object, len(list.Items))
	for i := range list.Items {
		objects[i].Unstructured = &list.Items[i]
	}
	return objects, nil
}

func describe(t scenario.Target) string {
	return fmt.Sprintf("%s %s in namespace %s", t.Kind, cmp.Or(t.Name, t.Selector), cmp.Or(t.Namespace, metav1.NamespaceDefault))
}

// mustFind refuses a target that names nothing: a step that does nothing would rehearse nothing.
func (in *Installer) mustFind(ctx context.Context, t scenario.Target) ([]object.Object, error) {
	objects, err := in.find(ctx, t)
	if err == nil && len(objects) == 0 {
		err = fmt.Errorf("there is no %s", describe(t))
	}
	return objects, err
}

// Delete is a delete step. objects come from its manifests.
func (in *Installer) Delete(ctx context.Context, deletions []scenario.Deletion, objects []object.Object) error {
	in.mapper.Reset()
	objects = in.placed(objects, "")
	for _, o := range objects {
		if found, err := in.live(ctx, o); found == nil {
			return cmp.Or(err, fmt.Errorf("there is no %s", o))
		}
	}
	for _, d := range deletions {
		if d.Kind != "" {
			found, err := in.mustFind(ctx, d.Target)
			if err != nil {
				return err
			}
			objects = append(objects, found...)
		}
	}
	for _, o := range objects {
		in.deleted[o.Key()] = true
		in.named = append(in.named, o.Key())
	}
	return in.remove(ctx, objects)
}

// Wait is one entry of a wait step.
func (in *Installer) Wait(ctx context.Context, w scenario.Wait) error {
	return await(ctx, func() (string, error) {
		objects, err := in.find(ctx, w.Target)
		switch {
		case w.Gone && apierrors.IsNotFound(err):
			return "", nil // its CRD has gone too
		case meta.IsNoMatchError(err):
			return fmt.Sprintf("the cluster to serve %s", w.Kind), nil
		case err != nil:
			return fmt.Sprintf("%s to be readable (%v)", describe(w.Target), err), nil
		case w.Gone && len(objects) > 0:
			return objects[0].String() + " to go", nil
		case !w.Gone && len(objects) == 0:
			return describe(w.Target) + " to exist", nil
		}
		for _, o := range objects {
			if pending, err := unmet(w, o); pending != "" || err != nil {
				return o.String() + " to have " + pending, err
			}
		}
		return "", nil
	})
}

func unmet(w scenario.Wait, o object.Object) (string, error) {
	if w.Condition != "" {
		name, want, _ := strings.Cut(w.Condition, "=")
		if got, _ := condition(o.Unstructured, name); !strings.EqualFold(got, cmp.Or(want, "True")) {
			return fmt.Sprintf("condition %s; it is %s", w.Condition, cmp.Or(got, "not set for this generation")), nil
		}
	}
	if w.JSONPath == "" {
		return "", nil
	}
	var got strings.Builder
	path := jsonpath.New("").AllowMissingKeys(true)
	if err := path.Parse(w.JSONPath); err != nil {
		return "", err
	}
	if err := path.Execute(&got, o.Object); err == nil && got.Len() > 0 && (w.Value == "" || got.String() == w.Value) {
		return "", nil
	}
	return fmt.Sprintf("%s %s; it is %q", w.JSONPath, cmp.Or(w.Value, "set"), got.String()), nil
}

// condition gives a condition's status, unless it speaks of an earlier generation, and its message.
func condition(o *unstructured.Unstructured, name string) (status, message string) {
	for _, c := range object.Maps(o.Object, "status", "conditions") {
		if kind, _ := c["type"].(string); strings.EqualFold(kind, name) {
			if observed, stated := c["observedGeneration"].(int64); !stated || observed >= o.GetGeneration() {
				status, _ = c["status"].(string)
			}
			message, _ = c["message"].(string)
			break
		}
	}
	return status, message
}

// Restart is one entry of a restart step.
func (in *Installer) Restart(ctx context.Context, r scenario.Restart) error {
	targets := []scenario.Target{r.Target}
	if r.Component != "" {
		targets = nil
		for _, w := range in.Workloads(r.Component) {
			targets = append(targets, scenario.Target{Kind: w.Workload.Kind + ".apps", Namespace: w.Workload.Namespace, Name: w.Workload.Name})
		}
	}
	if targets == nil {
		return fmt.Errorf("component %s has no Deployment, DaemonSet or StatefulSet", r.Component)
	}
	for _, t := range targets {
		objects, err := in.mustFind(ctx, t)
		for _, o := range objects {
			err = cmp.Or(err, in.restart(ctx, o))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (in *Installer) restart(ctx context.Context, o object.Object) error {
	if !rollsOut(o) {
		return fmt.Errorf("%s is not a Deployment, DaemonSet or StatefulSet", o)
	}
	client, err := in.client(o, "")
	if err != nil {
		return err
	}
	patch := fmt.Appendf(nil, `{"spec": {"template": {"metadata": {"annotations": {"kubectl.kubernetes.io/restartedAt": %q}}}}}`,
		time.Now().Format(time.RFC3339Nano))
	if _, err := client.Patch(ctx, o.GetName(), types.MergePatchType, patch, metav1.PatchOptions{FieldManager: stepManager}); err != nil {
		return fmt.Errorf("restarting %s\n%w", o, err)
	}
	if strategy, _, _ := unstructured.NestedString(o.Object, "spec", "updateStrategy", "type"); strategy != "OnDelete" {
		return nil
	}
	selector, _, _ := unstructured.NestedStringMap(o.Object, "spec", "selector", "matchLabels")
	pods, err := in.find(ctx, scenario.Target{Kind: "pods", Namespace: o.GetNamespace(), Selector: labels.Set(selector).String()})
	for _, pod := range pods {
		if metav1.IsControlledBy(pod, o) {
			err = cmp.Or(err, in.remove(ctx, []object.Object{pod}))
		}
	}
	return err
}
