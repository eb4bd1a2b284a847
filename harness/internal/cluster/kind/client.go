package kind

import (
	"context"
	"net/http"
	"net/http/httptrace"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/util/retry"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// outageLimit is how long a call waits for an API server to come back.
const outageLimit = 90 * time.Second

// NewClient speaks protobuf, which costs both ends less.
func NewClient(config *rest.Config) (*kubernetes.Clientset, error) {
	config = rest.CopyConfig(config)
	config.ContentType = runtime.ContentTypeProtobuf
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	return kubernetes.NewForConfig(config)
}

// Patient gives a configuration whose calls wait out a restart of the API server. They all fail once ctx has
// ended, since Helm and discovery make many that take no context of their own.
func Patient(ctx context.Context, config *rest.Config) *rest.Config {
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return patient{ctx, next} })
	return config
}

type patient struct {
	life context.Context
	next http.RoundTripper
}

// RoundTrip repeats only what is safe to repeat: reads, and writes that were never sent.
func (p patient) RoundTrip(request *http.Request) (*http.Response, error) {
	deadline := time.Now().Add(outageLimit)
	for again := time.Tick(300 * time.Millisecond); p.life.Err() == nil; {
		var sent atomic.Bool
		trace := &httptrace.ClientTrace{WroteHeaders: func() { sent.Store(true) }}
		attempt := request.WithContext(httptrace.WithClientTrace(request.Context(), trace))
		response, err := p.next.RoundTrip(attempt)
		if err == nil || sent.Load() && request.Method != http.MethodGet || time.Now().After(deadline) {
			return response, err
		}
		if request.Body != nil && request.Body != http.NoBody {
			if request.GetBody == nil {
				return nil, err
			}
			request = request.Clone(request.Context())
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
		select {
		case <-request.Context().Done():
			return nil, context.Cause(request.Context())
		case <-again:
		}
	}
	return nil, context.Cause(p.life)
}

func untaint(ctx context.Context, client kubernetes.Interface, name string) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == object.ControlPlaneRole })
		_, err = client.CoreV1().Nodes().Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}
