package audit

import (
	"maps"
	"net/http"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Uses holds each distinct call that the authorizer allowed.
type Uses map[rbac.Call][]string

// Add reads one event.
func (u Uses) Add(e *Event) {
	if e.Authorized() && !slices.Contains(e.Actor().Groups, "system:masters") {
		u[e.Call()] = e.Actor().Groups
		if call, may := e.creation(); may && e.Code() == http.StatusCreated {
			u[call] = e.Actor().Groups
		}
	}
}

// List sorts them.
func (u Uses) List() []evidence.Use {
	var list []evidence.Use
	for _, call := range slices.SortedFunc(maps.Keys(u), rbac.Compare) {
		list = append(list, evidence.Use{Call: call, Groups: u[call]})
	}
	return list
}
