package kind

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestFindEngineTakesTheFirstThatAnswers(t *testing.T) {
	const docker, podman, stopped = `-v) echo Docker 28;;`, `-v) echo podman 5;;`, `ps*) fail "no daemon";;`
	for name, test := range map[string]struct {
		docker, podman, preferred, variable string
		want                                Engine
		err                                 string
	}{
		"both":              {docker: docker, podman: podman, want: "docker"},
		"docker is stopped": {docker: stopped, podman: podman, want: "podman"},
		"podman as docker":  {docker: podman, podman: podman, want: "podman"},
		"kind's variable":   {docker: docker, podman: podman, variable: "podman", want: "podman"},
		"a preference wins": {docker: docker, podman: podman, variable: "podman", preferred: "docker", want: "docker"},
		"no falling back":   {docker: stopped, podman: podman, preferred: "docker", err: "(no daemon)"},
		"neither":           {docker: stopped, err: "(no daemon; podman is not installed)"},
		"unknown":           {preferred: "nerdctl", err: `must be docker or podman, not "nerdctl"`},
	} {
		t.Run(name, func(t *testing.T) {
			engine := newFakeEngine(t)
			t.Setenv("KIND_EXPERIMENTAL_PROVIDER", test.variable)
			for command, cases := range map[string]string{"docker": test.docker, "podman": test.podman} {
				if cases != "" {
					engine.install(command, cases)
				}
			}
			found, err := FindEngine(t.Context(), test.preferred)
			if test.err != "" {
				require.ErrorContains(t, err, test.err)
			} else {
				require.NoError(t, err)
			}
			assert.Equal(t, test.want, found)
		})
	}
}
