package cluster

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/distribution/reference"
	"golang.org/x/sync/errgroup"
)

// imageID is empty for an image that the engine lacks.
func (e Engine) imageID(ctx context.Context, image string) string {
	id, _ := e.quickly(ctx, "image", "inspect", "--format", "{{.Id}}", "--", image)
	return id
}

// EnsureImage pulls a node image that the engine lacks, and gives its ID. kind would pull too, but past any deadline.
func (c *Cluster) EnsureImage(ctx context.Context, image NodeImage) (string, error) {
	if id := c.engine.imageID(ctx, image.Ref); id != "" {
		return id, nil
	}
	if !c.Spec.Pull {
		return "", fmt.Errorf("%s lacks the node image %s for Kubernetes %s, and the configuration says pull: never", c.engine, image.Ref, image.Version)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, pullTimeout, fmt.Errorf("not finished after %s", pullTimeout))
	defer cancel()
	if _, err := c.engine.output(ctx, "pull", "--quiet", "--", qualified(image.Ref)); err != nil {
		return "", fmt.Errorf("pulling the node image %s: %w", image.Ref, err)
	}
	return c.engine.imageID(ctx, image.Ref), nil
}

// qualified is the name that the kubelet will ask for. Podman would guess another registry for a short one.
func qualified(image string) string {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return image
	}
	return named.String()
}

// LocalImages maps those of the images that the engine has to their IDs.
// A reference with a digest is left to a pull, because saving an image does not keep its digest.
func (c *Cluster) LocalImages(ctx context.Context, images []string) map[string]string {
	local := map[string]string{}
	for _, image := range images {
		if strings.Contains(image, "@") {
			continue
		}
		if id := c.engine.imageID(ctx, qualified(image)); id != "" {
			local[image] = id
		}
	}
	return local
}

// LoadImage copies an image from the engine into every node.
func (c *Cluster) LoadImage(ctx context.Context, image string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, pullTimeout, fmt.Errorf("not finished after %s", pullTimeout))
	defer cancel()
	save := func(to io.Writer) error { return c.engine.run(ctx, nil, to, "save", qualified(image)) }
	if err := c.toEveryNode(ctx, save, importImages...); err != nil {
		return fmt.Errorf("loading %s into the nodes: %w", image, err)
	}
	return nil
}

// Only the node's platform, since an engine may hold just that part of a multi-platform image.
// The runtime unpacks an image when a pod first needs it.
var importImages = []string{"ctr", "--namespace=k8s.io", "images", "import", "--digests", "--no-unpack", "-"}

// toEveryNode produces some bytes once, and feeds them to a command on each node.
func (c *Cluster) toEveryNode(ctx context.Context, produce func(io.Writer) error, command ...string) error {
	spool, err := os.CreateTemp(c.dir, "spool-")
	if err != nil {
		return err
	}
	defer os.Remove(spool.Name())
	defer spool.Close()
	if err := produce(spool); err != nil {
		return err
	}
	info, err := spool.Stat()
	if err != nil {
		return err
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, node := range c.Nodes() {
		group.Go(func() error { return c.exec(ctx, node, io.NewSectionReader(spool, 0, info.Size()), nil, command...) })
	}
	return group.Wait()
}
