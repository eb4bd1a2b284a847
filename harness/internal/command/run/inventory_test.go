package run_test

import (
	"fmt"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	fake "github.com/kube-rehearse/rehearse/harness/internal/testing/fakecluster"
)

const itemCRD = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: items.shop.test}
spec:
  group: shop.test
  scope: Namespaced
  names: {kind: Item, plural: items}
  versions:
    - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}`

func TestOnlySomeDryRunsAreRepeatedAfterADrain(t *testing.T) {
	stack := func(image string) string {
		documents := []string{itemCRD, fake.Deployment("app", image, 2)}
		for i := range 101 {
			documents = append(documents, fmt.Sprintf("{apiVersion: shop.test/v1, kind: Item, metadata: {name: i%03d}}", i))
		}
		return fake.Join(documents...)
	}
	var mu sync.Mutex
	tries := map[string]int{}
	count := func(r fake.Request) error {
		mu.Lock()
		defer mu.Unlock()
		if r.Resource == "items" && string(r.Body) == "{}" {
			tries[r.Name]++
		}
		return nil
	}
	o := rehearsal{
		old: stack("app:1"), next: stack("app:2"), prepare: func(c *fake.Cluster) { c.Intercept(count) },
	}.run(t)
	o.is(finding.Pass)
	assert.GreaterOrEqual(t, tries["i100"], 2, "every object is tried before the step and after it")
	assert.Equal(t, tries["i100"]+1, tries["i099"])
}
