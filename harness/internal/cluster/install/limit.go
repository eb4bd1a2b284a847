package install

import (
	"context"
	"net/http"

	"k8s.io/client-go/rest"
)

// mostCalls is how many calls may await their answers. Helm sends all the objects of a kind at once, the API server
// exempts our user from its own limits, and thousands of connections are more than the engine's port proxy can hold.
const mostCalls = 32

// limitCalls gives a configuration whose clients all share that limit.
func limitCalls(config *rest.Config) *rest.Config {
	config, waiting := rest.CopyConfig(config), make(chan struct{}, mostCalls)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return limited{waiting, next} })
	return config
}

type limited struct {
	waiting chan struct{}
	next    http.RoundTripper
}

// RoundTrip counts a call only until its answer begins, so an open watch does not count.
func (l limited) RoundTrip(request *http.Request) (*http.Response, error) {
	select {
	case l.waiting <- struct{}{}:
		defer func() { <-l.waiting }()
		return l.next.RoundTrip(request)
	case <-request.Context().Done():
		return nil, context.Cause(request.Context())
	}
}
