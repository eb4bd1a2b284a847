package suite

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

var notInEnvName = regexp.MustCompile(`[^A-Z0-9_]`)

// setArgument writes NAME=VALUE for a shell. A value that may be a secret is left to an environment variable,
// and the command stops if that is not set.
func (s *Scenario) setArgument(name string) string {
	value := s.Machine.Set[name]
	holdsValue := func(data []byte) bool {
		return strings.TrimSpace(string(data)) == value || slices.Contains(secret.Inside(string(data)), value)
	}
	if secret.MayBe(name, value) || value != "" && slices.ContainsFunc(s.Plan.Secrets(), holdsValue) {
		return shellescape.Quote(name) + `="${SECRET_` + notInEnvName.ReplaceAllString(strings.ToUpper(name), "_") + `:?}"`
	}
	return shellescape.Quote(name + "=" + value)
}

func (m *Machine) scrubber() *evidence.Scrubber { return ScrubberOf(m.Set) }

// ScrubberOf hides the values of --set that may be secrets.
func ScrubberOf(set map[string]string) *evidence.Scrubber {
	scrubber := new(evidence.Scrubber)
	for _, value := range secret.Among(set) {
		scrubber.Learn([]byte(value))
	}
	return scrubber
}

// scrubTitles is for the text that a variable can reach, and that no run scrubs.
func (s *Scenario) scrubTitles() {
	scrubber := s.Machine.scrubber()
	for i := range s.Warnings {
		s.Warnings[i] = scrubber.Text(s.Warnings[i])
	}
	if s.Plan == nil {
		return
	}
	for i := range s.Plan.Stages {
		s.Plan.Stages[i].Title = scrubber.Text(s.Plan.Stages[i].Title)
	}
}

// scrubProblems is for the errors of rendering, in which a chart may quote a value that it refuses.
func (s *Scenario) scrubProblems(err error) error {
	problems, isBadInput := errors.AsType[input.Problems](err)
	if s.Plan == nil || !isBadInput {
		return err
	}
	scrubber := s.Plan.Scrubber()
	clean := slices.Clone(problems)
	for i := range clean {
		clean[i].Message = scrubber.Text(clean[i].Message)
	}
	return clean
}
