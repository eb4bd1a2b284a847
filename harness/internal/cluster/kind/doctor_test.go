package kind

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestDoctorAdvisesOnlyOnWhatIsShort(t *testing.T) {
	engine := newFakeEngine(t)
	found := Doctor(t.Context(), "", true, nil, t.TempDir())
	require.Len(t, found, 1)
	assert.True(t, found[0].Fatal)
	assert.Contains(t, found[0].Advice, "docker is not installed")

	engine.install("podman", `
-v) echo podman 5;;
*Host.CgroupsVersion*) echo v2;;
*Host.CPUs*Host.MemTotal*) echo 1 8589934592;;
image*present) echo id;;`)
	assert.Subset(t, Doctor(t.Context(), "", false, []string{"absent", "present"}, t.TempDir()), []Diagnosis{
		{Name: "engine", Found: "podman 5"},
		{Name: "cgroups", Found: "v2"},
		{Name: "cores", Found: "1", Advice: "give the engine at least 2 cores"},
		{Name: "memory in MiB", Found: "8192"},
		{Name: "node images", Found: "present"},
	})
	found = Doctor(t.Context(), "", false, []string{"absent"}, t.TempDir())
	assert.Contains(t, found[len(found)-1].Advice, "pull: never")
}

func TestDoctorKnowsWhatKindNeedsOfARootlessEngine(t *testing.T) {
	for _, c := range []struct {
		rootless, cgroups, controllers string
		found                          string
		fatal                          bool
	}{
		{"false", "1", "", "", false},
		{"true", "1", "", "on cgroup v1", true},
		{"true", "2", "cpuset memory pids", "without the cgroup controllers cpu", true},
		{"true", "2", "cpuset cpu io memory pids", "with the cgroup controllers cpu, memory, pids", false},
	} {
		for _, name := range []string{"podman", "docker"} {
			newFakeEngine(t).install(name, fmt.Sprintf(`
-v) echo %s 5;;
*[Rr]ootless*) echo %s;;
*Cgroup*Version*) echo %s;;
*CgroupControllers* | *CPUShares*) echo %s;;`, name, c.rootless, c.cgroups, c.controllers))
			all := Doctor(t.Context(), "", true, nil, t.TempDir())
			var got Diagnosis
			if i := slices.IndexFunc(all, func(d Diagnosis) bool { return d.Name == "rootless" }); i >= 0 {
				got = all[i]
			}
			assert.Equal(t, c.found, got.Found, name)
			assert.Equal(t, c.fatal, got.Fatal, name)
			assert.Equal(t, c.fatal, got.Advice != "", name)
		}
	}
}
