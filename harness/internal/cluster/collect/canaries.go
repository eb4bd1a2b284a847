package collect

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// canaries are denials that the run plants. Each one that an API server refused must show in its log.
// That one rule finds a log that is off, truncated, or lost in a restart.
type canaries struct {
	client rest.Interface

	mu      sync.Mutex
	planted int
	// missing maps those that were refused, and are not in a log yet, to when they were planted.
	missing map[int]time.Time
	// early holds those that reached the log before their answer reached us.
	early map[int]bool
	// newest is the last that each control plane logged.
	newest map[string]int
	// unanswered is when the API server last ceased to answer them, and zero while it does.
	unanswered time.Time
	ended      []evidence.Window
}

func newCanaries(config *rest.Config) (*canaries, error) {
	config = rest.CopyConfig(config)
	config.Impersonate.UserName = kind.User + ":canary"
	config.Timeout = 5 * time.Second
	// A new connection each time, so that a load balancer takes them to every API server in turn.
	config.NextProtos = []string{"http/1.1"}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return &canaries{
		client: client.RESTClient(), missing: map[int]time.Time{}, early: map[int]bool{}, newest: map[string]int{},
	}, nil
}

func (c *canaries) plant(ctx context.Context) {
	c.mu.Lock()
	c.planted++
	n, planted := c.planted, time.Now()
	c.mu.Unlock()

	err := c.client.Verb(http.MethodGet).SetHeader("Connection", "close").MaxRetries(0).
		AbsPath("apis", audit.CanaryGroup, "v1", "namespaces", strconv.Itoa(n), "canaries").Do(ctx).Error()

	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case apierrors.IsForbidden(err):
		c.ended, c.unanswered = c.silencesLocked(), time.Time{}
		if !c.early[n] {
			c.missing[n] = time.Now()
		}
	case ctx.Err() == nil && c.unanswered.IsZero():
		c.unanswered = planted
	}
	delete(c.early, n)
}

// logged notes a canary in a control plane's log.
func (c *canaries) logged(node, number string) {
	n, _ := strconv.Atoi(number) // we wrote it
	c.mu.Lock()
	defer c.mu.Unlock()
	c.newest[node] = max(c.newest[node], n)
	if _, answered := c.missing[n]; !answered {
		c.early[n] = true
	}
	delete(c.missing, n)
}

// silences gives the times when no API server answered. One that is going on ends at the present.
func (c *canaries) silences() []evidence.Window {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.silencesLocked()
}

func (c *canaries) silencesLocked() []evidence.Window {
	if c.unanswered.IsZero() || time.Since(c.unanswered) < timing.ShortestSilence {
		return c.ended
	}
	return append(slices.Clip(c.ended), evidence.Window{From: c.unanswered, To: time.Now()})
}

// catchUp returns once every log has reached the present. It gives the nodes whose log did not in time,
// and says which earlier canaries never came.
func (c *canaries) catchUp(ctx context.Context, nodes []string) (behind []string, gap string) {
	c.mu.Lock()
	before := c.planted
	c.mu.Unlock()
	behind = slices.Clone(nodes)
	caughtUp := func(ctx context.Context) (bool, error) {
		c.plant(ctx)
		c.mu.Lock()
		defer c.mu.Unlock()
		behind = slices.DeleteFunc(behind, func(node string) bool { return c.newest[node] > before })
		return len(behind) == 0, nil
	}
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, timing.CanaryDeadline, true, caughtUp) // behind says it

	c.mu.Lock()
	defer c.mu.Unlock()
	// The one just before may have been in flight beside the new ones. The next observation answers for it.
	var lost []time.Time
	for _, n := range slices.Sorted(maps.Keys(c.missing)) {
		if n < before {
			lost = append(lost, c.missing[n])
			delete(c.missing, n)
		}
	}
	if len(lost) > 0 {
		gap = fmt.Sprintf("the audit log has a gap: %d planted denials are missing from it, the first from %s",
			len(lost), lost[0].Format(time.TimeOnly))
	}
	return behind, gap
}
