package audit

import (
	"net/http"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

const loopback = "system:apiserver"

const (
	// briefStart is how long a start is taken to last when nothing shows its end. RBAC loads within seconds.
	briefStart = 30 * time.Second
	// longestSilence is kubeadm's startup probe and a margin. A /readyz after a longer one is no probe of this start.
	longestSilence = 5 * time.Minute
)

// Starts finds the starts of one API server in its log: its loopback client gets a new UID at each.
type Starts struct {
	// Windows run from each start to the server's first readiness. The last is open while none has come.
	Windows []evidence.Window
	seen    map[string]bool
	// unready is when the server was last known to be starting: its start, or a /readyz that failed.
	unready time.Time
}

// Add reads one event.
func (s *Starts) Add(e *Event) {
	at := e.RequestReceivedTimestamp.Time
	if e.User.Username == loopback && !s.seen[e.User.UID] {
		if s.seen == nil {
			s.seen = map[string]bool{}
		}
		s.seen[e.User.UID] = true
		s.begin(at)
	}
	if strings.HasPrefix(e.RequestURI, "/readyz") {
		s.probe(at, e.Code())
	}
}

func (s *Starts) begin(at time.Time) {
	if s.starting() {
		// It died before it was ready, or the audit policy leaves out /readyz, as most do.
		s.endSoon(at)
	}
	s.Windows, s.unready = append(s.Windows, evidence.Window{From: at}), at
}

// probe takes an answer of /readyz.
func (s *Starts) probe(at time.Time, code int32) {
	switch {
	case !s.starting():
	case at.Sub(s.unready) > longestSilence:
		s.endSoon(at)
	case code == http.StatusOK:
		s.Windows[len(s.Windows)-1].To = at
	case code >= http.StatusInternalServerError:
		s.unready = latest(s.unready, at)
	}
}

// endSoon ends the open start shortly after the last sign of it, and no later than limit.
func (s *Starts) endSoon(limit time.Time) {
	end := s.unready.Add(briefStart)
	if limit.Before(end) {
		end = limit
	}
	s.Windows[len(s.Windows)-1].To = end
}

func (s *Starts) starting() bool {
	return len(s.Windows) > 0 && s.Windows[len(s.Windows)-1].To.IsZero()
}
