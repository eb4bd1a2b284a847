package observe

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/evidence"
)

func TestOutages(t *testing.T) {
	service := serviceRef("shop", "cart")
	// One sample a second: up, down, x for an API server that does not answer, or nothing there.
	for samples, want := range map[string][2]int{"uuuu": {0, 0}, "udduu": {2, 0}, "  dduu": {0, 0}, "u  u": {2, 0}, "uxxu": {0, 3}, "udxu": {2, 2}} {
		clock := outages{up: map[evidence.Ref]bool{}, total: map[evidence.Ref]time.Duration{}}
		for second, sample := range samples {
			var endpoints []evidence.Endpoint
			if sample == 'u' || sample == 'd' {
				endpoints = []evidence.Endpoint{{Ref: service, Available: sample == 'u'}}
			}
			clock.add(time.Unix(int64(second), 0), endpoints, sample != 'x')
		}
		assert.Equal(t, want, [2]int{int(clock.total[service].Seconds()), int(clock.total[apiServer].Seconds())}, "%q", samples)
	}
}
