package check

import (
	"testing"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

func TestServices(t *testing.T) {
	const fails, warns = "fail: 1 unreachable failing", "pass: 1 unreachable warning"
	route := func(u upgrade, port string) { u.now.Routes = []evidence.Route{{Service: cart, Port: port}} }
	secondPort := func(u upgrade) {
		service := &u.before.Services[0]
		service.Ports = append(service.Ports, evidence.ServicePort{Port: 80, Protocol: "TCP", Ready: 1})
	}
	all := cases{
		"no endpoints":                  {fails, func(u upgrade) { u.now.Services[0].Ready = 0 }},
		"none before":                   {"pass:", func(u upgrade) { u.before.Services[0].Ports[0].Ready, u.now.Services[0].Ready = 0, 0 }},
		"nothing listens":               {fails, func(u upgrade) { u.now.Services[0].Ports[0].Connections[0].Error = "refused" }},
		"nothing connects, as with UDP": {"pass:", func(u upgrade) { u.now.Services[0].Ports[0].Connections = []evidence.Connection{} }},
		"its named target is gone":      {fails, func(u upgrade) { u.now.Services[0].Ports[0].Ready = 0 }},
		"its only port moved":           {fails, func(u upgrade) { u.now.Services[0].Ports[0].Port = 8443 }},
		"one of its ports is gone":      {warns, secondPort},
		"one that an Ingress uses":      {fails, func(u upgrade) { secondPort(u); route(u, "80") }},
		"a port has a new name":         {"pass:", func(u upgrade) { u.now.Services[0].Ports[0].Name = "https" }},
		"which an Ingress does not use": {fails, func(u upgrade) { u.now.Services[0].Ports[0].Name = "https"; route(u, "web") }},
		"it is gone":                    {warns, func(u upgrade) { u.now.Services = nil }},
		"from under an Ingress":         {fails, func(u upgrade) { u.now.Services = nil; route(u, "443") }},
		"as the step asked":             {"pass:", func(u upgrade) { u.now.Services, u.step.Named = nil, []evidence.Key{{Ref: cart}} }},
		"its pods are allowed to be unready": {"pass: 1 unhealthy allowed, 1 unreachable allowed<unhealthy", func(u upgrade) {
			u.Allow, u.now.Services[0].Ready = []finding.Matcher{{Kind: "unhealthy"}}, 0
			unready(u.step.Settled)
		}},
	}
	for name, c := range all {
		spoil := c.spoil
		c.spoil = func(u upgrade) {
			u.before.Webhooks, u.now.Webhooks = nil, nil
			spoil(u)
		}
		all[name] = c
	}
	all.run(t)
}
