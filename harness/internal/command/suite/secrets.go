package suite

import (
	"regexp"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

var notInEnvName = regexp.MustCompile(`[^A-Z0-9_]`)

// setArgument writes NAME=VALUE for a shell. A value that may be a secret is left to an environment variable,
// and the command stops if that is not set.
func (s *Scenario) setArgument(name string) string {
	value := s.Machine.Set[name]
	if secret.MayBe(name, value) || secret.IsKnown(value) {
		return shellescape.Quote(name) + `="${SECRET_` + notInEnvName.ReplaceAllString(strings.ToUpper(name), "_") + `:?}"`
	}
	return shellescape.Quote(name + "=" + value)
}

// hideInProblems is for the errors of rendering, in which a chart may quote a value that it refuses.
func hideInProblems(problems input.Problems) error {
	for i := range problems {
		problems[i].Message = secret.HideError(problems[i].Message)
	}
	return problems.Err()
}
