package check

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// crowd gives each of n pods a workload, a budget and a role of its own. The upgrade denies every tenth, which then turns unready.
func crowd(n int) (*evidence.Run, []rbac.Object) {
	run, roles := cleanRun(), []rbac.Object(nil)
	before, after, step := &evidence.Observation{}, &evidence.Observation{}, &run.Steps[1]
	run.Steps[0].Settled, run.Steps[0].Drained, step.Settled, step.Drained = before, before, after, after
	step.Upgrade.Want, step.Workloads = nil, map[string][]evidence.Ref{}
	for i := range n {
		name := fmt.Sprint("app-", i)
		w := evidence.Workload{Ref: evidence.Ref{Kind: "Deployment", Namespace: "shop", Name: name}, Observed: true, Desired: 1, Total: 1, Updated: 1, Ready: 1}
		pod := evidence.Pod{Caller: evidence.Caller{UID: name, Name: name, Workload: w.Ref}, Namespace: "shop", Phase: "Running", Ready: true, Images: []string{"app:2"}, Budgets: []string{name}}
		for _, o := range []*evidence.Observation{before, after} {
			if o == after && i%10 == 0 {
				d := deny(o, "pods")
				d.Subject, d.Caller, pod.Ready, w.Ready = rbac.ServiceAccount("shop", name), pod.Caller, false, 0
			}
			o.State.Workloads, o.State.Pods = append(o.State.Workloads, w), append(o.State.Pods, pod)
			o.State.Budgets = append(o.State.Budgets, evidence.Budget{Ref: pod.BudgetRefs()[0], Observed: true})
		}
		step.Upgrade.Want, step.Workloads["app"] = append(step.Upgrade.Want, evidence.WantedImages{Workload: w.Ref, Images: pod.Images}), append(step.Workloads["app"], w.Ref)
		roles = append(roles, rbac.Object{Name: rbac.Name{Kind: rbac.ClusterRole, Name: name}}, rbac.Object{
			Name: rbac.Name{Kind: rbac.ClusterRoleBinding, Name: name}, RoleRef: rbacv1.RoleRef{Kind: rbac.ClusterRole, Name: name},
			Subjects: []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: "shop", Name: name}},
		})
	}
	return run, roles
}

func BenchmarkChecks(b *testing.B) {
	for _, n := range []int{200, 2000} {
		b.Run(fmt.Sprint(n, " pods"), func(b *testing.B) {
			run, roles := crowd(n)
			step := &run.Steps[1]
			step.Settled.Policy, step.Drains = roles, []evidence.Drain{{Kind: evidence.Trial, Last: &step.Settled.State}}
			for _, pod := range step.Settled.State.Pods {
				if !pod.Ready {
					refused := evidence.Eviction{Pod: pod.Caller, Answer: evidence.Answer{Code: 429}}
					step.Drains[0].Evictions = append(step.Drains[0].Evictions, refused)
				}
			}
			step.Drained = nil
			b.ReportAllocs()
			for b.Loop() {
				require.Equal(b, 3*n/10, len(Judge(run).Findings))
			}
		})
	}
}
