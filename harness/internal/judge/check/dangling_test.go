package check

import (
	"testing"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/reference"
)

var settings = evidence.Ref{Kind: "ConfigMap", Namespace: "shop", Name: "settings"}

func appNode(names ...reference.Reference) reference.Node {
	return reference.Node{Key: app.In("apps"), Pods: &reference.Pods{Labels: map[string]string{"app": "app"}}, Names: names}
}

// cartNode is the Service cart, with the ports that an inventory gives it.
func cartNode(in *evidence.Inventory) reference.Node {
	service := &reference.Service{Selector: map[string]string{"app": "app"}}
	for _, port := range in.Services[0].Ports {
		service.Ports = append(service.Ports, reference.Port{Name: port.Name, Number: port.Port, Protocol: port.Protocol})
	}
	return reference.Node{Key: cart.In(""), Service: service}
}

// name gives both sides these nodes, and their own cart.
func (u upgrade) name(nodes ...reference.Node) {
	for _, in := range []*evidence.Inventory{u.before, u.now} {
		in.References = &reference.Graph{Nodes: append([]reference.Node{cartNode(in)}, nodes...)}
	}
}

func (u upgrade) movePort() {
	u.before.Webhooks, u.now.Webhooks, u.now.Services[0].Ports[0].Port = nil, nil, 8080
}

func TestDangling(t *testing.T) {
	reads := reference.Reference{Field: "envFrom", To: settings.In("")}
	removed := func(u upgrade) {
		u.name(appNode(reads))
		u.before.References.Nodes = append(u.before.References.Nodes, reference.Node{Key: settings.In("")})
	}
	newName := func(u upgrade) { u.name(appNode()); u.now.References.Nodes[1] = appNode(reads) }
	cases{
		"the step removes a target": {"fail: 1 dangling failing", removed},
		"allowed": {"pass: 1 dangling allowed", func(u upgrade) {
			removed(u)
			u.Allow = []finding.Matcher{{Kind: "dangling", Object: new(app.String()), Cause: new("removed")}}
		}},
		"a delete step names it":        {"pass: 1 dangling warning", func(u upgrade) { removed(u); u.step.Named = []evidence.Key{settings.In("")} }},
		"evidence that does not say":    {"pass:", func(u upgrade) { removed(u); u.before.References = nil }},
		"only the new side names it":    {"pass: 1 dangling warning", newName},
		"and the pod waits for it":      {"fail: 1 unhealthy failing<dangling, 1 dangling failing", func(u upgrade) { newName(u); unready(u.step.Settled).Message = `configmap "settings" not found` }},
		"and it is ill for another one": {"fail: 1 unhealthy failing, 1 dangling warning", func(u upgrade) { newName(u); unready(u.step.Settled) }},
		"expecting the effect is enough": {"pass: 1 unhealthy failing<dangling, 1 dangling failing", func(u upgrade) {
			removed(u)
			unready(u.step.Settled)
			u.Expect = []finding.Matcher{{Kind: "unhealthy"}}
		}},
		"a removed port that nothing names": {"pass: 1 unreachable warning", func(u upgrade) { u.movePort(); u.name(appNode()) }},
		"one that a client names": {"fail: 1 unreachable failing, 1 dangling failing<unreachable", func(u upgrade) {
			u.movePort()
			u.name(appNode(reference.Reference{To: cart.In(""), Port: "443", Need: reference.Presumed, InText: true}))
		}},
		"a load balancer's only port": {"fail: 1 unreachable failing", func(u upgrade) {
			u.movePort()
			u.name(appNode())
			u.now.References.Nodes[0].Service.Exposed = true
		}},
	}.run(t)
}

func TestWebhookDeadlocks(t *testing.T) {
	webhook := reference.Node{PodWebhooks: []reference.PodWebhook{{Name: "check.shop.test", Service: cart.In("")}}}
	added := func(u upgrade) { u.name(appNode(), webhook); u.before.References.Nodes[2] = reference.Node{} }
	cases{
		"a new one":  {"fail: 1 undrainable failing", added},
		"an old one": {"pass: 0 undrainable preexisting", func(u upgrade) { u.name(appNode(), webhook) }},
		"with a budget": {"pass: 1 undrainable warning", func(u upgrade) {
			added(u)
			state := &u.step.Settled.State
			state.Pods[0].Budgets, state.Budgets = []string{budget.Name}, []evidence.Budget{{Ref: budget, DesiredHealthy: 1}}
		}},
	}.run(t)
}
