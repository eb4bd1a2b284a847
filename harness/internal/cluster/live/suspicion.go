package live

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/cluster/collect"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/check"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/judge/settle"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// watchSuspects goes on watching while a pod repeats a new error, or fails a liveness probe that the kubelet has yet to
// act on. Many programs stay Ready for minutes before they give up. It reports whether it had anything to wait for.
func (m *Monitor) watchSuspects(
	ctx context.Context, state evidence.State, inventory *evidence.Inventory,
) (watched bool, err error) {
	before := m.Run.Before(m.Step.Index)
	if before == nil || m.Step.Settled != nil || m.Step.Failure != nil {
		return false, nil
	}
	m.tracker.GiveUp(state)
	probed, scrapers := oneNewPodOfEach(state, before.State), m.Observer.LostKubeletAccess(ctx, state)
	for {
		candidate := m.candidateOf(ctx, state, inventory)
		candidate.Logs, candidate.Disruptions = m.Observer.ErrorLines(ctx, state), m.Observer.Peek().Disruptions
		reasons := append(check.Suspicions(m.Run, candidate), m.yetToScrape(scrapers, state)...)
		failing := m.Observer.FailingLiveness(ctx, probed)
		probed = nil
		for _, probe := range slices.DeleteFunc(failing, isTooFarOff) {
			probed = append(probed, probe.Pod)
			reasons = append(reasons, fmt.Sprintf("%s fails its liveness probe", probe.Pod.Workload))
		}
		if len(reasons) == 0 {
			return watched, nil
		}
		m.Doing("watching for longer, because %s", reasons[0])
		next := time.Now().Add(timing.Suspicion)
		state, _, err = m.Poll(ctx, func(_ context.Context, sample settle.Sample) (bool, error) {
			m.tracker.Update(sample)
			return sample.At.After(next), nil
		})
		if err != nil {
			return true, err
		}
		watched = true
	}
}

// yetToScrape names the workloads of these accounts that have not been denied, and whose next scrape may be still to come.
func (m *Monitor) yetToScrape(accounts []string, state evidence.State) (reasons []string) {
	for _, d := range m.Observer.Peek().Denials {
		if d.Resource == "nodes" {
			accounts = slices.DeleteFunc(slices.Clone(accounts), func(account string) bool { return account == d.Subject })
		}
	}
	for _, pod := range state.Pods {
		isEarly := min(time.Since(pod.Started), time.Since(m.Step.From)) < timing.SlowestScrape
		if pod.Live() && isEarly && slices.Contains(accounts, rbac.ServiceAccount(pod.Namespace, pod.ServiceAccount)) {
			reasons = append(reasons, fmt.Sprintf("%s has lost access to the kubelets, and may not have tried yet", pod.Workload))
		}
	}
	return reasons
}

func isTooFarOff(probe collect.FailingProbe) bool {
	return time.Until(probe.Deadline) > timing.LongestLiveness
}

// oneNewPodOfEach gives a Ready pod of each workload whose pods the step replaced.
func oneNewPodOfEach(now, before evidence.State) (pods []evidence.Pod) {
	old, has := health.NewIndex(before), map[evidence.Ref]bool{}
	for _, pod := range now.Pods {
		if pod.Live() && pod.Ready && old.ByUID[pod.UID] == nil && pod.Workload.IsLongRunning() && !has[pod.Workload] {
			pods, has[pod.Workload] = append(pods, pod), true
		}
	}
	return pods
}

// lookAgain follows a longer watch, in which a pod may have restarted.
func (m *Monitor) lookAgain(ctx context.Context, goal settle.Goal) (evidence.State, *evidence.Inventory, error) {
	state, _, err := m.Wait(ctx, settle.Goal{Only: goal.Only})
	if err != nil {
		return state, nil, err
	}
	return m.awaitRecovery(ctx, goal, state)
}
