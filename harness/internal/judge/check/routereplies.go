package check

import (
	"net/http"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
)

// routeFault is the first request of one route that is served no longer.
type routeFault struct {
	request  evidence.RouteRequest
	was, now evidence.RouteReply
	// gets says what a client gets now.
	gets string
	// harmless is true if the change may well be meant.
	harmless bool
	// others are the route's other hosts and paths with a fault.
	others []evidence.UnscrubbedText
}

// compareRoute gives nil if a request is served as well as it was.
func (m *moment) compareRoute(before, now evidence.RouteRequest) (fault *routeFault) {
	for _, reply := range now.Replies {
		if was, _ := replyAt(before, reply.Entrance); !was.Served() && reply.Last().Served() && reply.Status < 400 {
			return nil // it has moved to another controller, or to TLS
		}
	}
	for _, was := range before.Replies {
		reply, exists := replyAt(now, was.Entrance)
		if !was.Served() || !exists && slices.ContainsFunc(now.Replies, isServed) {
			continue
		}
		if gets, harmless := m.worsening(now, was, reply); gets != "" && (fault == nil || fault.harmless && !harmless) {
			fault = &routeFault{request: now, was: was, now: reply, gets: gets, harmless: harmless}
		}
	}
	return fault
}

func replyAt(r evidence.RouteRequest, at evidence.Entrance) (_ evidence.RouteReply, exists bool) {
	i := slices.IndexFunc(r.Replies, func(reply evidence.RouteReply) bool { return reply.Entrance == at })
	if i < 0 {
		gone := evidence.Reply{Error: "the controller no longer has that port"}
		return evidence.RouteReply{Entrance: at, Reply: gone}, false
	}
	return r.Replies[i], true
}

// worsening says what a client gets now, if that is worse than what it got.
func (m *moment) worsening(request evidence.RouteRequest, was, now evidence.RouteReply) (gets string, harmless bool) {
	worksElsewhere := slices.ContainsFunc(request.Replies, func(r evidence.RouteReply) bool {
		return r.Served() && r.Status/100 != 3 || r.End.Status/100 == 2
	})
	switch {
	case isRefused(now.Reply):
		return describeReply(now.Reply), worksElsewhere
	case isRefused(now.End) && was.Last().Served():
		return "a redirect, and then " + describeReply(now.End), worksElsewhere
	case was.Certificate == evidence.ForHost && now.Certificate == evidence.ForOtherHost:
		return "a certificate that is not for that host", false
	case was.Status < 400 && now.Status >= 400:
		return describeReply(now.Reply), true // it may now want a login
	case was.Status == http.StatusUnauthorized && now.Status/100 == 2:
		return describeReply(now.Reply) + ", with no login", !m.lostItsLogin(request)
	}
	return "", false
}

// isRefused adds the statuses of a server that takes a plain GET for a mistake, as a TLS port does with plain HTTP.
func isRefused(r evidence.Reply) bool {
	return isBroken(r) ||
		slices.Contains([]int{http.StatusBadRequest, http.StatusGone, http.StatusMisdirectedRequest}, r.Status)
}

// lostItsLogin reports whether it was the controller that asked for a login, and the user left the route as it was.
// The backend then gave the same path to anyone.
func (m *moment) lostItsLogin(request evidence.RouteRequest) bool {
	owner := m.before.declarationOf(request.Route).Component
	if slices.Contains(m.step.Installed, owner) && !slices.Contains(m.step.SameValues, owner) {
		return false
	}
	before, _ := m.workAround()
	return slices.ContainsFunc(before.Backends, func(r evidence.BackendRequest) bool {
		isSamePath := r.Path == request.Path || request.Variant != "" && !r.Root
		return slices.Contains(request.Services, r.Service) && isSamePath && r.Status/100 == 2
	})
}
