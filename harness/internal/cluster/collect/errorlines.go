package collect

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/logline"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

const (
	// mostPatterns bounds the different error lines that are kept of one container.
	mostPatterns = 50
	// longestErrorLine is far past what a report shows, so that a secret in the part that is shown is found whole.
	longestErrorLine = 8 << 10
)

// noteError counts a line under its pattern. The caller holds the lock.
func (l *podLogs) noteError(log *containerLog, at time.Time, line string) {
	pattern := keyedDigest(l.patternKey, []byte(logline.Pattern(line)))
	seen := log.errors[pattern]
	if seen == nil {
		if len(log.errors) == mostPatterns {
			forgetRarest(log.errors)
		}
		seen = &evidence.ErrorLine{Container: log.container, Pattern: pattern, First: at}
		log.errors[pattern] = seen
	}
	if at.Sub(seen.Last) >= time.Second {
		seen.Count++
		seen.Previous, seen.Last, seen.Line = seen.Last, at, evidence.UnscrubbedText(line)
	}
}

func forgetRarest(lines map[string]*evidence.ErrorLine) {
	var rarest *evidence.ErrorLine
	for _, line := range lines {
		if rarest == nil || cmp.Or(cmp.Compare(line.Count, rarest.Count), line.Last.Compare(rarest.Last)) < 0 {
			rarest = line
		}
	}
	delete(lines, rarest.Pattern)
}

// shortened hides the secrets in a long line first, since a part of one would no longer be found.
func shortened(line string) string {
	if len(line) <= longestErrorLine {
		return line
	}
	line = secret.HideQuoted(line)
	return line[:max(0, strings.LastIndexByte(line[:min(len(line), longestErrorLine)], ' '))] + " …"
}

func keyedDigest(key, value []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(value)
	return fmt.Sprintf("%.8x", mac.Sum(nil))
}

// errorLines gives those of the live pods, over all the runs of each container. take begins a new stretch.
func (l *podLogs) errorLines(state evidence.State, take bool) *evidence.Logs {
	l.mu.Lock()
	defer l.mu.Unlock()
	logs := &evidence.Logs{At: time.Now()}
	for _, now := range state.Pods {
		pod := l.pods[now.UID]
		if pod == nil || pod.static || !now.Live() {
			continue
		}
		for _, status := range pod.statuses {
			if log := pod.logs[status.ContainerID]; log != nil && log.wasRead {
				logs.Containers++
			}
		}
		logs.Errors = append(logs.Errors, pod.errorLines()...)
		for _, log := range pod.logs {
			if take {
				clear(log.errors)
			}
		}
	}
	return logs
}

func (p *loggedPod) errorLines() (joined []evidence.ErrorLine) {
	var all []evidence.ErrorLine
	for _, log := range p.logs {
		for _, line := range log.errors {
			all = append(all, *line)
		}
	}
	slices.SortFunc(all, func(a, b evidence.ErrorLine) int {
		return cmp.Or(a.First.Compare(b.First), cmp.Compare(a.Pattern, b.Pattern))
	})
	for _, line := range all {
		line.Pod = p.Caller
		i := slices.IndexFunc(joined, func(earlier evidence.ErrorLine) bool {
			return earlier.Container == line.Container && earlier.Pattern == line.Pattern
		})
		if i < 0 {
			joined = append(joined, line)
			continue
		}
		line.Count += joined[i].Count
		line.First, line.Previous = joined[i].First, cmp.Or(line.Previous, joined[i].Last)
		joined[i] = line
	}
	return joined
}

// ErrorLines reads the logs of a state's pods. It takes nothing away from the next observation.
func (o *Observer) ErrorLines(ctx context.Context, state evidence.State) *evidence.Logs {
	o.logs.readRunning(ctx, state)
	return o.logs.errorLines(state, false)
}

// ErrorLines reads nothing, since a cluster in use has too many logs to read again and again.
func (o *ExternalObserver) ErrorLines(context.Context, evidence.State) *evidence.Logs { return nil }
