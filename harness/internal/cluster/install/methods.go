package install

import (
	"context"
	"fmt"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/csaupgrade"
	"k8s.io/client-go/util/retry"
	kubectl "k8s.io/kubectl/pkg/util"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// sender writes objects by one method.
type sender struct {
	manager string
	source.Handling
}

func (s sender) send(ctx context.Context, client dynamic.ResourceInterface, o *unstructured.Unstructured) error {
	if s.Method == source.ServerSide {
		_, err := client.Apply(ctx, o.GetName(), o, metav1.ApplyOptions{FieldManager: s.manager, Force: true})
		return err
	}
	// A controller may write between the read and the write.
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := client.Get(ctx, o.GetName(), metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			return s.create(ctx, client, o.DeepCopy())
		case err != nil:
			return err
		case s.Method == source.Replace:
			next := o.DeepCopy()
			next.SetResourceVersion(live.GetResourceVersion())
			_, err = client.Update(ctx, next, metav1.UpdateOptions{FieldManager: s.manager, FieldValidation: s.validation()})
			return err
		}
		return s.patch(ctx, client, live, o.DeepCopy())
	})
}

func (s sender) validation() string {
	if s.IgnoreUnknown {
		return metav1.FieldValidationIgnore
	}
	return metav1.FieldValidationStrict
}

func (s sender) create(ctx context.Context, client dynamic.ResourceInterface, o *unstructured.Unstructured) error {
	if s.Method == source.ClientSide {
		if err := kubectl.CreateApplyAnnotation(o, unstructured.UnstructuredJSONScheme); err != nil {
			return err
		}
	}
	_, err := client.Create(ctx, o, metav1.CreateOptions{FieldManager: s.manager, FieldValidation: s.validation()})
	return err
}

// patch is the three-way merge of kubectl apply.
func (s sender) patch(ctx context.Context, client dynamic.ResourceInterface, live, o *unstructured.Unstructured) error {
	last, err := kubectl.GetOriginalConfiguration(live)
	if err != nil {
		return err
	}
	next, err := kubectl.GetModifiedConfiguration(o, true, unstructured.UnstructuredJSONScheme)
	if err != nil {
		return err
	}
	current, _ := live.MarshalJSON() // it came from JSON
	var patch []byte
	kind := types.StrategicMergePatchType
	if typed, unknownKind := scheme.Scheme.New(o.GroupVersionKind()); unknownKind == nil {
		fields, _ := strategicpatch.NewPatchMetaFromStruct(typed) // it is a struct
		patch, err = strategicpatch.CreateThreeWayMergePatch(last, next, current, fields, true)
	} else {
		kind = types.MergePatchType
		patch, err = jsonmergepatch.CreateThreeWayJSONMergePatch(last, next, current)
	}
	if err != nil {
		return fmt.Errorf("no patch can be made for it: %w", secret.Error(err))
	}
	_, err = client.Patch(ctx, o.GetName(), kind, patch, metav1.PatchOptions{FieldManager: s.manager, FieldValidation: s.validation()})
	return err
}

// takeOverFields lets a server-side apply remove the fields that an earlier client-side apply set, as Argo CD does.
func (in *Installer) takeOverFields(ctx context.Context, o object.Object) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := in.live(ctx, o)
		if live == nil {
			return err
		}
		patch, err := csaupgrade.UpgradeManagedFieldsPatch(live, sets.New(componentManager), componentManager)
		if patch == nil {
			return err
		}
		client, err := in.existing(o)
		if err == nil {
			_, err = client.Patch(ctx, o.GetName(), types.JSONPatchType, patch, metav1.PatchOptions{})
		}
		return err
	})
}
