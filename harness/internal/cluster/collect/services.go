package collect

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// endpointsProbed is how many of a port's endpoints are connected to.
const endpointsProbed = 3

// target is a ready pod behind a Service's port. It is probed from its own node, which no network policy stops.
type target struct{ node, address string }

type servicePort struct {
	service evidence.Ref
	port    int32
}

// probeJob fills in one connection.
type probeJob struct {
	node  string
	probe kind.Probe
	// ca is a webhook's caBundle.
	ca   []byte
	into *evidence.Connection
}

// readServices adds the Services, and the webhooks that lead to them.
func (r *InventoryReader) readServices(
	ctx context.Context, inventory *evidence.Inventory, state evidence.State, crds definitions,
) error {
	read := &reader{client: r.Patient}
	services := list(ctx, read, r.Patient.CoreV1().Services("").List, everything).Items
	bySlice := map[evidence.Ref][]discoveryv1.EndpointSlice{}
	for _, slice := range list(ctx, read, r.Patient.DiscoveryV1().EndpointSlices("").List, everything).Items {
		ref := serviceRef(slice.Namespace, slice.Labels[discoveryv1.LabelServiceName])
		bySlice[ref] = append(bySlice[ref], slice)
	}
	webhooks := read.webhooks(ctx, crds)
	if read.err != nil {
		return skipForbidden(inventory, "Service", read.err)
	}

	workloads, targets := map[string]evidence.Ref{}, map[servicePort][]target{}
	for _, pod := range state.Pods {
		workloads[pod.UID] = pod.Workload
	}
	var jobs []probeJob
	plan := func(at servicePort, serverName string, ca []byte) []evidence.Connection {
		if r.Prober == nil {
			return nil
		}
		connections := make([]evidence.Connection, min(endpointsProbed, len(targets[at])))
		for i := range connections {
			probe := kind.Probe{Address: targets[at][i].address, ServerName: serverName, Timeout: timing.RequestTimeout}
			jobs = append(jobs, probeJob{targets[at][i].node, probe, ca, &connections[i]})
		}
		return connections
	}
	for _, s := range services {
		ref := serviceRef(s.Namespace, s.Name)
		service := serviceOf(s, bySlice[ref], workloads, targets)
		for i, port := range service.Ports {
			service.Ports[i].Connections = plan(servicePort{ref, port.Port}, "", nil)
		}
		inventory.Services = append(inventory.Services, service)
	}
	// A controller's twenty webhooks share one server.
	shared := map[string][]evidence.Connection{}
	for _, w := range webhooks {
		name := w.Service.Name + "." + w.Service.Namespace + ".svc"
		key := fmt.Sprintf("%s:%d %s", name, w.Port, w.ca)
		if _, planned := shared[key]; !planned {
			shared[key] = plan(servicePort{w.Service, w.Port}, name, w.ca)
		}
		w.Handshakes = shared[key]
		inventory.Webhooks = append(inventory.Webhooks, w.Webhook)
	}
	return inParallel(len(jobs), func(i int) error { return r.connect(ctx, jobs[i]) })
}

// serviceOf also adds the Service's TCP ports to targets.
func serviceOf(
	s corev1.Service, all []discoveryv1.EndpointSlice, workloads map[string]evidence.Ref, targets map[servicePort][]target,
) evidence.Service {
	service := evidence.Service{Ref: serviceRef(s.Namespace, s.Name)}
	if s.Spec.Type == corev1.ServiceTypeExternalName {
		service.Ready = 1
	}
	for _, p := range s.Spec.Ports {
		service.Ports = append(service.Ports, evidence.ServicePort{
			Name: p.Name, Port: p.Port, Protocol: string(p.Protocol), Target: p.TargetPort.String(), Ready: service.Ready,
		})
	}
	for _, slice := range all {
		for _, e := range slice.Endpoints {
			isPod := e.TargetRef != nil && e.NodeName != nil && len(e.Addresses) > 0
			if isPod && workloads[string(e.TargetRef.UID)].Name != "" {
				service.Backends = append(service.Backends, workloads[string(e.TargetRef.UID)])
			}
			if !isReady(e) {
				continue
			}
			service.Ready++
			for _, has := range slice.Ports {
				named := func(p evidence.ServicePort) bool { return p.Name == *cmp.Or(has.Name, new("")) }
				i := slices.IndexFunc(service.Ports, named)
				if i < 0 || has.Port == nil {
					continue
				}
				service.Ports[i].Ready++
				if at := (servicePort{service.Ref, service.Ports[i].Port}); isPod && service.Ports[i].Protocol == "TCP" {
					address := net.JoinHostPort(e.Addresses[0], strconv.Itoa(int(*has.Port)))
					targets[at] = append(targets[at], target{*e.NodeName, address})
				}
			}
		}
	}
	slices.SortFunc(service.Backends, func(a, b evidence.Ref) int { return cmp.Compare(a.String(), b.String()) })
	service.Backends = slices.Compact(service.Backends)
	return service
}

func (r *InventoryReader) connect(ctx context.Context, job probeJob) error {
	result, err := r.Prober.Probe(ctx, job.node, job.probe)
	if err != nil {
		return err
	}
	job.into.To = job.probe.Address
	if result.Exit != 0 {
		job.into.Error = evidence.UnscrubbedText(result.Error)
	} else if job.probe.ServerName != "" {
		job.into.Error = evidence.UnscrubbedText(distrust(result.Certificates, job.ca, job.probe.ServerName))
	}
	return nil
}
