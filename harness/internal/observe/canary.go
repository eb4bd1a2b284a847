package observe

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/kube-rehearse/rehearse/harness/internal/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

// A canary is a denial that the harness plants. One goes out every second, and each that an API server
// refused must show in its log. That one rule finds a log that is off, truncated, or lost in a restart.
const (
	canaryInterval = time.Second
	canaryDeadline = 15 * time.Second
	// shortestSilence leaves out the single answer that a busy machine delays.
	shortestSilence = 10 * time.Second
)

type canaries struct {
	planted int
	// missing maps those that were refused, and are not in a log yet, to when they were planted.
	missing map[int]time.Time
	// early holds those that reached the log before their answer reached us.
	early map[int]bool
	// newest is the last that each control plane logged.
	newest  map[string]int
	damaged map[string]bool
	ended   map[string]string
	// unanswered is when the API server last ceased to answer them, and zero while it does.
	unanswered time.Time
	silences   []evidence.Window
}

func (c *canaries) heard(planted time.Time, answered bool) {
	if answered {
		c.silences, c.unanswered = c.listSilences(), time.Time{}
	} else if c.unanswered.IsZero() {
		c.unanswered = planted
	}
}

// listSilences ends one that is going on at the present.
func (c *canaries) listSilences() []evidence.Window {
	if c.unanswered.IsZero() || time.Since(c.unanswered) < shortestSilence {
		return c.silences
	}
	return append(slices.Clip(c.silences), evidence.Window{From: c.unanswered, To: time.Now()})
}

func newCanaries() canaries {
	return canaries{missing: map[int]time.Time{}, early: map[int]bool{}, newest: map[string]int{}, damaged: map[string]bool{}, ended: map[string]string{}}
}

func (c *canaries) saw(node, number string) {
	n, _ := strconv.Atoi(number) // we wrote it
	c.newest[node] = max(c.newest[node], n)
	if _, answered := c.missing[n]; !answered {
		c.early[n] = true
	}
	delete(c.missing, n)
}

// newCanaryClient connects anew each time, so that a load balancer takes it to every API server in turn.
func newCanaryClient(config *rest.Config) (rest.Interface, error) {
	config = rest.CopyConfig(config)
	config.Impersonate.UserName, config.Timeout, config.NextProtos = cluster.User+":canary", 5*time.Second, []string{"http/1.1"}
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	return client.RESTClient(), nil
}

func (o *Observer) plant(ctx context.Context) {
	o.mu.Lock()
	o.canaries.planted++
	n, planted := o.canaries.planted, time.Now()
	o.mu.Unlock()
	err := o.canaryClient.Verb(http.MethodGet).SetHeader("Connection", "close").MaxRetries(0).
		AbsPath("apis", audit.CanaryGroup, "v1", "namespaces", strconv.Itoa(n), "canaries").Do(ctx).Error()
	o.mu.Lock()
	defer o.mu.Unlock()
	if ctx.Err() == nil {
		o.canaries.heard(planted, apierrors.IsForbidden(err))
	}
	if apierrors.IsForbidden(err) && !o.canaries.early[n] {
		o.canaries.missing[n] = time.Now()
	}
	delete(o.canaries.early, n)
}

// proveLive returns once every log has caught up with the present, and says why any cannot be trusted.
func (o *Observer) proveLive(ctx context.Context) []string {
	o.mu.Lock()
	before := o.canaries.planted
	o.mu.Unlock()
	var behind []string
	ctx, cancel := context.WithTimeout(ctx, canaryDeadline)
	defer cancel()
	every(ctx, 100*time.Millisecond, func() {
		o.plant(ctx)
		o.mu.Lock()
		defer o.mu.Unlock()
		behind = slices.DeleteFunc(slices.Clone(o.ControlPlanes), func(node string) bool {
			return o.canaries.newest[node] > before || o.canaries.ended[node] != ""
		})
		if len(behind) == 0 {
			cancel()
		}
	})

	o.mu.Lock()
	defer o.mu.Unlock()
	gaps := slices.Sorted(maps.Values(o.canaries.ended))
	for _, node := range behind {
		gaps = append(gaps, fmt.Sprintf("the audit log of %s is dead: a planted denial did not reach it in %s", node, canaryDeadline))
	}
	// The one just before may have been in flight beside the new ones. The next observation answers for it.
	var lost []time.Time
	maps.DeleteFunc(o.canaries.missing, func(n int, at time.Time) bool {
		if n < before {
			lost = append(lost, at)
		}
		return n < before
	})
	if len(lost) > 0 && len(gaps) == 0 {
		gaps = append(gaps, fmt.Sprintf("the audit log has a gap: %d planted denials are missing from it, the first from %s",
			len(lost), slices.MinFunc(lost, time.Time.Compare).Format(time.TimeOnly)))
	}
	for _, node := range slices.Sorted(maps.Keys(o.canaries.damaged)) {
		gaps = append(gaps, "the audit log of "+node+" has a damaged line")
	}
	clear(o.canaries.damaged)
	return gaps
}
