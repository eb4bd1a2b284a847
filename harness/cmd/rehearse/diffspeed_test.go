//go:build unix

package main

import (
	"io"
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/testing/outside"
)

// The target is 3 s. On a busy machine, go by the processor time.
func BenchmarkDiffOfKubePrometheusStack(b *testing.B) {
	chart := outside.Path(b, "upstream/derived/charts/kube-prometheus-stack-")
	start := processorTime(b)
	for b.Loop() {
		code := execute(b.Context(), []string{"diff", chart + "75.0.0.tgz", chart + "88.5.3.tgz"}, nil, io.Discard, os.Stderr)
		require.Equal(b, 1, code) // the new Alertmanager has a field that its stale CRD lacks
	}
	b.ReportMetric((processorTime(b)-start).Seconds()/float64(b.N), "cpu-s/op")
}

func processorTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	require.NoError(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
