package check

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

func isScraped(s evidence.Scrape) bool { return s.Status > 0 && s.Status < http.StatusBadRequest }

// scrapes finds the monitors and annotations that led to metrics before the step, and now get an error.
func scrapes(m *moment) {
	if m.now.Work == nil || m.afterDrain() {
		return
	}
	before, _ := m.workAround()
	answered := 0
	for _, now := range m.now.Work.Scrapes {
		if isScraped(now) {
			answered++
			continue
		}
		succeeds := func(s evidence.Scrape) bool { return s.By == now.By && isScraped(s) }
		same := func(s evidence.Scrape) bool {
			return s.By == now.By && s.Port == now.Port && s.Workload == now.Workload
		}
		i := slices.IndexFunc(before.Scrapes, same)
		f := m.about(finding.Unavailable, now.By, finding.Scrape)
		if i >= 0 && !isScraped(before.Scrapes[i]) || !slices.ContainsFunc(before.Scrapes, succeeds) ||
			m.current[f.ID] != nil {
			continue
		}
		f.Cause = finding.Scrape
		f.Message = fmt.Sprintf("%s asks Prometheus for metrics that %s no longer gives that way", now.By, now.Workload)
		f.Quote = fmt.Sprintf("GET %s on the port %s, over %s: %s", now.Path, now.Port, now.Scheme, describeReply(now.Reply))
		isOneMore := i < 0 && slices.ContainsFunc(m.now.Work.Scrapes, succeeds)
		// Prometheus waits for longer than we do, and its own configuration may have a login for annotated targets.
		needsLogin := now.Served() && !strings.HasSuffix(now.By.Kind, "Monitor")
		if isOneMore || needsLogin || lateness.MatchString(string(now.Error)) {
			f.Status = finding.Warning
		}
		m.reportEffect(f, m.troubleOf([]evidence.Ref{now.Workload}))
		m.mayRecover(f)
	}
	m.covered(answered, "metrics scraped")
}
