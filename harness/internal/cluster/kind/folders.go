package kind

import (
	"context"
	"io"
	"slices"
)

// MakeFolders makes folders on every node, for any user to write to. One that exists stays as it is.
func (c *Cluster) MakeFolders(ctx context.Context, folders []string) error {
	command := slices.Concat([]string{"mkdir", "-p", "-m", "777", "--"}, folders)
	for _, node := range c.Nodes() {
		if err := c.exec(ctx, node, nil, io.Discard, command...); err != nil {
			return err
		}
	}
	return nil
}
