package plan

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// Availability lists what the scenario asks to have timed.
func (p *Plan) Availability() (all []evidence.Availability) {
	for _, a := range p.Scenario.Availability {
		ref := evidence.Ref{Kind: "APIService", Name: a.APIService}
		if namespace, name, ok := strings.Cut(a.Service, "/"); ok {
			ref = evidence.Ref{Kind: "Service", Namespace: namespace, Name: name}
		} else if a.Webhook != "" {
			ref = evidence.Ref{Kind: "Webhook", Name: a.Webhook}
		}
		all = append(all, evidence.Availability{
			Of: ref, Limit: a.MaxUnavailable, Request: requestOf(a, ref), DrainLimit: a.MaxUnavailableInDrain,
		})
	}
	return all
}

func requestOf(a scenario.Availability, service evidence.Ref) *evidence.Request {
	protocol, r := "http", a.HTTP
	switch {
	case a.TCP != nil:
		return &evidence.Request{Protocol: "tcp", Port: a.TCP.Port}
	case a.HTTPS != nil:
		protocol, r = "https", a.HTTPS
	case r == nil:
		return nil
	}
	return &evidence.Request{
		Protocol: protocol, Port: r.Port, Host: cmp.Or(r.Host, service.Name+"."+service.Namespace+".svc"),
		Path: cmp.Or(r.Path, "/"), Status: cmp.Or(r.Status, http.StatusOK), Body: evidence.UnscrubbedText(r.Body),
	}
}
