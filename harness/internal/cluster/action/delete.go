package action

import "context"

func deleteObjects(ctx context.Context, e *Env) error {
	return e.attempt(ctx, func(ctx context.Context) error {
		return e.Installer.Delete(ctx, e.Stage.Delete, e.Stage.Objects)
	})
}
