package kind

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

func TestCPUWaitsAreSummedUpByPod(t *testing.T) {
	waits := parseCPUWaits(`/proc/7/cgroup:pod0b9f6d1e_7c42_4a3b_9d55_2f1e8c6a7b90
/proc/9/cgroup:pod0b9f6d1e-7c42-4a3b-9d55-2f1e8c6a7b90
/proc/1/task/1/schedstat:999 999 9
/proc/7/task/7/schedstat:10 300 4
/proc/7/task/8/schedstat:20 500 4
/proc/9/task/9/schedstat:5 100 1
`)
	assert.Equal(t, map[string]evidence.CPUWait{"0b9f6d1e-7c42-4a3b-9d55-2f1e8c6a7b90": {Ran: 35, Waited: 500}}, waits)
}
