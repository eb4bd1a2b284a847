package action

import (
	"context"
	"slices"
	"sync"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
)

// Staging copies what later steps need onto the nodes, while the earlier steps run.
type Staging struct {
	cluster  Cluster
	releases map[kindspec.NodeImage]func() (kind.Staged, error)
	running  sync.WaitGroup
}

// StartStaging begins with the Kubernetes releases. Wait must follow, after the context has ended.
func StartStaging(ctx context.Context, c Cluster, releases []kindspec.NodeImage) *Staging {
	s := &Staging{cluster: c, releases: map[kindspec.NodeImage]func() (kind.Staged, error){}}
	for _, image := range releases {
		s.releases[image] = sync.OnceValues(func() (kind.Staged, error) { return c.Stage(ctx, image) })
	}
	s.running.Go(func() {
		for _, image := range releases {
			_, _ = s.releases[image]() // the step that needs it gets the error
		}
	})
	return s
}

// AddImages copies those of the images that the engine has.
func (s *Staging) AddImages(ctx context.Context, images []string) {
	s.running.Go(func() { s.cluster.PreloadImages(ctx, images) })
}

// Wait returns when nothing is being copied.
func (s *Staging) Wait() { s.running.Wait() }

// loadImages gets a step's images before its timeout begins.
// It asks the engine each time, because a run step may have built an image since.
func (e *Env) loadImages(ctx context.Context, images []string) error {
	local, err := e.Cluster.LocalImages(ctx, images)
	if err != nil {
		return err
	}
	if len(local) < len(images) {
		e.Doing("pulling images")
		e.Cluster.FetchImages(ctx, images)
	}
	for image, id := range local {
		e.Doing("loading %s", image)
		if err := e.Cluster.LoadImage(ctx, image, id); err != nil {
			return err
		}
		e.Run.Images[image] = id
		if !slices.Contains(e.Installer.Loaded, image) {
			e.Installer.Loaded = append(e.Installer.Loaded, image)
		}
	}
	return nil
}
