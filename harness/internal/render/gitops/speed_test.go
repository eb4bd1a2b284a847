package gitops_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
)

// BenchmarkOneChangeAmongManyReleases should take about the same time for a release at each size.
func BenchmarkOneChangeAmongManyReleases(b *testing.B) {
	for _, n := range []int{100, 400} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			fleet(b)
			many := files{}
			for i := range n {
				name := fmt.Sprint("app-", i)
				many["cluster/"+name+".yaml"] = kustomization(name, "more/"+name, "prune: true, dependsOn: [{name: infra}]")
				many["more/"+name+"/kustomization.yaml"] = "resources: [all.yaml]"
				many["more/"+name+"/all.yaml"] = documents(helmRelease(name, "charts/app", "values: {tag: 1}"), configMap(name, name, ""))
			}
			commit(b, many)
			replace(b, "more/app-7/all.yaml", "tag: 1", "tag: 2")
			for b.Loop() {
				require.Equal(b, []string{"app-7"}, names(loaded(b, "cluster", sinceHead).Plan.Stages[1]))
			}
		})
	}
}
