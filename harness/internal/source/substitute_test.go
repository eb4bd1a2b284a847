package source

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
)

func TestSubstitute(t *testing.T) {
	t.Setenv("PORT", "from the environment")
	out, err := Inputs{Vars: scenario.Values{"QPS": 2e6, "ON": false}}.substitute("f", "${QPS} ${ ON } ${ON:=true} ${PORT:=:8443} $${KEPT} ^a$\n")
	require.NoError(t, err)
	assert.Equal(t, "2000000 false false :8443 ${KEPT} ^a$\n", string(out))
}
