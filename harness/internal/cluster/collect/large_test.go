package collect

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestAListComesInPages(t *testing.T) {
	for total, wantCalls := range map[int]int{0: 1, 500: 1, 1201: 3} {
		calls := 0
		serve := func(_ context.Context, options metav1.ListOptions) (*corev1.PodList, error) {
			calls++
			assert.Equal(t, "app=shop", options.LabelSelector)
			page := &corev1.PodList{ListMeta: metav1.ListMeta{ResourceVersion: "7"}}
			next, _ := strconv.Atoi(options.Continue)
			for ; next < total && len(page.Items) < int(options.Limit); next++ {
				page.Items = append(page.Items, corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: strconv.Itoa(next)}})
			}
			if next < total {
				page.Continue = strconv.Itoa(next)
			}
			return page, nil
		}
		pods, err := listInPages(t.Context(), serve, metav1.ListOptions{LabelSelector: "app=shop"})
		require.NoError(t, err)
		assert.Equal(t, wantCalls, calls)
		assert.Equal(t, "7", pods.ResourceVersion, "a watch goes on from there")
		require.Len(t, pods.Items, total)
		for i, pod := range pods.Items {
			assert.Equal(t, strconv.Itoa(i), pod.Name)
		}
	}
}

// logServer takes a second over each log, and never ends one that is followed. Its maps are by whether it is.
type logServer struct {
	mu                sync.Mutex
	open, most, total map[bool]int
}

func (s *logServer) RoundTrip(request *http.Request) (*http.Response, error) {
	follow := request.URL.Query().Has("follow")
	s.mu.Lock()
	s.open[follow]++
	s.total[follow]++
	s.most[follow] = max(s.most[follow], s.open[follow])
	s.mu.Unlock()
	if follow {
		<-request.Context().Done()
	}
	time.Sleep(time.Second)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[follow]--
	line := time.Now().Format(time.RFC3339Nano) + " a line\n"
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(strings.NewReader(line))}, nil
}

func TestOnlySoManyLogsAreOpenAndNoneIsMissed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := &logServer{open: map[bool]int{}, most: map[bool]int{}, total: map[bool]int{}}
		client, err := kubernetes.NewForConfig(&rest.Config{Host: "http://cluster.test", Transport: server, QPS: -1})
		require.NoError(t, err)
		logs := newPodLogs(client, time.Hour)
		ctx, stop := context.WithCancel(t.Context())
		defer logs.reading.Wait()
		defer stop()
		const pods = 100
		note := func(prefix string, state corev1.ContainerState) {
			for i := range pods {
				name := fmt.Sprint(prefix, i)
				pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name, UID: types.UID(name)}}
				pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "main", ContainerID: name, State: state}}
				logs.notePod(ctx, pod)
			}
			synctest.Wait()
			logs.readRunning(ctx, evidence.State{})
		}
		ended := func(ago time.Duration) corev1.ContainerState {
			at := metav1.NewTime(time.Now().Add(-ago))
			return corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{FinishedAt: at}}
		}

		note("old", ended(2*time.Hour))
		assert.Empty(t, server.total, "they ended before --since")
		note("bare", corev1.ContainerState{Running: &corev1.ContainerStateRunning{}})
		assert.Equal(t, map[bool]int{true: mostFollowed, false: pods - mostFollowed}, server.total)
		note("bare", ended(0))
		assert.Equal(t, 2*(pods-mostFollowed), server.total[false], "those not followed are read again at their end")
		assert.Zero(t, server.open[false], "an observation waits for the queue")
		assert.Equal(t, map[bool]int{true: mostFollowed, false: mostRescued}, server.most)
	})
}
