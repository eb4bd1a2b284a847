package action

import (
	"context"
)

func rollback(ctx context.Context, e *Env) error {
	if len(e.Stage.Changes) == 0 {
		return nil // bisect has taken its upgrades away
	}
	return upgradeComponents(ctx, e)
}
