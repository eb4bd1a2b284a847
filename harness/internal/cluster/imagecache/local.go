package imagecache

import (
	"context"
	"io"
	"sync"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/partial"
)

// localImages serves the engine's images in place of the published ones. They never enter the store.
type localImages struct {
	lookUp func(ctx context.Context, image string) (v1.Image, error)

	mu        sync.Mutex
	manifests map[string]manifest
	blobs     map[v1.Hash]v1.Layer
}

func newLocalImages(lookUp func(context.Context, string) (v1.Image, error)) *localImages {
	return &localImages{lookUp: lookUp, manifests: map[string]manifest{}, blobs: map[v1.Hash]v1.Layer{}}
}

// find asks each time, because a run step may have built the image since.
func (l *localImages) find(ctx context.Context, image string) (_ manifest, isLocal bool, _ error) {
	// Whether there is one matters most when the node stops waiting, and turns to the registry.
	found, err := l.lookUp(context.WithoutCancel(ctx), image)
	if found == nil || err != nil {
		return manifest{}, false, err
	}
	m, err := l.add(found)
	return m, true, err
}

func (l *localImages) add(image v1.Image) (manifest, error) {
	raw, err := image.RawManifest()
	if err != nil {
		return manifest{}, err
	}
	m, err := parseManifest(raw)
	if err != nil {
		return manifest{}, err
	}
	layers, err := image.Layers()
	if err != nil {
		return manifest{}, err
	}
	config, err := partial.ConfigLayer(image)
	if err != nil {
		return manifest{}, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.manifests[m.digest.String()] = m
	l.blobs[m.Config.Digest] = config
	for i, layer := range layers {
		l.blobs[m.Layers[i].Digest] = layer
	}
	return m, nil
}

func (l *localImages) manifest(digest string) (manifest, bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	m, isLocal := l.manifests[digest]
	return m, isLocal
}

func (l *localImages) writeBlob(to io.Writer, digest v1.Hash) (isLocal bool, _ error) {
	l.mu.Lock()
	layer := l.blobs[digest]
	l.mu.Unlock()
	if layer == nil {
		return false, nil
	}
	body, err := layer.Compressed()
	if err != nil {
		return true, err
	}
	defer body.Close()
	_, err = io.Copy(to, body)
	return true, err
}
