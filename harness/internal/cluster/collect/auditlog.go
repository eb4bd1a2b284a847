package collect

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	kubejson "sigs.k8s.io/json"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/cluster/kind"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

const (
	longestAuditLine = 4 << 20
	extractLines     = 20_000
)

// AuditSource has an audit log on each control plane.
type AuditSource interface {
	ControlPlanes() []string
	// FollowAudit copies one from its first line, until the context ends or the node does.
	FollowAudit(ctx context.Context, node string, to io.Writer) error
}

// AuditLog follows the control planes' audit logs, and shows that nothing is missing from them.
type AuditLog struct {
	source   AuditSource
	canaries *canaries

	mu       sync.Mutex
	streams  map[string]*auditStream
	denials  *audit.Denials
	watches  *audit.Watches
	activity *audit.Activity
	uses     audit.Uses
	calls    *audit.Calls
	// extract holds the lines of the denials.
	extract [][]byte
}

// auditStream is one control plane's log.
type auditStream struct {
	starts audit.Starts
	// newest is the latest time in the log so far. repeating is set while it is read again up to there.
	newest    time.Time
	repeating bool
	damaged   bool
	// ended is why following it last stopped, until a new line comes.
	ended error
}

func newAuditLog(config *rest.Config, source AuditSource) (*AuditLog, error) {
	a := &AuditLog{
		source: source, streams: map[string]*auditStream{},
		denials: audit.NewDenials(), watches: audit.NewWatches(), activity: audit.NewActivity(kind.User),
		uses: audit.Uses{}, calls: audit.NewCalls(),
	}
	for _, node := range source.ControlPlanes() {
		a.streams[node] = &auditStream{}
	}
	var err error
	a.canaries, err = newCanaries(config)
	return a, err
}

// run returns when the context ends.
func (a *AuditLog) run(ctx context.Context) {
	var running sync.WaitGroup
	for _, node := range a.source.ControlPlanes() {
		// Again and again, since a step may restart the node.
		running.Go(func() { wait.UntilWithContext(ctx, func(ctx context.Context) { a.follow(ctx, node) }, timing.Canary) })
	}
	wait.UntilWithContext(ctx, a.canaries.plant, timing.Canary)
	running.Wait()
}

func (a *AuditLog) follow(ctx context.Context, node string) {
	ctx, cancel := context.WithCancel(ctx)
	from, to := io.Pipe()
	var copying sync.WaitGroup
	copying.Go(func() { to.CloseWithError(a.source.FollowAudit(ctx, node, to)) })
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, longestAuditLine)
	// A line that the stream's end cut short is left for the next stream.
	lines.Split(func(data []byte, _ bool) (int, []byte, error) { return bufio.ScanLines(data, false) })
	for lines.Scan() {
		a.read(node, lines.Bytes())
	}
	cancel()
	from.Close()
	copying.Wait()

	a.mu.Lock()
	defer a.mu.Unlock()
	stream := a.streams[node]
	stream.ended, stream.repeating = cmp.Or(lines.Err(), io.EOF), !stream.newest.IsZero()
}

func (a *AuditLog) read(node string, line []byte) {
	var event audit.Event
	err := kubejson.UnmarshalCaseSensitivePreserveInts(line, &event)
	a.mu.Lock()
	defer a.mu.Unlock()
	stream, at := a.streams[node], event.StageTimestamp.Time
	switch {
	case stream.repeating && (err != nil || !at.After(stream.newest)):
		return
	case err != nil:
		stream.damaged = true
		return
	case at.After(stream.newest):
		stream.newest = at
	}
	stream.repeating, stream.ended = false, nil

	if event.ObjectRef != nil && event.ObjectRef.APIGroup == audit.CanaryGroup && event.User.Username == kind.User {
		// Through the same test as any denial, or it would prove nothing.
		if _, refused := event.Refusal(); refused {
			a.canaries.logged(node, event.ObjectRef.Namespace)
		}
		return
	}
	if event.User.Username == kind.User && event.IsDryRun() {
		return // it is no change of a role, nor a use of an API
	}
	stream.starts.Add(&event)
	a.calls.Add(&event)
	a.watches.Add(&event)
	a.uses.Add(&event)
	a.activity.Add(&event, time.Now())
	denied := a.denials.Add(&event)
	if denied && len(a.extract) < extractLines {
		a.extract = append(a.extract, bytes.Clone(line))
	}
}

// gaps returns once every log has caught up with the present, and says why any cannot be trusted.
func (a *AuditLog) gaps(ctx context.Context) (gaps []string) {
	behind, gap := a.canaries.catchUp(ctx, a.source.ControlPlanes())
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, node := range behind {
		why := cmp.Or(a.streams[node].ended, fmt.Errorf("a planted denial did not reach it in %s", timing.CanaryDeadline))
		gaps = append(gaps, fmt.Sprintf("the audit log of %s is dead: %v", node, why))
	}
	if gap != "" && gaps == nil {
		gaps = append(gaps, gap)
	}
	for _, node := range a.source.ControlPlanes() {
		if a.streams[node].damaged {
			gaps = append(gaps, "the audit log of "+node+" has a damaged line")
		}
		a.streams[node].damaged = false
	}
	return gaps
}

// audited is what the log has shown since the last observation. Its callers lack their workloads.
type audited struct {
	denials []audit.Denial
	watches []audit.Watch
	apiUses []evidence.APIUse
	// writers are the UIDs of the pods that changed something.
	writers []string
}

// take begins a new stretch of the log. state says which pods still exist.
func (a *AuditLog) take(state evidence.State) (taken audited) {
	a.mu.Lock()
	defer a.mu.Unlock()
	taken.denials = a.denials.List()
	a.denials.Reset()
	taken.writers, taken.apiUses = a.activity.Take()
	taken.watches = a.watches.Take(podExists(state))
	a.calls.Reset()
	return taken
}

func (a *AuditLog) callsOf(state evidence.State) *evidence.Calls {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.calls.List(podExists(state))
}

func podExists(state evidence.State) func(uid string) bool {
	exists := map[string]bool{}
	for _, pod := range state.Pods {
		exists[pod.UID] = true
	}
	return func(uid string) bool { return exists[uid] }
}

func (a *AuditLog) peek() Peek {
	a.mu.Lock()
	defer a.mu.Unlock()
	p := Peek{
		Denials: a.denials.List(), OnRemovedAPIs: a.activity.OnRemovedAPIs(),
		LastNew: a.activity.LastNew, Newest: a.activity.Newest,
		Leaders: maps.Clone(a.activity.Leaders), FirstCalls: maps.Clone(a.activity.Started),
		Silences: a.canaries.silences(),
	}
	for _, node := range a.source.ControlPlanes() {
		p.APIServerStarts = append(p.APIServerStarts, a.streams[node].starts.Windows...)
	}
	return p
}

func (a *AuditLog) everDenied(call rbac.Call) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.denials.Known(call)
}

func (a *AuditLog) allowedCalls() []evidence.Use {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.uses.List()
}

func (a *AuditLog) denialLines() string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return string(bytes.Join(append(slices.Clip(a.extract), nil), []byte("\n")))
}

// MarkRemoved notes the APIs that an upgrade to this minor version took away.
func (a *AuditLog) MarkRemoved(minor string, apis []schema.GroupVersionResource) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, api := range apis {
		a.activity.Removed[api] = minor
	}
}
