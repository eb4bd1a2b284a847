package collect

import (
	"context"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// Requests sends the scenario's requests through their Services, from a node, until it is stopped.
// A node reaches a Service under any CNI, and goes on doing so while its pods are drained and the API server is down.
type Requests struct {
	client       kubernetes.Interface
	prober       Prober
	node         string
	availability []evidence.Availability

	running sync.WaitGroup
	mu      sync.Mutex
	// sent holds, by entry, the requests since the last observation, in the order of their sending.
	sent map[int][]*sentRequest
	// addresses holds where each entry's Service was last seen.
	addresses map[int]address
	// unanswered counts, by entry, the requests that are still out.
	unanswered map[int]int
}

type sentRequest struct {
	evidence.RequestSample
	answered bool
}

// address has either the places to connect to, which take turns, or why there is none.
type address struct {
	targets []target
	missing string
	// policy names a NetworkPolicy that selects the Service's pods, if one does.
	policy string
}

// NewRequests sends nothing yet.
func NewRequests(client kubernetes.Interface, prober Prober, node string, entries []evidence.Availability) *Requests {
	return &Requests{
		client: client, prober: prober, node: node, availability: entries,
		sent: map[int][]*sentRequest{}, addresses: map[int]address{}, unanswered: map[int]int{},
	}
}

// Run sends until the context ends.
func (r *Requests) Run(ctx context.Context) {
	for i, a := range r.availability {
		if a.Request == nil {
			continue
		}
		r.running.Go(func() { wait.Until(func() { r.resolve(ctx, i) }, timing.Sample, ctx.Done()) })
		r.running.Go(func() { wait.NonSlidingUntil(func() { r.send(ctx, i) }, timing.Request, ctx.Done()) })
	}
	r.running.Wait()
}

// resolve stands in for DNS. While the API server is down, the last address stands.
func (r *Requests) resolve(ctx context.Context, i int) {
	ctx, cancel := context.WithTimeout(ctx, timing.SampleTimeout)
	defer cancel()
	found, err := r.addressOf(ctx, r.availability[i].Of, r.availability[i].Request.Port)
	if err == nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.addresses[i] = found
	}
}

func (r *Requests) addressOf(ctx context.Context, ref evidence.Ref, port int) (address, error) {
	service, err := r.client.CoreV1().Services(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return address{missing: "there is no such Service"}, nil
	} else if err != nil {
		return address{}, err
	}
	i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return int(p.Port) == port })
	if i < 0 {
		return address{missing: fmt.Sprintf("the Service has no port %d", port)}, nil
	}
	policy, err := ingressPolicyOf(ctx, r.client, service)
	if err != nil {
		return address{}, err
	}
	if ip := service.Spec.ClusterIP; ip != "" && ip != corev1.ClusterIPNone && policy == "" {
		return address{targets: []target{{r.node, net.JoinHostPort(ip, strconv.Itoa(port))}}}, nil
	}
	// A client of a headless Service connects to a pod. Under a policy, only a pod's own node is sure to reach it,
	// and the cluster IP may lead to a pod on any node.
	own := metav1.ListOptions{LabelSelector: discoveryv1.LabelServiceName + "=" + ref.Name}
	all, err := r.client.DiscoveryV1().EndpointSlices(ref.Namespace).List(ctx, own)
	if err != nil {
		return address{}, err
	}
	targets := map[servicePort][]target{}
	serviceOf(*service, all.Items, nil, targets)
	switch pods := targets[servicePort{ref, service.Spec.Ports[i].Port}]; {
	case pods != nil:
		return address{targets: pods, policy: policy}, nil
	case policy != "":
		return address{missing: "the Service has no ready endpoint", policy: policy}, nil
	}
	return address{missing: "the headless Service has no ready endpoint"}, nil
}

// mostUnanswered is how many requests are out if each hangs until its timeout.
// Only a node that is short of processor time has more, and each further one would slow it down again.
const mostUnanswered = int(timing.RequestTimeout/timing.Request) + 1

// send does not wait for the answer, so that a request that hangs does not hold up the next.
func (r *Requests) send(ctx context.Context, i int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	to, resolved := r.addresses[i]
	if !resolved || r.unanswered[i] >= mostUnanswered {
		return
	}
	now := time.Now()
	request := &sentRequest{RequestSample: evidence.RequestSample{Window: evidence.Window{From: now, To: now}, Count: 1}}
	r.sent[i] = append(r.sent[i], request)
	if to.missing != "" {
		request.answered, request.Sent, request.Error = true, true, evidence.UnscrubbedText(to.missing)
		return
	}
	next := to.targets[len(r.sent[i])%len(to.targets)]
	r.unanswered[i]++
	r.running.Go(func() {
		want := r.availability[i].Request
		probe := kind.Probe{Address: next.address, Body: string(want.Body), Timeout: timing.RequestTimeout}
		if want.Protocol != "tcp" {
			probe.URL = want.Protocol + "://" + want.Host + want.Path
		}
		result, err := r.prober.Probe(ctx, next.node, probe)
		r.mu.Lock()
		defer r.mu.Unlock()
		r.unanswered[i]--
		request.answered, request.Sent, request.Status = true, err == nil, result.Status
		request.LacksBody = want.Body != "" && result.Status != 0 && !result.HasBody
		if err != nil {
			request.Error = evidence.UnscrubbedText(err.Error())
		} else if result.Exit != 0 {
			request.Error = evidence.UnscrubbedText(elapsed.ReplaceAllString(result.Error, ""))
		}
	})
}

// elapsed is in curl's messages, and would make each differ from the last.
var elapsed = regexp.MustCompile(` after \d+ (ms|milliseconds)`)

// Logs gives the answers since the last observation. take begins a new stretch.
func (r *Requests) Logs(take bool) (logs []evidence.RequestLog) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for i := range r.availability {
		log, answered := evidence.RequestLog{Index: i, Policy: r.addresses[i].policy}, 0
		for _, request := range r.sent[i] {
			if !request.answered {
				break
			}
			log.Samples = addRequest(log.Samples, request.RequestSample)
			answered++
		}
		if take && answered > 0 {
			r.sent[i] = r.sent[i][answered:]
		}
		if r.availability[i].Request != nil {
			logs = append(logs, log)
		}
	}
	return logs
}

func addRequest(samples []evidence.RequestSample, next evidence.RequestSample) []evidence.RequestSample {
	if len(samples) == 0 {
		return []evidence.RequestSample{next}
	}
	last := &samples[len(samples)-1]
	if last.Sent != next.Sent || last.Status != next.Status || last.LacksBody != next.LacksBody || last.Error != next.Error {
		return append(samples, next)
	}
	last.To = next.To
	last.Count++
	return samples
}
