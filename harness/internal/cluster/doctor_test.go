package cluster

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDoctorAdvisesOnlyOnWhatIsShort(t *testing.T) {
	engine := newFakeEngine(t)
	found := Doctor(t.Context(), "", true, nil)
	require.Len(t, found, 1)
	assert.True(t, found[0].Fatal)
	assert.Contains(t, found[0].Advice, "docker is not installed")

	engine.install("podman", `
-v) echo podman 5;;
*Host.CgroupsVersion*) echo v2;;
*Host.CPUs*) echo 1;;
*Host.MemTotal*) echo 8589934592;;
image*present) echo id;;`)
	assert.Subset(t, Doctor(t.Context(), "", false, []string{"absent", "present"}), []Diagnosis{
		{Name: "engine", Found: "podman 5"},
		{Name: "cgroups", Found: "v2"},
		{Name: "cores", Found: "1", Advice: "give the engine at least 2 cores"},
		{Name: "memory in MiB", Found: "8192"},
		{Name: "node images", Found: "present"},
	})
	found = Doctor(t.Context(), "", false, []string{"absent"})
	assert.Contains(t, found[len(found)-1].Advice, "pull: never")
}
