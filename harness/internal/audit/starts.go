package audit

import (
	"net/http"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

const loopback = "system:apiserver"

// Starts finds the starts of one API server in its log: its loopback client gets a new UID at each.
type Starts struct {
	Windows []evidence.Window
	seen    map[string]bool
}

// Add reads one event.
func (s *Starts) Add(e *Event) {
	at := e.RequestReceivedTimestamp.Time
	if e.User.Username == loopback && !s.seen[e.User.UID] {
		if s.seen == nil {
			s.seen = map[string]bool{}
		}
		s.seen[e.User.UID] = true
		if s.starting() {
			s.Windows[len(s.Windows)-1].To = at // it died before it was ready
		}
		s.Windows = append(s.Windows, evidence.Window{From: at})
	}
	if s.starting() && e.Code() == http.StatusOK && strings.HasPrefix(e.RequestURI, "/readyz") {
		s.Windows[len(s.Windows)-1].To = at
	}
}

func (s *Starts) starting() bool {
	return len(s.Windows) > 0 && s.Windows[len(s.Windows)-1].To.IsZero()
}
