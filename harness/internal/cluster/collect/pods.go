package collect

import (
	"context"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// podWatch sees the pods and containers that come and go between samples.
type podWatch struct {
	client kubernetes.Interface
	// changed is told of each new version of a pod.
	changed func(context.Context, *corev1.Pod)

	mu     sync.Mutex
	listed bool
	// records outlive their pods, so that a denial can be traced to a pod that has been replaced.
	records     map[string]*podRecord
	disruptions []evidence.PodDisruption
	// counts holds each workload's Ready and live pods; history holds every change in them.
	counts  map[evidence.Ref]evidence.Readiness
	history []evidence.Readiness
}

type podRecord struct {
	evidence.Pod
	restarts map[string]int32
}

func newPodWatch(client kubernetes.Interface, changed func(context.Context, *corev1.Pod)) *podWatch {
	return &podWatch{
		client: client, changed: changed,
		records: map[string]*podRecord{}, counts: map[evidence.Ref]evidence.Readiness{},
	}
}

// watch returns when its watch breaks.
func (p *podWatch) watch(ctx context.Context) {
	pods := p.client.CoreV1().Pods("")
	list, err := listInPages(ctx, pods.List, everything)
	if err != nil {
		return
	}
	p.replace(list.Items)
	for i := range list.Items {
		p.changed(ctx, &list.Items[i])
	}
	w, err := pods.Watch(ctx, metav1.ListOptions{ResourceVersion: list.ResourceVersion})
	if err != nil {
		return
	}
	defer w.Stop()
	for event := range w.ResultChan() {
		pod, ok := event.Object.(*corev1.Pod)
		if !ok {
			return
		}
		p.mu.Lock()
		p.notePod(pod)
		if event.Type == watch.Deleted {
			p.noteGone(p.records[string(pod.UID)])
		}
		p.mu.Unlock()
		p.changed(ctx, pod)
	}
}

func (p *podWatch) replace(pods []corev1.Pod) {
	p.mu.Lock()
	defer p.mu.Unlock()
	present := map[string]bool{}
	for i := range pods {
		present[string(pods[i].UID)] = true
		p.notePod(&pods[i])
	}
	for uid, record := range p.records {
		if !present[uid] {
			p.noteGone(record)
		}
	}
	if !p.listed {
		p.disruptions = nil // they are from before the cluster was ours to judge
	}
	p.listed = true
}

func (p *podWatch) notePod(pod *corev1.Pod) {
	now := podState(pod)
	if p.records[now.UID] == nil {
		p.records[now.UID] = &podRecord{restarts: map[string]int32{}}
	}
	record := p.records[now.UID]
	disruption := evidence.PodDisruption{At: time.Now(), Pod: now.Caller, Node: now.Node, Created: pod.CreationTimestamp.Time}
	if isExercise(pod) {
		// It is counted in no workload, and its calls are still traced to it. A copy's calls are its original's again.
		record.Pod = evidence.Pod{Caller: now.Caller, Phase: string(corev1.PodSucceeded)}
		if evidence.IsOfCopy(pod.Name) {
			record.Terminating = pod.CreationTimestamp.Time
		}
		return
	}
	if record.Ready && !now.Ready && now.Live() {
		p.disruptions = append(p.disruptions, disruption)
	}
	for _, status := range containerStatuses(pod) {
		if status.RestartCount > record.restarts[status.Name] {
			record.restarts[status.Name] = status.RestartCount
			p.disruptions = append(p.disruptions, asRestart(disruption, status))
		}
	}
	if !record.Terminating.IsZero() {
		now.Terminating = record.Terminating // the kubelet's last deletion moves the time
	}
	p.update(record, now)
}

func asRestart(d evidence.PodDisruption, status corev1.ContainerStatus) evidence.PodDisruption {
	d.Restart, d.Container = true, status.Name
	if ended := status.LastTerminationState.Terminated; ended != nil {
		d.At, d.Started, d.ExitCode = ended.FinishedAt.Time, ended.StartedAt.Time, &ended.ExitCode
		d.Detail, d.ContainerID = describeExit(status.Name, ended), ended.ContainerID
	}
	return d
}

func (p *podWatch) noteGone(record *podRecord) {
	if record.Terminating.IsZero() {
		now := record.Pod
		now.Terminating = time.Now()
		p.update(record, now)
	}
}

func (p *podWatch) update(record *podRecord, now evidence.Pod) {
	count := p.counts[now.Workload]
	add := func(pod evidence.Pod, sign int) {
		if pod.UID == "" || !pod.Live() {
			return
		}
		count.Live += sign
		if pod.Ready {
			count.Ready += sign
		}
	}
	add(record.Pod, -1)
	add(now, 1)
	record.Pod = now
	if count != p.counts[now.Workload] {
		count.At, count.Of = time.Now(), now.Workload
		p.counts[now.Workload] = count
		p.history = append(p.history, count)
	}
}

// caller adds what the audit log does not know of a pod.
func (p *podWatch) caller(c evidence.Caller) evidence.Caller {
	p.mu.Lock()
	defer p.mu.Unlock()
	if record := p.records[c.UID]; record != nil {
		return record.Caller
	}
	return c
}

// disruptionsSoFar gives those since the last observation. take begins a new stretch.
func (p *podWatch) disruptionsSoFar(take bool) []evidence.PodDisruption {
	p.mu.Lock()
	defer p.mu.Unlock()
	all := slices.Clone(p.disruptions)
	for i := range all {
		all[i].Pod = p.records[all[i].Pod.UID].Caller
	}
	if take {
		p.disruptions = nil
	}
	return all
}

func (p *podWatch) readiness() []evidence.Readiness {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.history)
}

func (p *podWatch) hasListed() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.listed
}
