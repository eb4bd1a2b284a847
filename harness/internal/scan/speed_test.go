package scan

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/outside"
)

func BenchmarkAuditLog(b *testing.B) {
	log := outside.Unpacked(b, "cases/audit-cilium-and-cluster-api.log.gz")
	b.SetBytes(int64(len(log)))
	s := New()
	for b.Loop() {
		require.NoError(b, s.Read(b.Context(), "audit.log", bytes.NewReader(log)))
	}
}
