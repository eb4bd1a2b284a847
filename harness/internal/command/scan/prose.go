package scan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// wrappedLines is how many lines a terminal or a mail program may have broken one message into.
const wrappedLines = 6

// prose reads lines that are not audit events.
type prose struct {
	found map[sentenceKey]*logged
	order []*logged
	// recent are the last lines, in which no whole message was found.
	recent []string
	// cutShort is what recent holds of messages that the next line may complete.
	cutShort []rbac.Sentence
	// escalation is the denial whose list of missing rules may go on in the next line.
	escalation *logged
}

type sentenceKey struct {
	rbac.Refusal
	noScope bool
}

// logged is a denial that a message tells of.
type logged struct {
	audit.Denial
	noScope, noGroup bool
	// date is that of its latest line. It is zero if any line has none.
	date time.Time
}

var (
	colours     = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	timestamp   = regexp.MustCompile(`\d{4}-\d\d-\d\dT\d\d:\d\d:[\d.]+(?:Z|[+-]\d\d:\d\d)`)
	missingRole = regexp.MustCompile(`RBAC: \[?(cluster)?role\.rbac\.authorization\.k8s\.io \\*"([^"\\]+)\\*" not found`)
)

// add reads one line, and reports whether it ended a message.
func (p *prose) add(line string) bool {
	line = strings.Trim(strings.TrimSpace(line), ">│┃| ")
	bare := withoutMargin(line)
	if p.escalation != nil && strings.HasPrefix(bare, "{APIGroups:") {
		p.escalation.Message += evidence.UnscrubbedText("\n" + bare)
		return false
	}
	p.escalation = nil
	if bare == "" {
		p.end()
		return false
	}
	isNext := strings.Contains(line, `User "`) || strings.Contains(line, `User \`) || strings.Contains(line, " cannot ")
	if p.cutShort != nil && (isNext || len(p.recent) == wrappedLines) {
		p.end()
	}
	p.recent = append(p.recent[max(0, len(p.recent)+1-wrappedLines):], line)
	return p.parse()
}

// end takes the messages that nothing has completed as they are.
func (p *prose) end() {
	p.note(p.cutShort)
	p.recent, p.cutShort = nil, nil
}

// parse tries the last line alone, and then with those before it.
func (p *prose) parse() bool {
	last := len(p.recent) - 1
	var cutShort []rbac.Sentence
	for first := last; first >= 0; first-- {
		if !mayBegin(p.recent[first:]) {
			continue
		}
		for _, text := range unwrap(p.recent, first) {
			sentences := rbac.ParseSentences(text)
			if len(sentences) > 0 && !sentences[len(sentences)-1].NoScope {
				p.cutShort = sentences
				p.end()
				return true
			}
			if cutShort == nil {
				cutShort = sentences
			}
		}
	}
	// A later line is part of the message only if it adds to it.
	isSame := func(a, b rbac.Sentence) bool { return a.Refusal == b.Refusal && a.NoGroup == b.NoGroup }
	if cutShort != nil && !slices.EqualFunc(p.cutShort, cutShort, isSame) {
		p.cutShort = cutShort
	}
	return false
}

func (p *prose) note(sentences []rbac.Sentence) {
	// One line often has its message twice, as a Java exception does.
	counted := map[sentenceKey]bool{}
	for _, s := range sentences {
		key := sentenceKey{s.Refusal, s.NoScope}
		if counted[key] {
			continue
		}
		counted[key] = true
		d := p.found[key]
		if d == nil {
			d = &logged{noScope: s.NoScope, noGroup: s.NoGroup}
			d.Call, d.Class, d.Message = s.Call, s.Class, evidence.UnscrubbedText(s.Text)
			d.User.Groups = rbac.GroupsOf(s.Subject)
			p.found[key], p.order = d, append(p.order, d)
			if s.Class == rbac.Escalation {
				p.escalation = d
			}
		}
		if date := dateOf(s.Text); d.Count == 0 || date.IsZero() || !d.date.IsZero() && date.After(d.date) {
			d.date = date
		}
		d.Count++
		d.Informer = d.Informer || s.Verb == "list" && rbac.FromInformer(s.Text)
		if m := missingRole.FindStringSubmatch(s.Text); m != nil {
			kind := map[string]string{"": rbac.Role, "cluster": rbac.ClusterRole}[m[1]]
			d.Misbound = fmt.Sprintf("a binding names %s %s, which does not exist; create it, or fix the name", kind, m[2])
		}
	}
}

// dateOf gives the latest RFC 3339 time in a line. Other forms lack the year or the zone.
func dateOf(line string) (latest time.Time) {
	for _, text := range timestamp.FindAllString(line, -1) {
		if at, err := time.Parse(time.RFC3339, text); err == nil && at.After(latest) {
			latest = at
		}
	}
	return latest
}
