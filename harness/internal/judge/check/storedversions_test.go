package check

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

func TestAStoredVersionThatBlocksACRDIsNamed(t *testing.T) {
	const invalid = `CustomResourceDefinition.apiextensions.k8s.io "items.shop.test" is invalid: `
	for _, refusal := range []string{
		"applying it\n" + invalid + `status.storedVersions[1]: Invalid value: "v2": must appear in spec.versions`,
		`cannot patch "items.shop.test" with kind CustomResourceDefinition: ` + invalid +
			`[spec.scope: Required value, status.storedVersions[0]: Invalid value: "v2": missing from spec.versions]`,
	} {
		f := &finding.Finding{}
		explainStoredVersion(f, refusal)
		assert.Contains(t, f.Message, "CRD items.shop.test has v2 among its stored versions")
	}
	f := &finding.Finding{}
	explainStoredVersion(f, invalid+`spec.scope: Invalid value: "v2"`)
	assert.Empty(t, f.Message)
}
