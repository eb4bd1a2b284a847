package collect

import (
	"regexp"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// WithholdQuotes drops what programs wrote in a step. Without the Secrets, nothing shows that it holds none of their data.
func WithholdQuotes(step *evidence.Step) {
	if f := step.Failure; f != nil {
		if step.Action == evidence.Command {
			summary, _, _ := strings.Cut(string(f.Message), "\n")
			f.Message = evidence.UnscrubbedText(summary)
		}
		withholdTerminationMessages(f.Unready)
	}
	for _, seen := range step.Observations() {
		withholdTerminationMessages(seen.State.Pods)
		for i := range seen.Disruptions {
			seen.Disruptions[i].Detail = withoutTerminationMessage(seen.Disruptions[i].Detail)
		}
		for i := range seen.Denials {
			withholdFromDenial(&seen.Denials[i])
		}
		seen.Logs = nil
		if seen.Inventory != nil {
			withholdConditions(seen.Inventory.Objects)
		}
	}
}

// exitSummary is the start of what describeExit writes.
var exitSummary = regexp.MustCompile(`^` + exitPrefix + `\S+ exited with -?\d+ \(\w*\)`)

func withoutTerminationMessage(text evidence.UnscrubbedText) evidence.UnscrubbedText {
	if summary := exitSummary.FindString(string(text)); summary != "" {
		return evidence.UnscrubbedText(summary)
	}
	return text
}

func withholdTerminationMessages(pods []evidence.Pod) {
	for i := range pods {
		pods[i].Message = withoutTerminationMessage(pods[i].Message)
	}
}

func withholdFromDenial(d *evidence.Denial) {
	d.LogLine = ""
	if d.Class == rbac.Authorizer {
		d.Message = ""
		return
	}
	// Only the message says what these lack.
	d.Message = evidence.UnscrubbedText(rbac.OnlyTerms(string(d.Message)))
}

func withholdConditions(objects []evidence.Object) {
	for _, o := range objects {
		for i := range o.Conditions {
			o.Conditions[i].Message = ""
		}
	}
}
