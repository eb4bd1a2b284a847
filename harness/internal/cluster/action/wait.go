package action

import "context"

func waitFor(ctx context.Context, e *Env) error {
	return e.attempt(ctx, func(ctx context.Context) error {
		for _, wait := range e.Stage.Wait {
			if err := e.Installer.Wait(ctx, wait); err != nil {
				return err
			}
		}
		return nil
	})
}
