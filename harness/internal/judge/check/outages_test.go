package check

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

var cart = evidence.Ref{Kind: "Service", Namespace: "shop", Name: "cart"}

// endpointSamples takes one letter a second: u for up, d for down, x for an API server that does not answer.
func endpointSamples(letters string) (samples []evidence.EndpointSample) {
	for second, letter := range letters {
		sample := evidence.EndpointSample{At: noon.Add(time.Duration(second) * time.Second), Answered: letter != 'x'}
		if letter == 'u' {
			sample.Available = []evidence.Ref{cart}
		}
		samples = append(samples, sample)
	}
	return samples
}

func TestTimeUnavailable(t *testing.T) {
	for letters, want := range map[string][2]float64{
		"uuuu": {0, 0}, "udduu": {2, 0}, "dduu": {0, 0}, "uxxu": {0, 3}, "udxu": {2, 2},
	} {
		total := timeUnavailable(endpointSamples(letters))
		assert.Equal(t, want, [2]float64{total[cart].Seconds(), total[evidence.APIServer].Seconds()}, letters)
	}
}

func TestAvailabilityLimits(t *testing.T) {
	for letters, want := range map[string]string{
		"udu":  "pass:",
		"uddu": "fail: 1 unavailable failing",
		"dddd": "error: | availability names Service shop/cart, which the cluster never had",
	} {
		run := cleanRun()
		run.Availability = []evidence.Availability{{Of: cart, Limit: new(time.Second)}}
		run.Steps[1].EndpointSamples = endpointSamples(letters)
		judged(t, run, want)
	}
}
