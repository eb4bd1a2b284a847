package kind

import (
	"os"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

func TestCreateStopsIfTheEngineCannotSeeTheCache(t *testing.T) {
	const kubeadmWaits = `
exec*"echo missing"*) echo missing;;
"rm "*) : >"$PATH/removed";;
*"kubeadm init"*) for _ in $(/usr/bin/seq 300); do [ ! -e "$PATH/removed" ] || break; /bin/sleep 0.1; done; fail "timed out";;`
	c, _ := plannedCluster(t, scenario.Kubernetes{Workers: new(2)}, 31, kubeadmWaits+kindsQuestions)
	assert.ErrorIs(t, c.Create(t.Context(), nil), errCacheUnseen)
}

func TestDoctorReadsTheCacheFromAContainer(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("CACHE", dir)
	diagnose := func(cases string) Diagnosis {
		newFakeEngine(t).install("docker", cases)
		return Engine("docker").diagnoseCache(t.Context(), dir, []string{"node"})
	}
	const hasImage = "image*) echo id;;\n"
	shared := diagnose(hasImage + `run*) sh -c "${10}" "$CACHE${11#/cache}";;`)
	assert.Equal(t, Diagnosis{Name: "cache folder", Found: dir}, shared)
	apart := diagnose(hasImage + `run*) sh -c "${10}" "$PATH${11#/cache}";;`)
	assert.True(t, apart.Fatal)
	assert.Contains(t, apart.Advice, "REHEARSE_CACHE")
	assert.Contains(t, diagnose(hasImage+`run*) fail "no room";;`).Advice, "no room")
	assert.Contains(t, diagnose("").Found, "not tried")

	left, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.Empty(t, left)
}
