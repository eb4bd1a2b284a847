package kind

import (
	"context"
	"fmt"
	"io"
	"regexp"

	"github.com/distribution/reference"
)

// storedImage is an image in the engine. Its ID is empty if the engine lacks it.
type storedImage struct{ name, id string }

// How Docker and Podman say that they lack an image.
var noSuchImage = regexp.MustCompile(`(?i)no such image|image not known`)

// findImage looks for the image that a pod names. An engine that does not answer is an error:
// taking that for a missing image would run the published one in place of a local build.
func (e Engine) findImage(ctx context.Context, image string) (storedImage, error) {
	for _, name := range e.storedNames(image) {
		id, err := e.quickly(ctx, "image", "inspect", "--format", "{{.Id}}", "--", name)
		if err != nil && !noSuchImage.MatchString(err.Error()) {
			return storedImage{}, fmt.Errorf("asking %s whether it has %s: %w", e, image, err)
		}
		if id != "" {
			return storedImage{name, id}, nil
		}
	}
	return storedImage{}, nil
}

// storedNames lists the names that the engine may keep an image under, a local build's first.
// Podman stores a build tagged app:dev as localhost/app:dev, beside any docker.io/library/app:dev that it pulled.
func (e Engine) storedNames(image string) []string {
	named, err := reference.ParseDockerRef(image)
	if err != nil {
		return nil // the kubelet reports a malformed name
	}
	if e != "podman" || reference.Domain(named) != "docker.io" {
		return []string{named.String()}
	}
	names := []string{"localhost/" + reference.FamiliarString(named)}
	if reference.FamiliarName(named) != reference.Path(named) {
		names = append(names, "localhost/library/"+reference.FamiliarString(named))
	}
	return append(names, named.String())
}

// loadStored imports an image into every node, under the name that the kubelet will ask for.
func (c *Cluster) loadStored(ctx context.Context, image string) error {
	stored, err := c.engine.findImage(ctx, image)
	if err != nil {
		return err
	}
	if stored.id == "" {
		return fmt.Errorf("%s no longer has it", c.engine)
	}
	saved, err := c.save(ctx, stored)
	if err != nil {
		return err
	}
	if err := c.unpack(ctx, c.Nodes(), saved, importImages...); err != nil {
		return err
	}
	if stored.name == qualified(image) {
		return nil
	}
	for _, node := range c.Nodes() {
		err := c.exec(ctx, node, nil, nil, "ctr", "--namespace=k8s.io", "images", "tag", "--force", stored.name, qualified(image))
		if err != nil {
			return err
		}
	}
	return nil
}

// save names the image's archive.
func (c *Cluster) save(ctx context.Context, stored storedImage) (string, error) {
	return c.archive(stored.name, stored.id, func(to io.Writer) error {
		return c.engine.run(ctx, nil, to, "save", stored.name)
	})
}
