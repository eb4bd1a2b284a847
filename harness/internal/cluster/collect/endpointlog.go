package collect

import (
	"context"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// EndpointLog samples what is available: the API server, each APIService and webhook, and the named Services.
type EndpointLog struct {
	client  kubernetes.Interface
	named   []evidence.Availability
	samples []evidence.EndpointSample
	stop    context.CancelFunc
	stopped chan struct{}
}

// StartEndpointLog takes its first sample before it returns, and so before a step can take anything down.
func StartEndpointLog(ctx context.Context, client kubernetes.Interface, named []evidence.Availability) *EndpointLog {
	l := &EndpointLog{client: client, named: named, stopped: make(chan struct{})}
	l.sample(ctx)
	ctx, l.stop = context.WithCancel(ctx)
	go func() {
		defer close(l.stopped)
		wait.UntilWithContext(ctx, l.sample, timing.Sample)
	}()
	return l
}

// Stop gives the samples. It may be called more than once.
func (l *EndpointLog) Stop() []evidence.EndpointSample {
	l.stop()
	<-l.stopped
	return l.samples
}

func (l *EndpointLog) sample(ctx context.Context) {
	brief, cancel := context.WithTimeout(ctx, timing.SampleTimeout)
	defer cancel()
	r := &reader{client: l.client}
	endpoints, _ := r.endpoints(brief, l.named, podIndex{})
	if ctx.Err() != nil {
		return
	}
	sample := evidence.EndpointSample{At: time.Now(), Answered: r.err == nil}
	for _, e := range endpoints {
		if e.Available && sample.Answered {
			sample.Available = append(sample.Available, e.Ref)
		}
	}
	l.samples = appendSample(l.samples, sample, func(a, b evidence.EndpointSample) bool {
		return a.Answered == b.Answered && slices.Equal(a.Available, b.Available)
	})
}

// appendSample keeps only the first and the last of several equal samples in a row.
func appendSample[T any](samples []T, next T, equal func(a, b T) bool) []T {
	if n := len(samples); n >= 2 && equal(samples[n-2], next) && equal(samples[n-1], next) {
		samples = samples[:n-1]
	}
	return append(samples, next)
}
