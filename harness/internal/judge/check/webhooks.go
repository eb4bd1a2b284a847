package check

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// webhooks finds those that the API server could not call. All that share a Service's port are one finding.
func webhooks(m *moment) {
	if !m.now.hasRead("Service", "") {
		return
	}
	m.covered(len(m.now.Webhooks), "webhooks")
	answered := map[string]bool{}
	for _, w := range m.before.Webhooks {
		answered[w.Name] = m.before.webhookFault(w) == ""
	}
	for _, w := range m.now.Webhooks {
		fault, backends := m.now.webhookFault(w), m.now.services[w.Service].Backends
		if fault == "" || m.unhealthy.lackImages(backends) {
			continue
		}
		f := m.about(finding.Unreachable, evidence.Ref{Kind: "Webhook", Name: w.Name})
		f.ID = m.id(finding.Unreachable, finding.Webhook, w.Service.String(), strconv.Itoa(int(w.Port)))
		if m.current[f.ID] == nil {
			f.Cause, f.Quote, f.Message = finding.Webhook, fault, webhookMessage(w)
			// One that is new and may be ignored stops nothing that worked.
			if w.Ignored && !answered[w.Name] && !m.baseline[f.ID] && !m.atStart() {
				f.Status = finding.Warning
			}
			causes := []*finding.Finding{m.unhealthy[w.Service]}
			if causes[0] == nil {
				causes = m.troubleOf(backends)
			}
			m.reportEffect(f, causes)
			if !m.atStart() {
				m.mayRecover(f)
			}
		} else {
			m.current[f.ID].Count++
		}
		m.brokenWebhooks[w.Name] = m.current[f.ID]
	}
	for _, u := range m.foundOf(finding.Unhealthy) {
		for _, cause := range m.webhooksNamedIn(u.Quote) {
			m.linkLater(cause, u)
		}
	}
}

func webhookMessage(w evidence.Webhook) string {
	switch {
	case w.Conversion:
		return fmt.Sprintf("the conversion webhook of %s does not answer, so its objects cannot be read in every version", w.Name)
	case w.Ignored:
		return fmt.Sprintf("the webhook %s does not answer, so writes pass without it", w.Name)
	}
	return fmt.Sprintf("the webhook %s does not answer, so the writes that it admits fail", w.Name)
}

// webhookFault says why a webhook cannot be called, or nothing if it can.
func (x *inventory) webhookFault(w evidence.Webhook) string {
	service, exists := x.services[w.Service]
	i := slices.IndexFunc(service.Ports, func(p evidence.ServicePort) bool { return p.Port == w.Port })
	switch {
	case !exists:
		return "there is no " + w.Service.String()
	case i < 0 && len(service.Ports) > 0:
		return fmt.Sprintf("%s has no port %d", w.Service, w.Port)
	case i >= 0 && service.Ports[i].Ready == 0:
		return fmt.Sprintf("%s has no ready endpoint for port %d", w.Service, w.Port)
	}
	for _, handshake := range w.Handshakes {
		if handshake.Error != "" {
			return fmt.Sprintf("calling %s at %s: %s", w.Service, handshake.To, handshake.Error)
		}
	}
	return ""
}

// webhooksNamedIn gives the findings about the webhooks that a message of the API server's is about.
func (m *moment) webhooksNamedIn(message string) (causes []*finding.Finding) {
	for _, name := range slices.Sorted(maps.Keys(m.brokenWebhooks)) {
		crd, isConversion := m.now.crds[name]
		converts := isConversion && strings.Contains(message, "conversion webhook for "+crd.Group+"/")
		if converts || strings.Contains(message, "failed calling webhook "+strconv.Quote(name)) {
			causes = appendNew(causes, m.brokenWebhooks[name])
		}
	}
	return causes
}
