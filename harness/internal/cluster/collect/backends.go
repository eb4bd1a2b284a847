package collect

import (
	"cmp"
	"context"
	"maps"
	"net"
	"regexp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// backendReader sends a GET to every backend of each Service's port that speaks HTTP, as a probe or its name shows.
// Another port gets a connection to one pod of each workload, if several workloads are behind it.
type backendReader struct {
	nodes WorkNodes
	// shown holds the last probe that each port had.
	shown map[servicePort]shownProbe
}

type shownProbe struct {
	probe *corev1.HTTPGetAction
	// target is the pod's port that the Service led to.
	target int32
}

func (r *backendReader) read(ctx context.Context, s *stack) ([]evidence.BackendRequest, error) {
	var requests []evidence.BackendRequest
	var batch batch
	for _, at := range slices.SortedFunc(maps.Keys(s.backends), compareServicePorts) {
		backends := s.backends[at]
		shown, earlier := httpProbeOfAny(backends), r.shown[at]
		add := func(b backend, request evidence.BackendRequest, url string) {
			request.Service, request.Port, request.Pod = at.service, at.port, podState(b.pod).Caller
			request.Unprobed = shown == nil && url != ""
			requests = append(requests, request)
			batch.add(b, url)
		}
		if shown != nil {
			r.shown[at] = shownProbe{shown, backends[0].port}
		} else if samples := onePerWorkload(backends); len(samples) > 1 {
			for _, b := range samples {
				add(b, evidence.BackendRequest{}, "")
			}
		}
		for _, b := range backends {
			probe := cmp.Or(b.httpProbe(), shown, earlier.probe)
			if probe == nil && !s.isDeclaredHTTP(at) {
				continue
			}
			probe = cmp.Or(probe, &corev1.HTTPGetAction{})
			scheme := strings.ToLower(cmp.Or(string(probe.Scheme), "http"))
			site := scheme + "://" + cmp.Or(hostHeader(probe), b.address())
			// If the probe moved to another port, its path went along. If the Service did, it may now lead to the wrong one.
			asksProbe := shown != nil || earlier.probe != nil && earlier.target != b.port
			if asksProbe {
				add(b, evidence.BackendRequest{Path: evidence.UnscrubbedText(probePath(probe))}, site+probePath(probe))
			}
			// A server with TLS often asks the API server who may see /, and that would be a denial of our own making.
			if scheme == "http" && (!asksProbe || probePath(probe) != "/") {
				add(b, evidence.BackendRequest{Path: "/", Root: true}, site+"/")
			}
		}
	}
	results, err := batch.send(ctx, r.nodes)
	for i, result := range results {
		requests[i].Reply = replyOf(result)
	}
	return requests, err
}

// isDeclaredHTTP reports whether a port's name or its appProtocol says that it speaks plain HTTP.
func (s *stack) isDeclaredHTTP(at servicePort) bool {
	isIt := func(port corev1.ServicePort) bool {
		protocol, _, _ := strings.Cut(*cmp.Or(port.AppProtocol, &port.Name), "-")
		return port.Port == at.port && protocol == "http"
	}
	return slices.ContainsFunc(s.services, func(service corev1.Service) bool {
		return serviceRef(service.Namespace, service.Name) == at.service && slices.ContainsFunc(service.Spec.Ports, isIt)
	})
}

func compareServicePorts(a, b servicePort) int {
	return cmp.Or(cmp.Compare(a.service.String(), b.service.String()), cmp.Compare(a.port, b.port))
}

func onePerWorkload(backends []backend) (samples []backend) {
	seen := map[evidence.Ref]bool{}
	for _, b := range backends {
		if workload := workloadOf(b.pod); !seen[workload] {
			seen[workload], samples = true, append(samples, b)
		}
	}
	return samples
}

func (b backend) address() string {
	return net.JoinHostPort(b.pod.Status.PodIP, strconv.Itoa(int(b.port)))
}

// httpProbe gives a probe that the kubelet sends to the backend's port, or nil.
func (b backend) httpProbe() *corev1.HTTPGetAction {
	for _, c := range slices.Concat(b.pod.Spec.Containers, b.pod.Spec.InitContainers) {
		for _, probe := range []*corev1.Probe{c.ReadinessProbe, c.LivenessProbe, c.StartupProbe} {
			if probe == nil || probe.HTTPGet == nil || probe.HTTPGet.Host != "" {
				continue
			}
			port := probe.HTTPGet.Port
			named := func(p corev1.ContainerPort) bool { return p.Name == port.StrVal && p.ContainerPort == b.port }
			if port == intstr.FromInt32(b.port) || port.Type == intstr.String && slices.ContainsFunc(c.Ports, named) {
				return probe.HTTPGet
			}
		}
	}
	return nil
}

func httpProbeOfAny(backends []backend) *corev1.HTTPGetAction {
	for _, b := range backends {
		if probe := b.httpProbe(); probe != nil {
			return probe
		}
	}
	return nil
}

func probePath(probe *corev1.HTTPGetAction) string { return "/" + strings.TrimPrefix(probe.Path, "/") }

var validHost = regexp.MustCompile(`^[\w.-]+(:\d{1,5})?$`)

func hostHeader(probe *corev1.HTTPGetAction) string {
	for _, header := range probe.HTTPHeaders {
		if strings.EqualFold(header.Name, "Host") && validHost.MatchString(header.Value) {
			return header.Value
		}
	}
	return ""
}

// batch holds requests to pods. Each is sent from its pod's own node, which no network policy stops.
type batch struct {
	nodes  []string
	probes []kind.Probe
}

// add takes a GET, or a connection if the URL is empty.
func (b *batch) add(to backend, url string) {
	b.nodes = append(b.nodes, to.pod.Spec.NodeName)
	b.probes = append(b.probes, kind.Probe{Address: to.address(), URL: url, Timeout: timing.RequestTimeout})
}

// send gives the results in the order of the requests.
func (b *batch) send(ctx context.Context, nodes WorkNodes) ([]kind.ProbeResult, error) {
	all := make([]kind.ProbeResult, len(b.probes))
	var jobs []func() error
	gets := map[string][]int{}
	for i, probe := range b.probes {
		if probe.URL != "" {
			gets[b.nodes[i]] = append(gets[b.nodes[i]], i)
			continue
		}
		jobs = append(jobs, func() error {
			result, err := nodes.Probe(ctx, b.nodes[i], probe)
			all[i] = kind.ProbeResult{Exit: result.Exit, Error: result.Error}
			return err
		})
	}
	for node, indexes := range gets {
		jobs = append(jobs, func() error {
			var probes []kind.Probe
			for _, i := range indexes {
				probes = append(probes, b.probes[i])
			}
			results, err := nodes.GetAll(ctx, node, probes)
			for i, result := range results {
				all[indexes[i]] = result
			}
			return err
		})
	}
	return all, inParallel(len(jobs), func(i int) error { return jobs[i]() })
}

func replyOf(result kind.ProbeResult) evidence.Reply {
	if result.Exit == 0 {
		return evidence.Reply{Status: result.Status}
	}
	return evidence.Reply{Error: evidence.UnscrubbedText(cmp.Or(elapsed.ReplaceAllString(result.Error, ""), "no answer"))}
}
