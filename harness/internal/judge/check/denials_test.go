package check

import (
	"testing"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func TestDenialsByReview(t *testing.T) {
	review := func(o *evidence.Observation, via evidence.Via) *evidence.Denial {
		d := deny(o, "nodes")
		d.Via = via
		return d
	}
	cases{
		"a server's":   {"fail: 1 denial failing", func(u upgrade) { review(u.step.Settled, evidence.Delegated) }},
		"about no pod": {"pass: 1 denial warning", func(u upgrade) { review(u.step.Settled, evidence.Delegated).Caller = evidence.Caller{} }},
		"a pod's own":  {"pass: 1 denial warning", func(u upgrade) { review(u.step.Settled, evidence.SelfReview) }},
		"which it asked before": {"pass:", func(u upgrade) {
			review(u.Steps[0].Settled, evidence.SelfReview)
			review(u.step.Settled, evidence.SelfReview)
		}},
		"asking excuses no call": {"fail: 1 denial failing", func(u upgrade) {
			review(u.Steps[0].Settled, evidence.SelfReview)
			deny(u.step.Settled, "nodes")
		}},
		"allowed as the first release named it": {"pass: 1 denial allowed", func(u upgrade) {
			u.Allow = []finding.Matcher{{Kind: "denial", Cause: new("authorizer")}}
			review(u.step.Settled, evidence.Delegated)
		}},
	}.run(t)
}

func TestACreateThatIsRefusedBehindAnApply(t *testing.T) {
	const (
		controller = `RBAC: allowed by ClusterRoleBinding "system:controller:clusterrole-aggregation-controller" of ClusterRole`
		operator   = `RBAC: allowed by ClusterRoleBinding "operator" of ClusterRole`
	)
	refused := func(reason, pod string) func(upgrade) {
		return func(u upgrade) {
			d := deny(u.step.Settled, "clusterroles")
			d.Class, d.Verb, d.Reason, d.Caller.UID = rbac.Authorizer, "create", reason, pod
		}
	}
	cases{
		"Kubernetes' own controller":         {"pass:", refused(controller, "")},
		"that controller, when it does POST": {"fail: 1 denial failing", refused("", "")},
		"a pod under that binding":           {"fail: 1 denial failing", refused(controller, "1")},
		"an operator":                        {"fail: 1 denial failing", refused(operator, "1")},
		"a client outside the cluster":       {"fail: 1 denial failing", refused(operator, "")},
	}.run(t)
}

func TestACleanExit(t *testing.T) {
	exits := func(codes ...int32) func(upgrade) {
		return func(u upgrade) {
			for i := range codes {
				restart(u.step.Settled)
				u.step.Settled.Disruptions[i].ExitCode = &codes[i]
			}
		}
	}
	cases{
		"once":     {"pass: 1 unhealthy warning", exits(0)},
		"twice":    {"fail: 1 unhealthy failing", exits(0, 0)},
		"an error": {"fail: 1 unhealthy failing", exits(1)},
	}.run(t)
}
