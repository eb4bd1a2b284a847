package check

import (
	"testing"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestScrapes(t *testing.T) {
	of := func(port string, status int) evidence.Scrape {
		return evidence.Scrape{By: evidence.Ref{Kind: "ServiceMonitor", Name: "app"}, Port: port, Workload: app, Reply: evidence.Reply{Status: status}}
	}
	get := func(before evidence.Scrape, now ...evidence.Scrape) func(upgrade) {
		return func(u upgrade) {
			u.before.Work, u.now.Work = &evidence.Work{Scrapes: []evidence.Scrape{before}}, &evidence.Work{Scrapes: now}
		}
	}
	cases{
		"as before":             {"pass:", get(of("a", 200), of("a", 200))},
		"it now wants a login":  {"fail: 1 unavailable failing", get(of("a", 200), of("a", 401))},
		"it moves, and fails":   {"fail: 1 unavailable failing", get(of("a", 200), of("b", 400))},
		"it never answered":     {"pass:", get(of("a", 404), of("a", 400))},
		"one more port, broken": {"pass: 1 unavailable warning", get(of("a", 200), of("a", 200), of("b", 404))},
	}.run(t)
}
