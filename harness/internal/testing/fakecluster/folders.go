package fakecluster

import (
	"context"
	"strings"
)

// MakeFolders only notes the call.
func (c *Cluster) MakeFolders(ctx context.Context, folders []string) error {
	return c.called(ctx, "MakeFolders", strings.Join(folders, " "))
}
