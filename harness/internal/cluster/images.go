package cluster

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/distribution/reference"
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

// LoadImage copies an image with this ID from the engine into every node, unless they have it. It is safe for concurrent use.
func (c *Cluster) LoadImage(ctx context.Context, image, id string) error {
	c.loading.Lock()
	defer c.loading.Unlock()
	if c.loaded[image] == id {
		return nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, pullTimeout, fmt.Errorf("not finished after %s", pullTimeout))
	defer cancel()
	saved, err := c.archive(image, id, func(to io.Writer) error { return c.engine.run(ctx, nil, to, "save", qualified(image)) })
	if err == nil {
		err = c.unpack(ctx, c.Nodes(), saved, importImages...)
	}
	if err != nil {
		return fmt.Errorf("loading %s into the nodes: %w", image, err)
	}
	c.loaded[image] = id
	return nil
}

// Only the node's platform, since an engine may hold just that part of a multi-platform image.
// The runtime unpacks an image when a pod first needs it.
var importImages = []string{"ctr", "--namespace=k8s.io", "images", "import", "--local", "--digests", "--no-unpack"}
