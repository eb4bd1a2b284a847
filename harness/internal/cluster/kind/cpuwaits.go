package kind

import (
	"context"
	"strconv"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// cpuWaitScript prints each process's pod, and then the nanoseconds that each thread has run and has waited to run.
// A process may end while it is read, which is no error.
const cpuWaitScript = `grep -sHo -m1 'pod[0-9a-f_-]\{36\}' /proc/[0-9]*/cgroup
grep -sH '' /proc/[0-9]*/task/*/schedstat; true`

// CPUWaits reads from the kernel how long a node's pods have waited for a processor. It is by pod UID.
func (c *Cluster) CPUWaits(ctx context.Context, node string) (map[string]evidence.CPUWait, error) {
	var out strings.Builder
	err := c.exec(ctx, node, nil, &out, "sh", "-c", cpuWaitScript)
	return parseCPUWaits(out.String()), err
}

func parseCPUWaits(output string) map[string]evidence.CPUWait {
	podOf, waits := map[string]string{}, map[string]evidence.CPUWait{}
	for line := range strings.Lines(output) {
		file, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		process, _, _ := strings.Cut(strings.TrimPrefix(file, "/proc/"), "/")
		if uid, isPod := strings.CutPrefix(value, "pod"); isPod {
			podOf[process] = strings.ReplaceAll(uid, "_", "-")
		} else if pod, times := podOf[process], strings.Fields(value); pod != "" && len(times) >= 2 {
			ran, _ := strconv.ParseInt(times[0], 10, 64) // the kernel wrote them
			waited, _ := strconv.ParseInt(times[1], 10, 64)
			waits[pod] = evidence.CPUWait{
				Ran: waits[pod].Ran + time.Duration(ran), Waited: max(waits[pod].Waited, time.Duration(waited)),
			}
		}
	}
	return waits
}
