package audit

import (
	"net/http"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

// Starts finds the starts of one API server in its log: its loopback client gets a new UID at each.
type Starts struct {
	Windows []evidence.Window
	seen    map[string]bool
}

// Add reads one event.
func (s *Starts) Add(e *Event) {
	at := e.RequestReceivedTimestamp.Time
	if e.User.Username == "system:apiserver" && !s.seen[e.User.UID] {
		if s.seen == nil {
			s.seen = map[string]bool{}
		}
		s.seen[e.User.UID] = true
		if last := len(s.Windows) - 1; last >= 0 && s.Windows[last].To.IsZero() {
			s.Windows[last].To = at // it died before it was ready
		}
		s.Windows = append(s.Windows, evidence.Window{From: at})
	}
	if last := len(s.Windows) - 1; last >= 0 && s.Windows[last].To.IsZero() && e.Code() == http.StatusOK && strings.HasPrefix(e.RequestURI, "/readyz") {
		s.Windows[last].To = at
	}
}
