package run

import (
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOverloaded(t *testing.T) {
	for message, want := range map[string]bool{
		"applying ConfigMap a/b\netcdserver: request timed out":                      true,
		`[ERROR CreateJob]: Job "upgrade-health-check-x" did not complete in 15s`:    true,
		`[ERROR CreateJob]: could not create Job: admission webhook "a" denied this`: false,
		"etcdserver: request is too large":                                           false,
		"Internal error occurred: resource quota evaluation timed out":               true,
		`pods "a" is forbidden: exceeded quota: compute`:                             false,
	} {
		assert.Equal(t, want, overloaded(errors.New(message)), message)
	}
}
