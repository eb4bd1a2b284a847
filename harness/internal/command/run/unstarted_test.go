package run

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/render/fit"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

func TestThePodsOfACustomObjectHoldBackItsOperator(t *testing.T) {
	stack := fit.Stack{Releases: map[string]fit.Release{}}
	for release, text := range map[string]string{
		"operator": `
- {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: stores.example.test},
   spec: {group: example.test, names: {kind: Store}}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: system, name: operator}}`,
		"shop": `
- {apiVersion: example.test/v1, kind: Store, metadata: {namespace: shop, name: db}}
- {apiVersion: apps/v1, kind: Deployment, metadata: {namespace: shop, name: web}}`,
	} {
		objects, err := source.Parse(release, []byte(text))
		require.NoError(t, err)
		stack.Releases[release] = fit.Release{}
		for _, o := range objects {
			stack.Start = append(stack.Start, fit.Object{Object: o, Release: release})
		}
	}
	inShop := func(kind, name string) evidence.Ref { return evidence.Ref{Kind: kind, Namespace: "shop", Name: name} }
	for _, c := range []struct {
		unhealthy health.UnhealthyObject
		heldBack  string
	}{
		{health.UnhealthyObject{Of: inShop("StatefulSet", "db-main"), OwnerKind: "Store"}, "operator"},
		{health.UnhealthyObject{Of: inShop("Store", "db")}, "operator"},
		{health.UnhealthyObject{Of: inShop("Deployment", "web")}, "shop"},
	} {
		reasons := reasonsByRelease(fit.New(stack), []health.UnhealthyObject{c.unhealthy})
		assert.Len(t, reasons, 1)
		assert.Contains(t, reasons[c.heldBack], c.unhealthy.Of.String())
	}
}
