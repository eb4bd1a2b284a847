package live

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// readyPhases are what controllers that set no condition say of an object that works.
var readyPhases = []string{"ready", "running", "active", "available", "healthy", "succeeded", "completed", "synced"}

// worksCondition matches the conditions that stand in for Ready, such as AllReplicasReady. All of them must be true.
var worksCondition = regexp.MustCompile(`(Ready|Available|Synced|Synchronized|Reconciled)$`)

func describeCondition(c map[string]any) evidence.UnscrubbedText {
	text := fmt.Sprintf("%v=%v: %v: %v", c["type"], c["status"], cmp.Or(c["reason"], ""), cmp.Or(c["message"], ""))
	return evidence.UnscrubbedText(strings.TrimRight(text, ": "))
}

// readiness also gives what an object says of itself.
func readiness(o *unstructured.Unstructured) (ready bool, status evidence.UnscrubbedText) {
	for _, wanted := range []string{"Ready", "Available"} {
		for _, c := range object.Maps(o.Object, "status", "conditions") {
			if c["type"] == wanted {
				return c["status"] == "True", describeCondition(c)
			}
		}
	}
	for _, c := range object.Maps(o.Object, "status", "conditions") {
		if kind := fmt.Sprint(c["type"]); worksCondition.MatchString(kind) && (status == "" || ready) {
			ready, status = c["status"] == "True", describeCondition(c)
		}
	}
	if status != "" {
		return ready, status
	}
	for _, field := range []string{"phase", "state"} {
		if phase, _, _ := unstructured.NestedString(o.Object, "status", field); phase != "" {
			return slices.Contains(readyPhases, strings.ToLower(phase)), evidence.UnscrubbedText(field + ": " + phase)
		}
	}
	return false, ""
}
