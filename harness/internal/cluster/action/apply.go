package action

import (
	"context"

	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

func apply(ctx context.Context, e *Env) error {
	if err := e.loadImages(ctx, source.Images(e.Stage.Objects)); err != nil {
		return err
	}
	return e.attempt(ctx, func(ctx context.Context) error { return e.Installer.Apply(ctx, e.Stage.Objects) })
}
