package install

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// standInManager owns the fields of the objects that the real cluster has and no release declares.
const standInManager = "rehearse-stand-in"

// ApplyStandIns creates such objects. They belong to no component and to no step.
func (in *Installer) ApplyStandIns(ctx context.Context, objects []object.Object) error {
	if err := in.apply(ctx, objects, metav1.NamespaceDefault, standInManager); err != nil {
		return err
	}
	return in.awaitCRDs(ctx, objects)
}
