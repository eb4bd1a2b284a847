package scan

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// AuditLogs reads files that must each be an audit log, and follows the pods' calls in them.
func AuditLogs(ctx context.Context, files []string) (*audit.Log, []audit.Denial, error) {
	// What became of a call depends on the order of its events. A log in order is streamed; any other is read again.
	calls, inOrder := audit.NewCalls(), true
	var newest time.Time
	s, err := readAuditLogs(ctx, files, func(e *audit.Event) {
		const jitter = 500 * time.Millisecond
		inOrder = inOrder && !e.StageTimestamp.Add(jitter).Before(newest)
		if e.StageTimestamp.After(newest) {
			newest = e.StageTimestamp.Time
		}
		calls.Add(e)
	})
	if err == nil && !inOrder {
		calls, err = sortedCalls(ctx, files, newest)
	}
	if err != nil {
		return nil, nil, err
	}
	s.Log.Calls = calls
	denials, _ := s.denials()
	return s.Log, denials, nil
}

func sortedCalls(ctx context.Context, files []string, newest time.Time) (*audit.Calls, error) {
	var events []*audit.Event
	_, err := readAuditLogs(ctx, files, func(e *audit.Event) {
		if e.Caller().UID != "" || strings.HasPrefix(e.Verb, "delete") || e.StageTimestamp.Time.Equal(newest) {
			e.RequestObject, e.ResponseObject = nil, nil
			events = append(events, e)
		}
	})
	slices.SortStableFunc(events, func(a, b *audit.Event) int { return a.StageTimestamp.Compare(b.StageTimestamp.Time) })
	calls := audit.NewCalls()
	for _, e := range events {
		calls.Add(e)
	}
	return calls, err
}

func readAuditLogs(ctx context.Context, files []string, each func(*audit.Event)) (*Scanner, error) {
	s := New()
	s.Log.Each = each
	for _, file := range files {
		before := s.Log.Events
		if err := s.ReadFile(ctx, file); err != nil {
			return nil, err
		}
		if s.Log.Events == before {
			return nil, input.Problems{{Pos: input.Pos{File: file}, Message: "it holds no audit event"}}
		}
	}
	return s, nil
}
