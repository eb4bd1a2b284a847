package fakecluster

import (
	"cmp"
	"fmt"
	"io"
	"math"
	"net/http"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	auditv1 "k8s.io/apiserver/pkg/apis/audit/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Always is a number of Crashes.
const Always = math.MaxInt

// Program is what a pod does whose first container has some image. With the zero value it is Ready a second after
// it starts. A pod that does not restart Always, such as a Job's, exits with 0 at that point instead.
type Program struct {
	// Calls are made every second as the pod's service account: "GET /api/v1/configmaps". They are authorized and
	// audited, and change nothing. One with ?watch=true stays open. Failures go to the pod's log.
	Calls []string
	// NeedsCalls keeps the pod from being Ready while a call fails. ExitsOnFailure has it crash instead.
	NeedsCalls, ExitsOnFailure bool
	// CallsAfter is from each start to the first call.
	CallsAfter time.Duration
	// CallsInTurn makes no call after one that fails, so one denial hides the next.
	CallsInTurn bool
	// Crashes is how many runs exit with 1 after a second. A Job counts them over all its pods.
	Crashes    int
	NeverReady bool
	PullFails  bool
	// StartTime is from each start to Ready. StopTime is cut short by the grace period.
	PullTime, StartTime, StopTime time.Duration
	// Log is printed at each start.
	Log []string
	// TerminationMessage is what a run that crashes leaves in the pod's status.
	TerminationMessage string
}

// process is a pod's container, over all its runs.
type process struct {
	node    string
	uid     types.UID
	running bool
	// startAt is the start of this run, or of the next.
	startAt, calledAt time.Time
	failing           bool
	ended             *corev1.ContainerStateTerminated
	// logs has the lines of each run.
	logs    [][]logLine
	watches map[string]openWatch
}

type logLine struct {
	at   time.Time
	text string
}

type openWatch struct {
	server *node
	stops  int
	event  auditv1.Event
}

func (p *process) containerID() string { return fmt.Sprintf("fake://%s-%d", p.uid, len(p.logs)) }

func (p *process) print(text string) {
	p.logs[len(p.logs)-1] = append(p.logs[len(p.logs)-1], logLine{time.Now(), text})
}

func (p *process) start(program Program) {
	p.running, p.startAt, p.logs, p.watches = true, time.Now(), append(p.logs, nil), map[string]openWatch{}
	for _, text := range program.Log {
		p.print(text)
	}
}

// exit ends the present run, if there is one. The next may start after pause.
func (c *Cluster) exit(p *process, code int32, pause time.Duration) {
	if !p.running {
		return
	}
	p.ended = &corev1.ContainerStateTerminated{
		ExitCode: code, Reason: "Error", ContainerID: p.containerID(),
		StartedAt: metav1.NewTime(p.startAt), FinishedAt: metav1.Now(),
	}
	if code == 0 {
		p.ended.Reason = "Completed"
	}
	p.running, p.startAt = false, time.Now().Add(pause)
	for _, w := range p.watches {
		if w.stops == w.server.serverStops {
			w.event.Stage = auditv1.StageResponseComplete
			c.log(w.server, w.event)
		}
	}
}

// step moves a running program on, and tells whether it is Ready.
func (c *Cluster) step(pod *corev1.Pod, p *process, program Program) bool {
	if time.Since(p.calledAt) >= time.Second && time.Since(p.startAt) >= program.CallsAfter {
		p.calledAt, p.failing = time.Now(), false
		for _, call := range program.Calls {
			err := c.callAs(pod, p, call)
			if err != nil {
				p.failing = true
				p.print(err.Error())
			}
			if p.failing && program.CallsInTurn {
				break
			}
		}
	}
	age, run := time.Since(p.startAt), len(p.logs)
	if owner := metav1.GetControllerOf(pod); owner != nil && owner.Kind == "Job" {
		run += int(count(all[corev1.Pod](c), func(other *corev1.Pod) bool {
			return finished(other) && metav1.IsControlledBy(other, &metav1.ObjectMeta{UID: owner.UID})
		}))
	}
	switch {
	case age < time.Second:
	case run <= program.Crashes || p.failing && program.ExitsOnFailure:
		var pause time.Duration // the first restart comes at once
		if len(p.logs) > 1 {
			pause = backoff(len(p.logs) - 1)
		}
		c.exit(p, 1, pause)
		p.ended.Message = program.TerminationMessage
	case age < program.StartTime || program.NeverReady || p.failing && program.NeedsCalls:
	case cmp.Or(pod.Spec.RestartPolicy, corev1.RestartPolicyAlways) != corev1.RestartPolicyAlways:
		c.exit(p, 0, 0)
	default:
		return true
	}
	return false
}

// callAs is for the controllers' tick, in which some API server is up.
func (c *Cluster) callAs(pod *corev1.Pod, p *process, call string) error {
	if w, open := p.watches[call]; open && w.stops == w.server.serverStops {
		return nil
	}
	r, server := parseCall(call), c.pickServer(false)
	r.Subject = rbac.ServiceAccount(pod.Namespace, pod.Spec.ServiceAccountName)
	r.user = authenticationv1.UserInfo{
		Username: r.Subject, Groups: rbac.GroupsOf(r.Subject),
		Extra: map[string]authenticationv1.ExtraValue{
			"authentication.kubernetes.io/pod-name": {pod.Name},
			"authentication.kubernetes.io/pod-uid":  {string(pod.UID)},
		},
	}
	denial, unserved := c.authorize(r), c.findAPI(server, &r)
	err := cmp.Or(denial, unserved)
	event := c.auditEvent(r, denial == nil, http.StatusOK, err)
	if err == nil && r.Verb == "watch" {
		event.Stage = auditv1.StageResponseStarted
		p.watches[call] = openWatch{server, server.serverStops, event}
	}
	c.log(server, event)
	return err
}

func (c *Cluster) podLog(r Request) (any, error) {
	pod, err := c.find(r)
	if err != nil {
		return nil, err
	}
	p := cmp.Or(c.processes[pod.GetUID()], &process{})
	run, read := len(p.logs)-1, 0
	if r.query("previous") == "true" && p.running {
		run--
	}
	if run < 0 {
		return nil, apierrors.NewBadRequest("the container has no such run")
	}
	return c.newStream(r.Context, func() (data []byte, err error) {
		for _, line := range p.logs[run][read:] {
			if r.query("timestamps") == "true" {
				data = line.at.UTC().AppendFormat(data, time.RFC3339Nano+" ")
			}
			data = append(data, line.text+"\n"...)
		}
		read = len(p.logs[run])
		if r.query("follow") != "true" || !p.running || run < len(p.logs)-1 {
			err = io.EOF
		}
		return data, err
	}), nil
}
