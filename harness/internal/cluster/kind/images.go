package kind

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/distribution/reference"
	"github.com/gofrs/flock"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
)

// imageID is empty for an image that the engine lacks.
func (e Engine) imageID(ctx context.Context, image string) string {
	id, _ := e.quickly(ctx, "image", "inspect", "--format", "{{.Id}}", "--", image)
	return id
}

// EnsureImage pulls a node image that the engine lacks, and gives its ID. kind would pull too, but past any deadline.
func (c *Cluster) EnsureImage(ctx context.Context, image kindspec.NodeImage) (string, error) {
	if id := c.engine.imageID(ctx, image.Ref); id != "" {
		return id, nil
	}
	if !c.Spec.Pull {
		return "", fmt.Errorf("%s lacks the node image %s for Kubernetes %s, and the configuration says pull: never",
			c.engine, image.Ref, image.Version)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, pullTimeout, fmt.Errorf("the registry had not sent it after %s", pullTimeout))
	defer cancel()
	if err := c.pullNodeImage(ctx, image.Ref); err != nil {
		return "", fmt.Errorf("pulling the node image %s: %w", image.Ref, err)
	}
	return c.engine.imageID(ctx, image.Ref), nil
}

// pullNodeImage takes turns with the runs beside it, since Podman would download a layer for each.
func (c *Cluster) pullNodeImage(ctx context.Context, image string) error {
	began := time.Now()
	lock := flock.New(filepath.Join(c.archives, fmt.Sprintf("%.8x.lock", sha256.Sum256([]byte(image)))))
	defer lock.Close()
	if _, err := lock.TryLockContext(ctx, time.Second); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if c.engine.imageID(ctx, image) == "" {
		if _, err := c.engine.output(ctx, "pull", "--quiet", "--", qualified(image)); err != nil {
			return nameRefusal(c.engine, err)
		}
	}
	c.pulls.mu.Lock()
	defer c.pulls.mu.Unlock()
	c.pulls.nodeImages = append(c.pulls.nodeImages, evidence.Fetch{
		Window: evidence.Window{From: began, To: time.Now()}, Repository: qualified(image),
	})
	return nil
}

var (
	rateLimited = regexp.MustCompile(`(?i)too ?many ?requests`)
	needsLogin  = regexp.MustCompile(`(?i)unauthorized|authentication required|access denied|no basic auth credentials`)
)

func nameRefusal(engine Engine, err error) error {
	switch {
	case rateLimited.MatchString(err.Error()):
		return fmt.Errorf("the registry limits this machine's pulls (429); try later, or after %s login: %w", engine, err)
	case needsLogin.MatchString(err.Error()):
		return fmt.Errorf("the registry refused it (401); check its name, and %s login: %w", engine, err)
	}
	return err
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
func (c *Cluster) LocalImages(ctx context.Context, images []string) (map[string]string, error) {
	local := map[string]string{}
	for _, image := range images {
		if strings.Contains(image, "@") {
			continue
		}
		stored, err := c.chooseImage(ctx, image)
		if err != nil {
			return nil, err
		}
		if stored.id != "" {
			local[image] = stored.id
		}
	}
	return local, nil
}

// PreloadImages loads those of the images that the engine has. The step that needs one tries again, and reports any error.
func (c *Cluster) PreloadImages(ctx context.Context, images []string) {
	local, _ := c.LocalImages(ctx, images)
	for image, id := range local {
		_ = c.LoadImage(ctx, image, id)
	}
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
	if err := c.loadStored(ctx, image); err != nil {
		return fmt.Errorf("loading %s into the nodes: %w", image, err)
	}
	c.loaded[image] = id
	return nil
}

// Only the node's platform, since an engine may hold just that part of a multi-platform image.
// The runtime unpacks an image when a pod first needs it.
var importImages = []string{"ctr", "--namespace=k8s.io", "images", "import", "--local", "--digests", "--no-unpack"}
