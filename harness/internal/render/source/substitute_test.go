package source

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/jinja"
)

func TestSubstitute(t *testing.T) {
	t.Setenv("PORT", "from the environment")
	out, err := Inputs{Vars: scenario.Values{"QPS": 2e6, "ON": false}}.substitute(t.Context(), "f", "${QPS} ${ ON } ${ON:=true} ${PORT:=:8443} $${KEPT} ^a$\n")
	require.NoError(t, err)
	assert.Equal(t, "2000000 false false :8443 ${KEPT} ^a$\n", string(out))
}

func TestSubstituteRendersVariablesThatReferToOthers(t *testing.T) {
	in := Inputs{Vars: scenario.Values{"IMAGE": "app:{{ tag }}", "tag": "v1", "HOST": "{{ ds.meta_data.hostname }}"}}
	out, err := in.substitute(t.Context(), "f", "${IMAGE} ${HOST}")
	require.NoError(t, err)
	assert.Equal(t, "app:v1 {{ ds.meta_data.hostname }}", string(out))

	in.Files = jinja.Definitions{}
	require.NoError(t, in.Files.Read(t.Context(), "vars.yaml", []byte("TAGS: ['{{ tag }}', 2]")))
	out, err = in.substitute(t.Context(), "f", "${TAGS}")
	require.NoError(t, err)
	assert.Equal(t, `["v1",2]`, string(out))
	_, err = in.substitute(t.Context(), "f", "\n${HOST}")
	assert.ErrorContains(t, err, `f:2: variable "ds" is undefined, in the value of HOST (under vars)`)
}

func TestSubstitutionPastALimitIsRefused(t *testing.T) {
	in := Inputs{Vars: scenario.Values{"BIG": strings.Repeat("x", 1<<20), "A": strings.Repeat("x", 100)}}
	for text, want := range map[string]string{
		strings.Repeat("${BIG}\n", 100):                             "f:65: substituting variables: past the limit of 64 MiB",
		strings.Repeat("${A//x/", 9) + "y" + strings.Repeat("}", 9): "past the limit of 64 MiB",
		strings.Repeat("${B:-", 200_000):                            "past the limit of 100000 references",
		"${BIG##*y}":                                                "the value of BIG is too long for a pattern",
		"${A:0:-1}":                                                 "f:1: substituting variables: ",
	} {
		_, err := in.substitute(t.Context(), "f", text)
		assert.ErrorContains(t, err, want)
	}
}
