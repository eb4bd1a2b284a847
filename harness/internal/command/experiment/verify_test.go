package experiment

import (
	"testing"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func TestAGrantIsUsedOnlyByAnAccountThatIsStillThere(t *testing.T) {
	g := someGrants()
	g.deny("list", "pods", "", "")
	for _, exists := range []bool{true, false} {
		access := &evidence.Access{Uses: []evidence.Use{{Call: g.needed()[0]}}}
		if exists {
			access.Policy = []rbac.Object{{Name: rbac.Name{Kind: rbacv1.ServiceAccountKind, Namespace: "shop", Name: "app"}}}
		}
		var v Verification
		v.compare(nil, g.objects(), access)
		assert.Equal(t, []Added{{rbac.Permission{Call: g.needed()[0]}, exists}}, v.Added)
	}
}
