package scan

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
)

func BenchmarkAuditLog(b *testing.B) {
	log := outside.Unpacked(b, "cases/audit-cilium-and-cluster-api.log.gz")
	b.SetBytes(int64(len(log)))
	s := New()
	for b.Loop() {
		require.NoError(b, s.Read(b.Context(), "audit.log", bytes.NewReader(log)))
	}
}

// BenchmarkGrowth should give about the same time for a denial at each size.
func BenchmarkGrowth(b *testing.B) {
	message := func(i int) string {
		return strings.Replace(sentence, " is ", fmt.Sprintf(` "web-%d" is `, i), 1)
	}
	event := func(i int) string {
		return strings.Replace(story[1].native(), `"namespace"`, fmt.Sprintf(`"name":"web-%d","namespace"`, i), 1)
	}
	for _, shape := range []struct {
		name  string
		write func(int) string
	}{
		{"messages in one line", func(i int) string { return `{"error":` + quoted(message(i)) + "}," }},
		{"events in one line", func(i int) string { return event(i) + "," }},
		{"names in messages", func(i int) string { return message(i) + "\n" }},
		{"names in events", func(i int) string { return event(i) + "\n" }},
		{"pods", func(i int) string { return strings.ReplaceAll(event(i), "services", "pods") + "\n" }},
		{"subjects", func(i int) string { return strings.Replace(sentence, "cart", fmt.Sprint("cart", i), 1) + "\n" }},
	} {
		for _, size := range []int{500, 5000, 50000} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, size), func(b *testing.B) {
				var log bytes.Buffer
				for i := range size {
					log.WriteString(shape.write(i))
				}
				for b.Loop() {
					s := New()
					require.NoError(b, s.Read(b.Context(), "log", bytes.NewReader(log.Bytes())))
					findings := s.Findings()
					require.NotEmpty(b, findings)
					report.Printer{Out: io.Discard}.Chains(findings)
					report.Printer{Out: io.Discard}.Rules(findings)
					report.Expect(findings)
				}
				b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*size), "µs/denial")
			})
		}
	}
}

func BenchmarkPodLog(b *testing.B) {
	log := strings.Repeat(`I0101 10:00:00.000000       1 controller.go:12] "Reconciled" object="shop/web" took="12ms"`+"\n"+
		`{"level":"info","msg":"reconciled","ts":"2026-01-01T10:00:00Z","object":{"name":"web"}}`+"\n", 20000)
	b.SetBytes(int64(len(log)))
	for b.Loop() {
		require.NoError(b, New().Read(b.Context(), "pod.log", strings.NewReader(log)))
	}
}
