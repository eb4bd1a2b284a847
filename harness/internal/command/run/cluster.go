package run

import (
	"context"
	"io"

	"k8s.io/client-go/rest"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/action"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
)

// Cluster is what a run needs of one. kind.Cluster has the meaning of each method.
type Cluster interface {
	action.Cluster
	collect.WorkNodes
	EnsureImage(context.Context, kindspec.NodeImage) (id string, err error)
	Pulls() evidence.Pulls
	Create(ctx context.Context, images []string) error
	RESTConfig() *rest.Config
	FollowAudit(ctx context.Context, node string, to io.Writer) error
	CPUWaits(ctx context.Context, node string) (map[string]evidence.CPUWait, error)
	CheckNodes(context.Context) error
	Keep() error
	Delete(context.Context) error
}

// NewCluster claims a name for a cluster, and creates nothing yet.
type NewCluster func(context.Context, kindspec.Spec) (Cluster, error)

// Kind makes kind clusters. engine is docker, podman, or empty for the first that answers.
// stateDir holds a folder for each cluster, and archiveDir caches images on their way to the nodes.
func Kind(engine, stateDir, archiveDir string) NewCluster {
	return func(ctx context.Context, spec kindspec.Spec) (Cluster, error) {
		found, err := kind.FindEngine(ctx, engine)
		if err != nil {
			return nil, err
		}
		return kind.New(ctx, found, stateDir, archiveDir, spec)
	}
}
