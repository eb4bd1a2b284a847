package check

import (
	"cmp"
	"fmt"
	"regexp"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// The end of the API server's sentence differs between Kubernetes versions.
var storedVersionRefusal = regexp.MustCompile(`"([a-z0-9.-]+)" is invalid: .*?status\.storedVersions\[\d+\]: Invalid value: "([a-z0-9-]+)"`)

// explainStoredVersion names the version that keeps the API server from taking a CRD.
func explainStoredVersion(f *finding.Finding, refusal string) {
	match := storedVersionRefusal.FindStringSubmatch(refusal)
	if match == nil {
		return
	}
	crd, version := match[1], match[2]
	f.Message = fmt.Sprintf("%s failed: CRD %s has %s among its stored versions, and the CRD that the step applies lacks it; "+
		"migrate the objects and take %[3]s out of status.storedVersions first, or keep %[3]s in the CRD",
		cmp.Or(f.Name, "the step"), crd, version)
}
