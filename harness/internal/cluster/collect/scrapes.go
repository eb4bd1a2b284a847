package collect

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/reference"
)

// scraper sends the GETs that a Prometheus would, to one pod of each workload. No Prometheus need be installed.
type scraper struct {
	*stack
	batch   batch
	scrapes []evidence.Scrape
}

func scrape(ctx context.Context, nodes WorkNodes, s *stack, custom contents) ([]evidence.Scrape, error) {
	all := &scraper{stack: s}
	var monitors []object.Object
	for _, item := range custom.objects {
		if o := (object.Object{Unstructured: &item}); o.Is(serviceMonitor, podMonitor) {
			monitors = append(monitors, o)
		}
	}
	slices.SortFunc(monitors, func(a, b object.Object) int { return a.Key().Compare(b.Key()) })
	for _, monitor := range monitors {
		all.addMonitor(monitor)
	}
	all.addAnnotated()
	results, err := all.batch.send(ctx, nodes)
	for i, result := range results {
		all.scrapes[i].Reply = replyOf(result)
	}
	return all.scrapes, err
}

const (
	serviceMonitor = "ServiceMonitor.monitoring.coreos.com"
	podMonitor     = "PodMonitor.monitoring.coreos.com"
)

func (s *scraper) addMonitor(monitor object.Object) {
	selector := reference.MonitorSelector(monitor.Content(), monitor.GetNamespace())
	parsed, err := labels.Parse(selector.Labels)
	selects := func(namespace string, has map[string]string) bool {
		inScope := len(selector.Namespaces) == 0 || slices.Contains(selector.Namespaces, namespace)
		return err == nil && inScope && parsed.Matches(labels.Set(has))
	}
	for _, endpoint := range slices.Concat(
		object.Maps(monitor.Content(), "spec", "endpoints"), object.Maps(monitor.Content(), "spec", "podMetricsEndpoints"),
	) {
		port := text(endpoint, "port")
		if port == "" || !isPlain(endpoint) {
			continue
		}
		var targets []backend
		for _, service := range s.services {
			if monitor.Is(serviceMonitor) && selects(service.Namespace, service.Labels) {
				targets = append(targets, s.behind(service, port)...)
			}
		}
		for i, pod := range s.pods {
			if monitor.Is(podMonitor) && selects(pod.Namespace, pod.Labels) {
				targets = append(targets, atPort(&s.pods[i], port)...)
			}
		}
		s.add(monitor.Ref(), port, text(endpoint, "scheme"), text(endpoint, "path"), targets)
	}
}

// isPlain is false of an endpoint that logs in, or that changes its request. We cannot send what Prometheus would.
func isPlain(endpoint map[string]any) bool {
	written, _ := json.Marshal(endpoint) // it came from the API
	return !slices.ContainsFunc([]string{
		`"bearerTokenFile":"/`, `"name":"`, `"keyFile"`, `"params"`, `"proxyUrl"`,
		`"targetLabel":"__address__"`, `"targetLabel":"__metrics_path__"`, `"targetLabel":"__scheme__"`,
	}, func(mark string) bool {
		return strings.Contains(strings.ReplaceAll(string(written), `"name":""`, ""), mark)
	})
}

// addAnnotated follows the prometheus.io annotations, which most configurations of Prometheus do.
func (s *scraper) addAnnotated() {
	const prefix = "prometheus.io/"
	add := func(by evidence.Ref, annotations map[string]string, pods []backend) {
		var targets []backend
		for _, b := range pods {
			targets = append(targets, atPort(b.pod, annotations[prefix+"port"])...)
		}
		// A server with TLS asks for the login that Prometheus has, and its refusal would be a denial of our own making.
		if annotations[prefix+"scrape"] == "true" && annotations[prefix+"scheme"] != "https" {
			s.add(by, annotations[prefix+"port"], annotations[prefix+"scheme"], annotations[prefix+"path"], targets)
		}
	}
	for _, service := range s.services {
		add(serviceRef(service.Namespace, service.Name), service.Annotations, s.behind(service, ""))
	}
	for i, pod := range s.pods {
		add(workloadOf(&pod), pod.Annotations, []backend{{pod: &s.pods[i]}})
	}
}

// behind gives the backends of a Service's named port, or of all its ports.
func (s *scraper) behind(service corev1.Service, name string) (backends []backend) {
	for _, port := range service.Spec.Ports {
		if name == "" || port.Name == name {
			backends = append(backends, s.backends[servicePort{serviceRef(service.Namespace, service.Name), port.Port}]...)
		}
	}
	return backends
}

// atPort takes a port's name or number. It gives nothing for a pod that is not Ready, or lacks the name.
func atPort(pod *corev1.Pod, port string) []backend {
	number, _ := strconv.ParseUint(port, 10, 16)
	for _, c := range slices.Concat(pod.Spec.Containers, pod.Spec.InitContainers) {
		if i := slices.IndexFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == port }); i >= 0 && port != "" {
			number = uint64(c.Ports[i].ContainerPort)
		}
	}
	if number == 0 {
		return nil
	}
	if state := podState(pod); !state.Ready || !state.Live() || !state.Workload.IsLongRunning() || pod.Status.PodIP == "" {
		return nil
	}
	return []backend{{pod, int32(number)}}
}

func (s *scraper) add(by evidence.Ref, port, scheme, path string, targets []backend) {
	scheme, path = strings.ToLower(cmp.Or(scheme, "http")), "/"+strings.TrimPrefix(cmp.Or(path, "metrics"), "/")
	for _, b := range onePerWorkload(targets) {
		next := evidence.Scrape{By: by, Port: port, Workload: workloadOf(b.pod), Path: evidence.UnscrubbedText(path),
			Scheme: scheme}
		if (scheme == "http" || scheme == "https") && !slices.Contains(s.scrapes, next) {
			s.scrapes = append(s.scrapes, next)
			s.batch.add(b, scheme+"://"+b.address()+path)
		}
	}
}
