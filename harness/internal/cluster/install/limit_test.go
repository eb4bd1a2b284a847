package install

import (
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

// slowServer answers no call until it is opened.
type slowServer struct {
	calls atomic.Int32
	open  chan struct{}
}

func (s *slowServer) RoundTrip(*http.Request) (*http.Response, error) {
	s.calls.Add(1)
	<-s.open
	return &http.Response{StatusCode: http.StatusOK, Body: http.NoBody}, nil
}

func TestAllClientsOfAnInstallerShareOneLimitOfCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &slowServer{open: make(chan struct{})}
		in, err := New(&rest.Config{Host: "http://cluster.invalid", Transport: server})
		require.NoError(t, err)
		var calls sync.WaitGroup
		for range 2 * mostCalls {
			client := kubernetes.NewForConfigOrDie(in.config) // Helm makes one for each object
			calls.Go(func() {
				assert.NoError(t, client.CoreV1().Pods("shop").Delete(t.Context(), "a", metav1.DeleteOptions{}))
			})
		}
		synctest.Wait()
		assert.EqualValues(t, mostCalls, server.calls.Load())
		close(server.open)
		calls.Wait()
		assert.EqualValues(t, 2*mostCalls, server.calls.Load())
	})
}
