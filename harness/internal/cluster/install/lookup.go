package install

import (
	"context"
	"net/http"

	"k8s.io/client-go/rest"

	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Rendered gives a release as this cluster renders it. Where a chart looks things up, its images, hooks and
// Secrets may not be the planned ones.
func (in *Installer) Rendered(ctx context.Context, release *source.Release) *source.Release {
	ctx, cancel := context.WithTimeout(ctx, timing.SampleTimeout)
	defer cancel()
	config := rest.CopyConfig(in.config)
	// Helm's lookup takes no context.
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return withContext{ctx, next} })
	return release.On(config)
}

type withContext struct {
	ctx  context.Context
	next http.RoundTripper
}

func (w withContext) RoundTrip(request *http.Request) (*http.Response, error) {
	return w.next.RoundTrip(request.WithContext(w.ctx))
}
