package source

import (
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"

	"github.com/distribution/reference"
)

// containers finds pod specs at any depth, so that those inside custom resources count too.
func containers(content any, visit func(container map[string]any, image string)) {
	switch content := content.(type) {
	case []any:
		for _, item := range content {
			containers(item, visit)
		}
	case map[string]any:
		for _, c := range slices.Concat(object.Maps(content, "initContainers"), object.Maps(content, "containers")) {
			if image, ok := c["image"].(string); ok {
				visit(c, image)
			}
		}
		for _, value := range content {
			containers(value, visit)
		}
	}
}

// Images lists the objects' container images, sorted and without repeats.
func Images(objects []object.Object) []string {
	var images []string
	for _, o := range objects {
		containers(o.Object, func(_ map[string]any, image string) { images = append(images, image) })
	}
	slices.Sort(images)
	return slices.Compact(images)
}

// PreferLoaded keeps the kubelet from pulling over the images that were loaded into the nodes.
func PreferLoaded(o object.Object, loaded []string) {
	containers(o.Object, func(c map[string]any, image string) {
		if slices.Contains(loaded, image) && c["imagePullPolicy"] != "Never" {
			c["imagePullPolicy"] = "IfNotPresent"
		}
	})
}

// splitImage gives a reference's full repository name, its tag and its digest.
func splitImage(image string) (repository, tag, digest string) {
	repository, tag, digest = object.SplitImage(image)
	if named, err := reference.ParseNormalizedNamed(repository); err == nil {
		repository = named.Name()
	}
	return repository, tag, digest
}

func rewriteImages(o object.Object, rewrites map[string]string) {
	containers(o.Object, func(c map[string]any, image string) {
		repository, tag, digest := splitImage(image)
		best := -1
		for from, to := range rewrites {
			fromRepository, fromTag, fromDigest := splitImage(from)
			specificity := len(fromTag) + len(fromDigest)
			if fromRepository != repository || fromTag != "" && fromTag != tag || fromDigest != "" && fromDigest != digest || specificity <= best {
				continue
			}
			// The old digest names the old bytes, so only the tag carries over.
			if _, toTag, toDigest := splitImage(to); toTag == "" && toDigest == "" && tag != "" {
				to += ":" + tag
			}
			best, c["image"] = specificity, to
		}
	})
}
