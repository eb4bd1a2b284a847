package run_test

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

func TestAStepsImagesAreFetchedOutsideItsTimeout(t *testing.T) {
	o := rehearsal{timeout: "40s", prepare: func(c *fake.Cluster) {
		arrival := sync.OnceValue(func() time.Time { return time.Now().Add(3 * time.Minute) })
		c.OnCall(func(_ context.Context, method, image string) error {
			if method == "FetchImages" && image == "app:2" {
				time.Sleep(time.Until(arrival()))
			}
			return nil
		})
	}}.run(t)
	o.is(finding.Pass)
	assert.Less(t, o.Steps[0].Seconds, 60.0, "the starting stack does not wait for it")
	assert.Greater(t, o.Steps[1].Seconds, 100.0)
}
