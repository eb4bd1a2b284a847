package action

import "context"

func restart(ctx context.Context, e *Env) error {
	return e.attempt(ctx, func(ctx context.Context) error {
		for _, target := range e.Stage.Restart {
			if err := e.Installer.Restart(ctx, target); err != nil {
				return err
			}
		}
		return nil
	})
}
