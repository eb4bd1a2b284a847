package collect

import (
	"context"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// sharedClaims watches from the node whenever a new pod is given a claim that an older pod may still be writing to.
type sharedClaims struct {
	client kubernetes.Interface
	nodes  WorkNodes

	mu sync.Mutex
	// writers holds the pods that have mounted each claim for writing, in the order of their arrival.
	writers map[evidence.Ref][]*corev1.Pod
	// old holds the UIDs of the pods that had arrived by the last observation.
	old   map[types.UID]bool
	found []*evidence.SharedClaim
	stops []context.CancelFunc
}

func newSharedClaims(client kubernetes.Interface, nodes WorkNodes) *sharedClaims {
	return &sharedClaims{
		client: client, nodes: nodes, writers: map[evidence.Ref][]*corev1.Pod{}, old: map[types.UID]bool{},
	}
}

// notePod is told of each new version of a pod.
func (s *sharedClaims) notePod(ctx context.Context, pod *corev1.Pod) {
	owner := metav1.GetControllerOf(pod)
	if pod.Spec.NodeName == "" || owner == nil || owner.Kind == "Job" {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, mount := range mountsOf(pod) {
		claim := claimRef(pod.Namespace, mount.Claim)
		isThis := func(other *corev1.Pod) bool { return other.UID == pod.UID }
		if mount.Claim == "" || mount.ReadOnly || slices.ContainsFunc(s.writers[claim], isThis) {
			continue
		}
		for _, old := range s.writers[claim] {
			// A StatefulSet waits for its old pod, and a ReplicaSet's pods are all of one revision.
			sameOwner := metav1.GetControllerOf(old).UID == owner.UID
			if s.old[old.UID] && old.Spec.NodeName == pod.Spec.NodeName && !sameOwner {
				ctx, stop := context.WithCancel(ctx)
				s.stops = append(s.stops, stop)
				go s.watch(ctx, claim, old, pod)
			}
		}
		s.writers[claim] = append(s.writers[claim], pod)
	}
}

func (s *sharedClaims) watch(ctx context.Context, claim evidence.Ref, old, pod *corev1.Pod) {
	object, err := s.client.CoreV1().PersistentVolumeClaims(claim.Namespace).Get(ctx, claim.Name, metav1.GetOptions{})
	if err != nil || slices.Contains(object.Spec.AccessModes, corev1.ReadWriteMany) {
		return
	}
	onClaim := func(file string) bool {
		return slices.ContainsFunc(slices.Concat(mountsOf(old), mountsOf(pod)), func(m evidence.Mount) bool {
			return m.Claim == claim.Name && strings.HasPrefix(file+"/", string(m.Path)+"/")
		})
	}
	shared := &evidence.SharedClaim{Claim: claim, Old: podState(old).Caller, New: podState(pod).Caller}
	// If the engine or the node fails, so does the next observation.
	_ = s.nodes.WatchOverlap(ctx, pod.Spec.NodeName, shared.Old.UID, shared.New.UID, func(overlap kind.Overlap) {
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() == nil && !slices.Contains(s.found, shared) {
			s.found = append(s.found, shared)
		}
		shared.Locked = shared.Locked || onClaim(overlap.Locked)
		if onClaim(overlap.Written) && len(shared.Written) < mostOpenFiles {
			shared.Written = append(shared.Written, evidence.UnscrubbedText(overlap.Written))
		}
	})
}

// soFar gives those since the last observation.
func (s *sharedClaims) soFar() (all []evidence.SharedClaim) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, shared := range s.found {
		all = append(all, *shared)
		all[len(all)-1].Written = slices.Clone(shared.Written)
	}
	return all
}

// reset ends the watches at an observation. running are the pods that it saw, which are now the old ones.
func (s *sharedClaims) reset(running []evidence.PodFiles) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, stop := range s.stops {
		stop()
	}
	s.found, s.stops = nil, nil
	clear(s.old)
	for _, pod := range running {
		s.old[types.UID(pod.Pod.UID)] = true
	}
}
