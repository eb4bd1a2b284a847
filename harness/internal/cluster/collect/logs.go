package collect

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/logline"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

const (
	linesRead      = 5000
	linesKept      = 500
	longestLogLine = 1 << 20
	readersAtOnce  = 4
	readTimeout    = 15 * time.Second
	// mostFollowed is how many logs are followed at a time. Each takes one of its node's 128 inotify instances.
	mostFollowed = 32
	// mostRescued is how many logs of containers that are going or gone are read at a time, besides those.
	mostRescued = 16
)

// podLogs reads the containers' logs. That is best effort: a log only adds to what the audit log proves.
type podLogs struct {
	client kubernetes.Interface
	// since is how far back to read. Zero is from the start.
	since   time.Duration
	reading sync.WaitGroup

	following, rescuing *semaphore.Weighted

	mu   sync.Mutex
	pods map[string]*loggedPod
	// namesakes counts the pods of each name, which a StatefulSet uses again and again.
	namesakes map[evidence.Ref]int
	// patternKey is never saved, so that no guess at a line can be tested against its pattern.
	patternKey []byte
}

type loggedPod struct {
	evidence.Pod
	statuses []corev1.ContainerStatus
	static   bool
	// filePrefix begins the names of its files.
	filePrefix string
	// logs is by container ID, so each run of a container has its own.
	logs map[string]*containerLog
	// troubled pods have their logs saved.
	troubled bool
	// reported holds when each refusal that only its log shows was last reported.
	reported map[rbac.Refusal]time.Time
}

// containerLog is one run of one container.
type containerLog struct {
	file, container string
	tail            []string
	refusals        map[rbac.Refusal]loggedLine
	// errors is by pattern. It and ending hold the lines up to newest, so that a second read counts none twice.
	errors  map[string]*evidence.ErrorLine
	ending  logline.Ending
	newest  time.Time
	wasRead bool
	// rescued logs are being read, or have been read to their end.
	rescued bool
	// sampled logs were read once while they ran, because too many others were being followed.
	sampled bool
	unread  error
}

// loggedLine is the last of count lines with one refusal.
type loggedLine struct {
	at    time.Time
	text  string
	count int
}

func newPodLogs(client kubernetes.Interface, since time.Duration) *podLogs {
	return &podLogs{
		client: client, since: since, pods: map[string]*loggedPod{},
		namesakes: map[evidence.Ref]int{}, patternKey: []byte(rand.Text()),
		following: semaphore.NewWeighted(mostFollowed), rescuing: semaphore.NewWeighted(mostRescued),
	}
}

func (p *loggedPod) log(container, id string) *containerLog {
	if p.logs[id] == nil {
		p.logs[id] = &containerLog{
			file: fmt.Sprintf("%s_%s_%d.log", p.filePrefix, container, len(p.logs)), container: container,
			refusals: map[rbac.Refusal]loggedLine{}, errors: map[string]*evidence.ErrorLine{},
		}
	}
	return p.logs[id]
}

// notePod reads the logs that are about to vanish: of a container that has ended, a pod that is being
// deleted, or a Job or bare pod, which Helm may delete the moment it ends. Following every log
// instead would use up the nodes' inotify instances.
func (l *podLogs) notePod(ctx context.Context, latest *corev1.Pod) {
	state := podState(latest)
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pods[state.UID] == nil {
		l.pods[state.UID] = &loggedPod{
			filePrefix: l.newFilePrefix(state.Ref()), logs: map[string]*containerLog{}, reported: map[rbac.Refusal]time.Time{},
		}
	}
	pod := l.pods[state.UID]
	pod.Pod, pod.statuses = state, containerStatuses(latest)
	_, pod.static = latest.Annotations[corev1.MirrorPodAnnotationKey]
	fleeting := !pod.Terminating.IsZero() || pod.Workload.Kind == "Job" || pod.Workload.Kind == "Pod"
	for _, status := range pod.statuses {
		pod.troubled = pod.troubled || status.RestartCount > 0
		if ended := status.LastTerminationState.Terminated; l.isRecent(ended) && ended.ContainerID != "" {
			previous := corev1.PodLogOptions{Container: status.Name, Previous: true}
			l.rescue(ctx, state, pod.log(status.Name, ended.ContainerID), previous)
		}
		switch {
		case l.isRecent(status.State.Terminated):
			l.rescue(ctx, state, pod.log(status.Name, status.ContainerID), corev1.PodLogOptions{Container: status.Name})
		case status.State.Running != nil && fleeting && !pod.static:
			l.follow(ctx, state, pod.log(status.Name, status.ContainerID), status.Name)
		}
	}
}

func (l *podLogs) newFilePrefix(pod evidence.Ref) string {
	l.namesakes[pod]++
	if l.namesakes[pod] > 1 {
		return fmt.Sprintf("%s_%s.%d", pod.Namespace, pod.Name, l.namesakes[pod])
	}
	return pod.Namespace + "_" + pod.Name
}

// isRecent reports whether a container has ended, late enough for its log to have lines that are wanted.
func (l *podLogs) isRecent(ended *corev1.ContainerStateTerminated) bool {
	return ended != nil && (l.since == 0 || ended.FinishedAt.IsZero() || time.Since(ended.FinishedAt.Time) <= l.since)
}

// rescue reads the log of a container that has ended, once.
func (l *podLogs) rescue(ctx context.Context, pod evidence.Pod, log *containerLog, options corev1.PodLogOptions) {
	if !log.rescued {
		log.rescued = true
		l.readInTurn(ctx, pod, log, options)
	}
}

// follow reads a log to its end. Past the limit it reads what is there now, and leaves the rest to rescue.
func (l *podLogs) follow(ctx context.Context, pod evidence.Pod, log *containerLog, container string) {
	if log.rescued {
		return
	}
	log.rescued = l.following.TryAcquire(1)
	if log.rescued {
		l.reading.Go(func() {
			defer l.following.Release(1)
			l.read(ctx, pod, log, corev1.PodLogOptions{Container: container, Follow: true})
		})
	} else if !log.sampled {
		log.sampled = true
		l.readInTurn(ctx, pod, log, corev1.PodLogOptions{Container: container})
	}
}

func (l *podLogs) readInTurn(ctx context.Context, pod evidence.Pod, log *containerLog, options corev1.PodLogOptions) {
	l.reading.Go(func() {
		if l.rescuing.Acquire(ctx, 1) != nil {
			return // the observer has stopped
		}
		defer l.rescuing.Release(1)
		l.read(ctx, pod, log, options)
	})
}

// readRunning reads the running containers' logs as they are now, and waits for the logs that were queued before.
func (l *podLogs) readRunning(ctx context.Context, state evidence.State) {
	var reads []func()
	l.mu.Lock()
	for _, now := range state.Pods {
		pod := l.pods[now.UID]
		if pod == nil {
			continue
		}
		pod.troubled = pod.troubled || now.Live() && !now.Ready
		for _, status := range pod.statuses {
			if status.State.Running != nil && (!pod.static || pod.troubled) {
				log := pod.log(status.Name, status.ContainerID)
				reads = append(reads, func() { l.read(ctx, now, log, corev1.PodLogOptions{Container: status.Name}) })
			}
		}
	}
	l.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(readersAtOnce)
	for _, read := range reads {
		group.Go(func() error { read(); return nil })
	}
	_ = group.Wait()
	// The semaphore serves its waiters in order.
	if l.rescuing.Acquire(ctx, mostRescued) == nil {
		l.rescuing.Release(mostRescued)
	}
}

func (l *podLogs) read(ctx context.Context, pod evidence.Pod, log *containerLog, options corev1.PodLogOptions) {
	if !options.Follow {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, readTimeout)
		defer cancel()
	}
	options.Timestamps, options.TailLines = true, new(int64(linesRead))
	if l.since > 0 {
		options.SinceSeconds = new(int64(max(1, l.since.Seconds())))
	}
	stream, err := l.client.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &options).Stream(ctx)
	l.mu.Lock()
	known := log.newest
	log.unread, log.wasRead = cmp.Or(err, log.unread), log.wasRead || err == nil
	l.mu.Unlock()
	if err != nil {
		return
	}
	defer stream.Close()
	var tail []string
	lines := bufio.NewScanner(stream)
	lines.Buffer(nil, longestLogLine)
	for lines.Scan() {
		stamp, text, _ := strings.Cut(lines.Text(), " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			continue // the kubelet's own word that it has no such log
		}
		tail = append(tail[max(0, len(tail)+1-linesKept):], lines.Text())
		if at.After(known) {
			l.noteLine(log, at, text)
		}
		l.mu.Lock()
		log.tail = tail
		l.mu.Unlock()
	}
}

func (l *podLogs) noteLine(log *containerLog, at time.Time, text string) {
	plain := shortened(logline.Plain(text))
	refusals, severity := rbac.ParseRefusals(text), logline.SeverityOf(plain)
	l.mu.Lock()
	defer l.mu.Unlock()
	log.newest = slices.MaxFunc([]time.Time{log.newest, at}, time.Time.Compare)
	log.ending.Add(at, plain, severity)
	if severity > logline.Ordinary {
		l.noteError(log, at, plain)
	}
	for _, refusal := range refusals {
		if last := log.refusals[refusal]; at.After(last.at) {
			log.refusals[refusal] = loggedLine{at, text, last.count + 1}
		}
	}
}

// takeUnread gives, for each live pod, why a log of it could not be read since the last call.
func (l *podLogs) takeUnread() map[string]error {
	l.mu.Lock()
	defer l.mu.Unlock()
	unread := map[string]error{}
	for _, pod := range l.pods {
		for _, log := range pod.logs {
			if log.unread != nil && pod.Live() {
				unread[pod.Namespace+"/"+pod.Name] = log.unread
			}
			log.unread = nil
		}
	}
	return unread
}

// files gives the logs of troubled and replaced pods, by their paths in the evidence.
func (l *podLogs) files() map[string]string {
	l.mu.Lock()
	defer l.mu.Unlock()
	files := map[string]string{}
	for _, pod := range l.pods {
		for _, log := range pod.logs {
			if len(log.tail) > 0 && (pod.troubled || !pod.Live()) {
				files[filepath.Join("logs", log.file)] = strings.Join(log.tail, "\n") + "\n"
			}
		}
	}
	return files
}
