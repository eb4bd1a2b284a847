// Package scan reads denials out of what people have to hand: audit logs, pod logs and whole bug reports.
package scan

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
	"github.com/kube-rehearse/rehearse/harness/internal/render/component"
)

// Scanner gathers the denials of several files, which may be the parts of one log, in any order.
type Scanner struct {
	Log    *audit.Log
	text   prose
	amount Amount
}

// Amount is how much was read.
type Amount struct {
	Files  int `json:"files"`
	Lines  int `json:"lines"`
	Events int `json:"auditEvents"`
	// Partial counts the events that were cut short. None of them hides a denial.
	Partial int `json:"partialAuditEvents"`
	// Unexplained counts the 403s that do not say what refused them, and so are in no finding.
	Unexplained int `json:"unexplainedRefusals"`
	// From and To are the times of the oldest and the newest event.
	From time.Time `json:"from,omitzero"`
	To   time.Time `json:"to,omitzero"`
}

func (a Amount) String() string {
	text := fmt.Sprintf("read %s in %s: ", words.Plural(a.Lines, "line"), words.Plural(a.Files, "file"))
	switch {
	case a.Lines == 0:
		return text + "the input is empty"
	case a.Events == 0:
		text += "text, with no audit event"
	default:
		text += words.Plural(a.Events, "audit event")
	}
	if !a.From.IsZero() {
		text += fmt.Sprintf(", from %s to %s", a.From.Format(time.RFC3339), a.To.Format(time.RFC3339))
	}
	if a.Partial > 0 {
		text += fmt.Sprintf("; not read whole: %s", words.Plural(a.Partial, "event"))
	}
	if a.Unexplained > 0 {
		text += fmt.Sprintf("; not judged: %s with a 403 and no reason", words.Plural(a.Unexplained, "event"))
	}
	return text
}

// New has read nothing.
func New() *Scanner {
	return &Scanner{Log: audit.NewLog(), text: prose{found: map[sentenceKey]*logged{}}}
}

// ReadFile reads a file, gzipped or not.
func (s *Scanner) ReadFile(ctx context.Context, name string) error {
	if info, err := os.Stat(name); err == nil && info.IsDir() {
		return input.Problems{{Pos: input.Pos{File: name}, Message: "it is a folder; name the files in it"}}
	}
	file, err := os.Open(name)
	if err != nil {
		return input.Problems{{Message: err.Error()}}
	}
	defer file.Close()
	return s.Read(ctx, name, file)
}

// Read streams one input. Its memory grows with the distinct calls, not with the input.
// It refuses an input in which it may have missed a denial.
func (s *Scanner) Read(ctx context.Context, name string, from io.Reader) error {
	f := newFile(name, s.Log, &s.text)
	err := f.read(ctx, from)
	s.amount.Files++
	s.amount.Lines += f.lines
	s.amount.Partial += f.partial
	return err
}

// Amount says how much has been read.
func (s *Scanner) Amount() Amount {
	a := s.amount
	a.Unexplained = s.Log.Unexplained
	a.Events, a.From, a.To = s.Log.Events, s.Log.Span.From.UTC(), s.Log.Span.To.UTC()
	return a
}

// denials gives those of the audit logs, then those that only the other text has. One that came only while
// an API server was starting counts as allowed later. Those whose message is cut short are apart.
func (s *Scanner) denials() (whole []audit.Denial, cutShort []*logged) {
	whole = s.Log.List()
	starts := s.Log.Starts()
	for i, d := range whole {
		whole[i].AllowedLater = d.AllowedLater || check.OnlyWhileStarting(d.Denial, starts)
	}
	unscoped := slices.Clone(whole)
	for i, d := range unscoped {
		unscoped[i].Call = withoutScope(d.Call)
	}
	isAudited, isAuditedInSomeScope := audit.Accounted(whole), audit.Accounted(unscoped)
	told := map[rbac.Call]bool{}
	for _, d := range s.text.order {
		if !d.noScope && !isAudited(d.Call, d.date) {
			whole, told[withoutScope(d.Call)] = append(whole, d.Denial), true
		}
	}
	for _, d := range s.text.order {
		if call := withoutScope(d.Call); d.noScope && !told[call] && !isAuditedInSomeScope(call, d.date) {
			cutShort = append(cutShort, d)
		}
	}
	return whole, cutShort
}

func withoutScope(call rbac.Call) rbac.Call {
	return rbac.Call{Subject: call.Subject, Verb: call.Verb, Group: call.Group, Resource: call.Resource, Subresource: call.Subresource}
}

// Findings judges the denials, with no cluster to ask.
func (s *Scanner) Findings() []finding.Finding {
	whole, cutShort := s.denials()
	var noScope, noGroup []audit.Denial
	for _, d := range cutShort {
		if d.noGroup {
			noGroup = append(noGroup, d.Denial)
		} else {
			noScope = append(noScope, d.Denial)
		}
	}
	findings := judge(whole)
	for _, f := range judge(noScope) {
		f.Message = strings.Replace(f.Message, "(cluster scope)", "(scope cut off)", 1)
		if f.Rule != nil {
			f.Advice = "the message is cut off before its namespace, so a Role there may do; grant " + rbac.Suggest(*f.Rule)
		}
		findings = append(findings, f)
	}
	for _, f := range judge(noGroup) {
		f.Message = strings.Replace(f.Message, "(cluster scope)", "(API group and scope cut off)", 1)
		f.Rule, f.Advice = nil, "the message is cut off before its API group; find the whole line"
		findings = append(findings, f)
	}
	return findings
}

func judge(denials []audit.Denial) []finding.Finding {
	var seen evidence.Observation
	for _, d := range denials {
		seen.Denials = append(seen.Denials, d.Denial)
	}
	run := evidence.Run{Allow: component.Allowances(), Steps: []evidence.Step{{Settled: &seen}}}
	run.Scrub()
	return check.Denials(seen.Denials, run.Allow)
}
