package install

import (
	"context"
	"fmt"

	"helm.sh/helm/v3/pkg/action"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// revisions holds Helm's number for each version of one component, by the release's Order.
type revisions map[int]int

func (in *Installer) keepRevision(rel *source.Release, revision int) {
	if in.revisions[rel.Name] == nil {
		in.revisions[rel.Name] = revisions{}
	}
	in.revisions[rel.Name][rel.Order] = revision
}

// helmRollback returns a release to a revision that Helm has stored, and gives that revision's objects.
func (in *Installer) helmRollback(ctx context.Context, rel *source.Release, revision int) ([]object.Object, error) {
	config, _, err := in.helmConfig(rel)
	if err != nil {
		return nil, err
	}
	a := action.NewRollback(config)
	a.Version, a.Timeout, a.Wait = revision, helmTimeout(ctx), rel.Chart.Wait
	err = untilDone(ctx, "rolling back release "+rel.Chart.Release, func() error { return a.Run(rel.Chart.Release) })
	if err != nil {
		return nil, fmt.Errorf("rollback to chart version %s\n%w", rel.Chart.Version, err)
	}
	sent, err := config.Releases.Last(rel.Chart.Release)
	if err != nil {
		return nil, err
	}
	in.mapper.Reset()
	return source.ParseAsHelm(rel.Name, []byte(sent.Manifest))
}
