// Package scan reads denials out of what people have to hand: audit logs, pod logs and whole bug reports.
package scan

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/kube-rehearse/rehearse/harness/internal/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/check"
	"github.com/kube-rehearse/rehearse/harness/internal/component"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/input"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
)

// longestLine is far above any that an API server or a container runtime writes.
const longestLine = 16 << 20

// Scanner gathers the denials of several files, which may be the parts of one log.
type Scanner struct {
	Log  *audit.Log
	text prose
}

// New has read nothing.
func New() *Scanner {
	return &Scanner{Log: audit.NewLog(), text: prose{found: map[rbac.Refusal]*audit.Denial{}}}
}

// ReadFile reads a file, gzipped or not.
func (s *Scanner) ReadFile(ctx context.Context, name string) error {
	file, err := os.Open(name)
	if err != nil {
		return input.Problems{{Message: err.Error()}}
	}
	defer file.Close()
	return s.Read(ctx, name, file)
}

// Read streams one input. Its memory grows with the distinct denials, not with the input.
func (s *Scanner) Read(ctx context.Context, name string, from io.Reader) (err error) {
	at := input.Pos{File: name}
	problem := func(err error) error { return input.Problems{{Pos: at, Message: err.Error()}} }
	buffered := bufio.NewReaderSize(from, 1<<16)
	from = buffered
	if magic, _ := buffered.Peek(2); string(magic) == "\x1f\x8b" {
		if from, err = gzip.NewReader(buffered); err != nil {
			return problem(err)
		}
	}
	lines := bufio.NewScanner(transform.NewReader(from, unicode.BOMOverride(transform.Nop)))
	for lines.Buffer(make([]byte, 1<<20), longestLine); lines.Scan(); {
		at.Line++
		if at.Line%1024 == 0 && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		// The start of a compressed or binary file would otherwise pass for a log with nothing wrong in it.
		if line := bytes.TrimSpace(lines.Bytes()); at.Line == 1 && !utf8.Valid(line) && bytes.IndexByte(line, 0) >= 0 {
			return problem(errors.New("not text, nor gzip; unpack it first"))
		} else if !s.Log.Add(line) {
			s.text.add(string(line))
		}
	}
	s.text.add("")
	at.Line++
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return problem(fmt.Errorf("a line longer than the limit of %d MiB", longestLine>>20))
	} else if lines.Err() != nil {
		return problem(lines.Err())
	}
	return nil
}

// Denials gives those of the audit logs, then those that only the other text has. One that came only while
// an API server was starting counts as allowed later.
func (s *Scanner) Denials() []audit.Denial {
	all := s.Log.Denials.List()
	for i, d := range all {
		all[i].AllowedLater = d.AllowedLater || check.OnlyWhileStarting(d.Denial, s.Log.Starts.Windows)
	}
	for _, d := range s.text.order {
		if !s.Log.Denials.Known(d.Call) {
			all = append(all, *d)
		}
	}
	return all
}

// Findings judges the denials, with no cluster to ask.
func (s *Scanner) Findings() []finding.Finding {
	var seen evidence.Observation
	for _, d := range s.Denials() {
		seen.Denials = append(seen.Denials, d.Denial)
	}
	run := evidence.Run{Allow: component.Allowances(), Steps: []evidence.Step{{Settled: &seen}}}
	new(evidence.Scrubber).Run(&run)
	return check.Denials(seen.Denials, run.Allow)
}

// AuditLogs reads files that must each be an audit log.
func AuditLogs(ctx context.Context, files []string) (*audit.Log, []audit.Denial, error) {
	s := New()
	s.Log.Calls = audit.NewCalls()
	for _, file := range files {
		before := s.Log.Events
		if err := s.ReadFile(ctx, file); err != nil {
			return nil, nil, err
		} else if s.Log.Events == before {
			return nil, nil, input.Problems{{Pos: input.Pos{File: file}, Message: "it holds no audit event"}}
		}
	}
	return s.Log, s.Denials(), nil
}
