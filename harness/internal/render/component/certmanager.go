package component

import (
	"context"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

const certManager = "cert-manager"

// Its webhook is Ready before it answers. Whatever is applied next waits for that.
func init() {
	register(certManager, nil, func(ctx context.Context, r Request, with scenario.With) Result {
		url := "https://github.com/cert-manager/cert-manager/releases/download/v" + r.Version.String() + "/cert-manager.yaml"
		return only(r.manifests(ctx, with, r.refs(url)))
	})
}
