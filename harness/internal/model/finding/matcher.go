package finding

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// Matcher selects findings. A field left out matches anything, and * matches any text.
type Matcher struct {
	input.Pos
	Kind           string  `yaml:"kind" json:"kind" required:"true" enum:"finding.Kinds" doc:"The finding's kind."`
	Status         string  `yaml:"status" json:"status,omitempty" enum:"failing,healed,preexisting,allowed,warning" doc:"In expect only. Default: failing."`
	Step           *int    `yaml:"step" json:"step,omitempty" doc:"0 is the starting stack."`
	Subject        *string `yaml:"subject" json:"subject,omitempty" doc:"The full user name."`
	Verb           *string `yaml:"verb" json:"verb,omitempty" doc:"Such as list."`
	Group          *string `yaml:"group" json:"group,omitempty" doc:"The API group; the core group is the empty string."`
	Resource       *string `yaml:"resource" json:"resource,omitempty" doc:"Such as pods, or pods/log."`
	Subresource    *string `yaml:"subresource" json:"subresource,omitempty" doc:"Such as status."`
	Namespace      *string `yaml:"namespace" json:"namespace,omitempty" doc:"Of the call, or of the object."`
	Name           *string `yaml:"name" json:"name,omitempty" doc:"Of the object."`
	NonResourceURL *string `yaml:"nonResourceURL" json:"nonResourceURL,omitempty" doc:"Such as /metrics."`
	Object         *string `yaml:"object" json:"object,omitempty" doc:"Such as Deployment shop/cart."`
	Cause          *string `yaml:"cause" json:"cause,omitempty" doc:"Such as unready-pods."`
	Message        *string `yaml:"message" json:"message,omitempty" doc:"The finding's message."`
	Reason         string  `yaml:"reason" json:"reason,omitempty" doc:"Why the finding is acceptable. An allowance needs one."`
}

// Matches reports whether m selects f, whatever f's status.
func (m Matcher) Matches(f Finding) bool {
	return m.Kind == string(f.Kind) &&
		(m.Step == nil || *m.Step == f.Step) &&
		optionalGlob(m.Subject, f.Subject) &&
		optionalGlob(m.Verb, f.Verb) &&
		optionalGlob(m.Group, f.Group) &&
		optionalGlob(m.Resource, f.Resource, f.FullResource()) &&
		optionalGlob(m.Subresource, f.Subresource) &&
		optionalGlob(m.Namespace, f.Namespace) &&
		optionalGlob(m.Name, f.Name) &&
		optionalGlob(m.NonResourceURL, f.NonResourceURL) &&
		optionalGlob(m.Object, f.Object) &&
		optionalGlob(m.Cause, f.Cause) &&
		optionalGlob(m.Message, f.Message)
}

func optionalGlob(pattern *string, texts ...string) bool {
	return pattern == nil || Glob(*pattern, texts...)
}

// Glob matches texts against a pattern in which * is any text.
func Glob(pattern string, texts ...string) bool {
	if !strings.Contains(pattern, "*") {
		return slices.Contains(texts, pattern)
	}
	// Not path.Match, whose * stops at a slash.
	expression := regexp.MustCompile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
	return slices.ContainsFunc(texts, expression.MatchString)
}
