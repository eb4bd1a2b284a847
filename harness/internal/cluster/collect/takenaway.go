package collect

import (
	"context"
	"reflect"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// takenAway gives the permissions that service accounts lost between two policies. It leaves out the accounts that
// are gone, and those of Kubernetes' own controllers.
func takenAway(before, after []rbac.Object, uses func() []evidence.Use, state evidence.State) (all []rbac.TakenAway) {
	if before == nil || reflect.DeepEqual(before, after) {
		return nil
	}
	hasPods := map[string]bool{}
	for _, pod := range state.Pods {
		hasPods[rbac.ServiceAccount(pod.Namespace, pod.ServiceAccount)] = true
	}
	old, now, used := rbac.NewPolicy(before), rbac.NewPolicy(after), uses()
	for _, lost := range rbac.NewDiff(old, now).Lost {
		namespace, _, _ := rbac.SplitServiceAccount(lost.Subject)
		if !now.HasAccount(lost.Subject) || namespace == metav1.NamespaceSystem && !hasPods[lost.Subject] {
			continue
		}
		// A permission that was only narrowed still allows some of the calls that it covered.
		needed := func(use evidence.Use) bool {
			return lost.Covers(use.Call, use.Groups) && !now.Allows(use.Call, use.Groups)
		}
		all = append(all, rbac.TakenAway{Permission: lost, Used: slices.ContainsFunc(used, needed)})
	}
	return all
}

// LostKubeletAccess gives the accounts that may no longer read some path of the kubelets, such as their metrics.
// If the roles cannot be read it gives none, and the observation that follows reports that.
func (o *Observer) LostKubeletAccess(ctx context.Context, state evidence.State) (accounts []string) {
	policy, err := ReadPolicy(ctx, o.clients.Patient)
	if err != nil {
		return nil
	}
	noUses := func() []evidence.Use { return nil }
	for _, lost := range takenAway(o.policy, policy, noUses, state) {
		if lost.Resource == "nodes" && lost.Subresource != "" && lost.Subresource != "status" {
			accounts = append(accounts, lost.Subject)
		}
	}
	return accounts
}
