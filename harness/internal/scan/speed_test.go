package scan

import (
	"bytes"
	"compress/gzip"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/outside"
)

func BenchmarkAuditLog(b *testing.B) {
	packed, err := os.ReadFile(outside.Path(b, "cases/audit-cilium-and-cluster-api.log.gz"))
	require.NoError(b, err)
	unpacked, err := gzip.NewReader(bytes.NewReader(packed))
	require.NoError(b, err)
	log, err := io.ReadAll(unpacked)
	require.NoError(b, err)
	b.SetBytes(int64(len(log)))
	s := New()
	for b.Loop() {
		require.NoError(b, s.Read(b.Context(), "audit.log", bytes.NewReader(log)))
	}
}
