package collect

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	discoveryv1 "k8s.io/api/discovery/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// WorkNodes are what measuring a stack's work needs of its nodes. kind.Cluster has the meaning of each method.
type WorkNodes interface {
	Prober
	GetAll(ctx context.Context, node string, probes []kind.Probe) ([]kind.ProbeResult, error)
	ListFiles(ctx context.Context, node string, query kind.FileQuery) (kind.NodeFiles, error)
	RecordNextReads(ctx context.Context, node string, folders []string) error
	WatchOverlap(ctx context.Context, node, oldPod, newPod string, tell func(kind.Overlap)) error
}

// workReader measures what a stack of our own does: what its routes and backends answer, and which files it uses.
type workReader struct {
	clients  Clients
	backends backendReader
	routes   routeReader
	volumes  volumeReader
	shared   *sharedClaims
}

func newWorkReader(clients Clients, nodes WorkNodes) *workReader {
	return &workReader{
		clients: clients, shared: newSharedClaims(clients.Patient, nodes),
		backends: backendReader{nodes: nodes, shown: map[servicePort]shownProbe{}},
		routes:   routeReader{nodes: nodes, numbers: map[[3]string]int{}},
		volumes:  volumeReader{nodes: nodes, places: map[string]place{}},
	}
}

// stack holds the objects that say what to measure.
type stack struct {
	pods      []corev1.Pod
	services  []corev1.Service
	ingresses []networkingv1.Ingress
	claims    []corev1.PersistentVolumeClaim
	volumes   []corev1.PersistentVolume
	// backends holds the Ready pods behind each TCP port of each Service.
	backends map[servicePort][]backend
}

// backend is a pod, and its own port that a Service's port leads to.
type backend struct {
	pod  *corev1.Pod
	port int32
}

// read changes nothing. custom holds the custom objects, and reads says which pods watch routes.
func (w *workReader) read(ctx context.Context, custom contents, reads []evidence.Read) (*evidence.Work, error) {
	r, core := &reader{client: w.clients.Patient}, w.clients.Patient.CoreV1()
	s := &stack{
		pods:      list(ctx, r, core.Pods("").List, everything).Items,
		services:  list(ctx, r, core.Services("").List, everything).Items,
		ingresses: list(ctx, r, r.client.NetworkingV1().Ingresses("").List, everything).Items,
		claims:    list(ctx, r, core.PersistentVolumeClaims("").List, everything).Items,
		volumes:   list(ctx, r, core.PersistentVolumes().List, everything).Items,
	}
	s.findBackends(list(ctx, r, r.client.DiscoveryV1().EndpointSlices("").List, everything).Items)
	if r.err != nil {
		return nil, r.err
	}
	work := &evidence.Work{}
	var group errgroup.Group
	group.Go(func() (err error) {
		work.Routes, err = w.routes.read(ctx, s, custom, reads)
		return err
	})
	group.Go(func() (err error) {
		work.Backends, err = w.backends.read(ctx, s)
		return err
	})
	group.Go(func() (err error) {
		work.Scrapes, err = scrape(ctx, w.backends.nodes, s, custom)
		return err
	})
	group.Go(func() error { return w.volumes.read(ctx, s, work) })
	work.SharedClaims = w.shared.soFar()
	return work, group.Wait()
}

// keep makes a measurement the one that later ones are compared with.
func (w *workReader) keep(work *evidence.Work) {
	w.routes.keep(work.Routes)
	w.volumes.keep(work)
	w.shared.reset(work.Pods)
}

func (s *stack) findBackends(all []discoveryv1.EndpointSlice) {
	pods, ports := map[string]*corev1.Pod{}, map[evidence.Ref]map[string]int32{}
	for i, pod := range s.pods {
		// A Service may publish pods that are not Ready.
		if state := podState(&pod); state.Ready && state.Live() && pod.Status.PodIP != "" {
			pods[string(pod.UID)] = &s.pods[i]
		}
	}
	for _, service := range s.services {
		byName := map[string]int32{}
		for _, port := range service.Spec.Ports {
			if port.Protocol == corev1.ProtocolTCP {
				byName[port.Name] = port.Port
			}
		}
		ports[serviceRef(service.Namespace, service.Name)] = byName
	}
	s.backends = map[servicePort][]backend{}
	for _, slice := range all {
		service := serviceRef(slice.Namespace, slice.Labels[discoveryv1.LabelServiceName])
		for _, port := range slice.Ports {
			if port.Name == nil || port.Port == nil || ports[service][*port.Name] == 0 {
				continue
			}
			at := servicePort{service, ports[service][*port.Name]}
			for _, e := range slice.Endpoints {
				if e.TargetRef != nil && pods[string(e.TargetRef.UID)] != nil && isReady(e) {
					s.backends[at] = append(s.backends[at], backend{pods[string(e.TargetRef.UID)], *port.Port})
				}
			}
		}
	}
}

// ExerciseLabel marks the pods and Jobs of a chart's tests.
const ExerciseLabel = "rehearse/exercise"

// isExercise reports whether an object exists only because the run made a copy or ran a test.
// Such an object is no part of the stack, so no check sees it.
func isExercise(o metav1.Object) bool {
	return evidence.IsOfCopy(o.GetName()) || o.GetLabels()[ExerciseLabel] != ""
}

func dropExercises(list runtime.Object) error {
	items, err := meta.ExtractList(list)
	kept := slices.DeleteFunc(items, func(item runtime.Object) bool {
		o, isObject := item.(metav1.Object)
		return isObject && isExercise(o)
	})
	if err != nil || len(kept) == len(items) {
		return err
	}
	return meta.SetList(list, kept)
}

func isVolumeOfCopy(o unstructured.Unstructured) bool {
	return o.GetKind() == "PersistentVolume" && evidence.IsOfCopy(text(o.Object, "spec", "claimRef", "name"))
}
