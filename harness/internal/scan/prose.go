package scan

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/audit"
	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/rbac"
)

// wrappedLines is how many lines a terminal or a mail program may have broken one message into.
const wrappedLines = 6

// prose reads lines that are not audit events.
type prose struct {
	found map[rbac.Refusal]*audit.Denial
	order []*audit.Denial
	// recent are the last lines, in which nothing was found.
	recent []string
	// escalation is the denial whose list of missing rules may go on in the next line.
	escalation *audit.Denial
}

var (
	colours     = regexp.MustCompile(`\x1b\[[0-9;]*m`)
	missingRole = regexp.MustCompile(`RBAC: \[?(cluster)?role\.rbac\.authorization\.k8s\.io \\*"([^"\\]+)\\*" not found`)
)

func (p *prose) add(line string) {
	// Text that was copied from a page may have no-break spaces.
	line = strings.TrimLeft(strings.ReplaceAll(colours.ReplaceAllString(line, ""), "\u00a0", " "), "> ")
	if p.escalation != nil && strings.HasPrefix(line, "{APIGroups:") {
		p.escalation.Message += evidence.UnscrubbedText("\n" + line)
		return
	}
	p.escalation = nil
	p.recent = append(p.recent[max(0, len(p.recent)+1-wrappedLines):], line)
	if line == "" || p.parse() {
		p.recent = nil
	}
}

// parse tries the last line alone, and then with those before it: broken between words, or anywhere.
func (p *prose) parse() bool {
	last := len(p.recent) - 1
	for first := last; first >= 0; first-- {
		// A line that starts at "User" has the object's name on the line before.
		if first > 0 && strings.HasSuffix(p.recent[first-1], "forbidden:") {
			continue
		}
		if first < last && !strings.Contains(p.recent[first], "orbid") && !strings.Contains(p.recent[first], "User") {
			continue
		}
		for _, joint := range []string{" ", ""} {
			text := strings.Join(p.recent[first:], joint)
			if refusals := rbac.ParseRefusals(text); refusals != nil {
				p.note(text, refusals)
				return true
			}
		}
	}
	return false
}

func (p *prose) note(text string, refusals []rbac.Refusal) {
	for i, r := range refusals {
		// One line often has its message twice, as a Java exception does.
		if slices.Contains(refusals[:i], r) {
			continue
		}
		d := p.found[r]
		if d == nil {
			d = &audit.Denial{Denial: evidence.Denial{Call: r.Call, Class: r.Class, Message: evidence.UnscrubbedText(text)}}
			d.User.Groups = rbac.GroupsOf(r.Subject)
			p.found[r], p.order = d, append(p.order, d)
			if r.Class == rbac.Escalation {
				p.escalation = d
			}
		}
		d.Count++
		d.Informer = d.Informer || r.Verb == "list" && rbac.FromInformer(text)
		if m := missingRole.FindStringSubmatch(text); m != nil {
			d.Misbound = fmt.Sprintf("a binding names %s %s, which does not exist; create it, or mend the name", map[string]string{"": rbac.Role, "cluster": rbac.ClusterRole}[m[1]], m[2])
		}
	}
}
