package evidence

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAMergeKeepsWhatWasPending(t *testing.T) {
	first, second := &Observation{Pending: []string{"a lease"}}, &Observation{Pending: []string{"a Job"}}
	assert.Equal(t, []string{"a lease", "a Job"}, first.Merge(second).Pending)
}
