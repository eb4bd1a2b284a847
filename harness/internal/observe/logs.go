package observe

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
)

const (
	linesRead      = 5000
	linesKept      = 500
	longestLogLine = 1 << 20
	readersAtOnce  = 4
	readTimeout    = 15 * time.Second
)

// containerLog is one run of one container.
type containerLog struct {
	file     string
	tail     []string
	refusals map[rbac.Refusal]loggedLine
	// rescued logs are being read, or have been read to their end.
	rescued bool
	unread  error
}

// loggedLine is the last of count lines with one refusal.
type loggedLine struct {
	at    time.Time
	text  string
	count int
}

type loggedKey struct {
	pod string
	rbac.Refusal
}

func (r *podRecord) log(container, id string) *containerLog {
	if r.logs[id] == nil {
		r.logs[id] = &containerLog{file: fmt.Sprintf("%s_%s_%s_%d.log", r.Namespace, r.Name, container, len(r.logs)), refusals: map[rbac.Refusal]loggedLine{}}
	}
	return r.logs[id]
}

// rescueLogs reads the logs that are about to vanish: of a container that has ended, a pod that is being
// deleted, or a Job or bare pod, which Helm may delete the moment it ends. Following every log
// instead would use up the nodes' inotify instances.
func (o *Observer) rescueLogs(ctx context.Context, record *podRecord, status corev1.ContainerStatus) {
	rescue := func(id string, options corev1.PodLogOptions) {
		if log := record.log(status.Name, id); !log.rescued {
			log.rescued, options.Container = true, status.Name
			pod := record.Pod
			o.running.Go(func() { o.readLog(ctx, pod, log, options) })
		}
	}
	if ended := status.LastTerminationState.Terminated; ended != nil && ended.ContainerID != "" {
		rescue(ended.ContainerID, corev1.PodLogOptions{Previous: true})
	}
	_, static := record.latest.Annotations[corev1.MirrorPodAnnotationKey]
	fleeting := !record.Terminating.IsZero() || record.Workload.Kind == "Job" || record.Workload.Kind == "Pod"
	if status.State.Terminated != nil || status.State.Running != nil && fleeting && !static {
		rescue(status.ContainerID, corev1.PodLogOptions{Follow: status.State.Running != nil})
	}
}

// readLogs reads the running containers' logs as they are now.
func (o *Observer) readLogs(ctx context.Context, state evidence.State) {
	var reads []func()
	o.mu.Lock()
	for _, pod := range state.Pods {
		record := o.pods[pod.UID]
		if record == nil {
			continue
		}
		record.troubled = record.troubled || pod.Live() && !pod.Ready
		if _, static := record.latest.Annotations[corev1.MirrorPodAnnotationKey]; static && !record.troubled {
			continue
		}
		for _, status := range containerStatuses(record.latest) {
			if status.State.Running != nil {
				log := record.log(status.Name, status.ContainerID)
				reads = append(reads, func() { o.readLog(ctx, pod, log, corev1.PodLogOptions{Container: status.Name}) })
			}
		}
	}
	o.mu.Unlock()
	var group errgroup.Group
	group.SetLimit(readersAtOnce)
	for _, read := range reads {
		group.Go(func() error { read(); return nil })
	}
	_ = group.Wait()
}

// readLog is best effort. A log only adds to what the audit log proves.
func (o *Observer) readLog(ctx context.Context, pod evidence.Pod, log *containerLog, options corev1.PodLogOptions) {
	if !options.Follow {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, readTimeout)
		defer cancel()
	}
	options.Timestamps, options.TailLines = true, new(int64(linesRead))
	if o.Guest != nil {
		options.SinceSeconds = new(int64(max(1, o.Guest.Since.Seconds())))
	}
	stream, err := o.quick.CoreV1().Pods(pod.Namespace).GetLogs(pod.Name, &options).Stream(ctx)
	if err != nil {
		o.mu.Lock()
		defer o.mu.Unlock()
		log.unread = err
		return
	}
	defer stream.Close()
	var tail []string
	lines := bufio.NewScanner(stream)
	for lines.Buffer(nil, longestLogLine); lines.Scan(); {
		stamp, text, _ := strings.Cut(lines.Text(), " ")
		at, err := time.Parse(time.RFC3339Nano, stamp)
		if err != nil {
			continue // the kubelet's own word that it has no such log
		}
		tail = append(tail[max(0, len(tail)+1-linesKept):], lines.Text())
		refusals := rbac.ParseRefusals(text)
		o.mu.Lock()
		log.tail = tail
		for _, refusal := range refusals {
			if last := log.refusals[refusal]; at.After(last.at) {
				log.refusals[refusal] = loggedLine{at, text, last.count + 1}
			}
		}
		o.mu.Unlock()
	}
}

// quoteLogs gives each denial the line in which its pod complained of it. It adds those that the audit
// log cannot show, because a kubelet or an aggregated API server did the refusing.
func (o *Observer) quoteLogs(denials []audit.Denial) []audit.Denial {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i := range denials {
		d := &denials[i]
		if record := o.pods[d.Caller.UID]; record != nil {
			record.troubled = true
			d.LogLine = record.complaint(d.Denial)
		}
	}
	audited := len(denials)
	for _, record := range o.pods {
		for _, log := range record.logs {
			for refusal, line := range log.refusals {
				key := loggedKey{record.UID, refusal}
				// A pod may log others' refusals, even another cluster's. Only its own count.
				if refusal.Class == rbac.OwnerReference { // its message names nobody
					refusal.Subject = rbac.ServiceAccount(record.Namespace, record.ServiceAccount)
				}
				own := refusal.Subject == rbac.ServiceAccount(record.Namespace, record.ServiceAccount)
				unaudited := o.Guest != nil || refusal.Class == rbac.Authorizer && refusedElsewhere(refusal.Call)
				if !own || !unaudited || !line.at.After(o.logged[key]) || o.denials.Known(refusal.Call) {
					continue
				}
				o.logged[key], record.troubled = line.at, true
				denials = append(denials, audit.Denial{
					Denial: evidence.Denial{
						Call: refusal.Call, Class: refusal.Class, Caller: record.Caller, Count: line.count, Informer: refusal.Verb == "list" && rbac.FromInformer(line.text),
						Times: []time.Time{line.at}, Last: line.at, LogLine: evidence.Quoted(line.text), Message: evidence.Quoted(line.text),
					},
					User: authenticationv1.UserInfo{Groups: rbac.GroupsOf(refusal.Subject)},
				})
			}
		}
	}
	slices.SortFunc(denials[audited:], func(a, b audit.Denial) int { return rbac.Compare(a.Call, b.Call) })
	return denials
}

// refusedElsewhere tells a call that goes straight to a kubelet or to a metrics proxy, and so past the audit log.
func refusedElsewhere(call rbac.Call) bool {
	return call.Resource == "nodes" && call.Subresource != "" && call.Subresource != "status" || call.NonResourceURL != ""
}

func (r *podRecord) complaint(d evidence.Denial) evidence.Quoted {
	var last loggedLine
	for _, log := range r.logs {
		for refusal, line := range log.refusals {
			sameCall := refusal.Class != rbac.Authorizer || refusal.Verb == d.Verb && refusal.Subresource == d.Subresource && refusal.NonResourceURL == d.NonResourceURL
			if refusal.Class == d.Class && refusal.Resource == d.Resource && sameCall && line.at.After(last.at) {
				last = line
			}
		}
	}
	return evidence.Quoted(last.text)
}

// quoteLastWords adds, to each report of a container that failed, the last line that it logged.
func (o *Observer) quoteLastWords(seen *evidence.Observation) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, pod := range seen.State.Pods {
		if !pod.Ready && strings.HasPrefix(string(pod.Message), exitPrefix) {
			seen.State.Pods[i].Message += o.pods[pod.UID].lastWords()
		}
	}
	for i, lapse := range seen.Lapses {
		if lapse.Restart {
			seen.Lapses[i].Detail += o.pods[lapse.Pod.UID].lastWords()
		}
	}
}

func (r *podRecord) lastWords() evidence.Quoted {
	if r == nil {
		return ""
	}
	for _, status := range containerStatuses(r.latest) {
		ended := cmp.Or(status.State.Terminated, status.LastTerminationState.Terminated)
		if ended == nil || ended.ExitCode == 0 {
			continue
		}
		if log := r.logs[ended.ContainerID]; log != nil && len(log.tail) > 0 {
			_, text, _ := strings.Cut(log.tail[len(log.tail)-1], " ")
			return evidence.Quoted("; its last line: " + text)
		}
	}
	return ""
}
