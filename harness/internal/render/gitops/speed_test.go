package gitops_test

import (
	"fmt"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/diff"
)

// BenchmarkDiffOfOneChange should cost at most 3 s for 500 Kustomizations, and at most 12 times as much for ten times
// the input. Each app has ten objects.
func BenchmarkDiffOfOneChange(b *testing.B) {
	for _, shape := range []string{"Kustomizations", "Kustomizations in one namespace", "plain folders"} {
		for _, n := range []int{50, 500} {
			b.Run(fmt.Sprint(shape, "/", n), func(b *testing.B) {
				many, path := files{}, "cluster"
				for i := range n {
					name := fmt.Sprint("app-", i)
					namespace := name
					if strings.HasSuffix(shape, "one namespace") {
						namespace = "default"
					}
					texts := []string{deployment(namespace, name, "app:1")}
					for j := range 9 {
						texts = append(texts, configMap(namespace, fmt.Sprint(name, "-", j), "a: b"))
					}
					many["apps/"+name+"/all.yaml"] = documents(texts...)
					many["cluster/"+name+".yaml"] = kustomization(name, "apps/"+name, "prune: true")
				}
				if shape == "plain folders" {
					path = "apps"
				}
				repository(b, many)
				replace(b, "apps/app-7/all.yaml", "app:1", "app:2")
				start := processorTime(b)
				for b.Loop() {
					b.Setenv("REHEARSE_CACHE", b.TempDir())
					report := diff.New()
					report.Add(loaded(b, path, sinceHead).Plan, nil, nil)
					require.Len(b, report.Steps[0].Images, 1)
					require.Equal(b, "app:2", report.Steps[0].Images[0].To)
				}
				b.ReportMetric((processorTime(b)-start).Seconds()/float64(b.N), "cpu-s/op")
			})
		}
	}
}

// processorTime includes that of git.
func processorTime(b *testing.B) (total time.Duration) {
	for _, who := range []int{syscall.RUSAGE_SELF, syscall.RUSAGE_CHILDREN} {
		var usage syscall.Rusage
		require.NoError(b, syscall.Getrusage(who, &usage))
		total += time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	return total
}
