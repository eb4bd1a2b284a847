package result

import (
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

// Changes is what a step did to the cluster. Objects are written as "Kind namespace/name".
type Changes struct {
	// Objects counts, for each upgraded component, those that were created, changed or removed.
	Objects map[string]int `json:"objects,omitempty"`
	Added   []string       `json:"added,omitempty"`
	// Changed has the workloads, the Secrets, and the scenario's other objects that were edited.
	Changed []string      `json:"changed,omitempty"`
	Removed []string      `json:"removed,omitempty"`
	Images  []ImageChange `json:"images,omitempty"`
	// Keys holds, for each changed ConfigMap and Secret, the keys that were added, changed or removed.
	Keys map[string][]string `json:"keys,omitempty"`
	// TakenAway are the permissions that accounts had before the step, and no longer have.
	TakenAway []rbac.TakenAway `json:"takenAway,omitempty"`
	// Risks are those that diff gives for the step, and of which the run made no finding.
	Risks []string `json:"risks,omitempty"`
}

// ImageChange is an image that gave way to another. From is empty for a new one, and To for one that is no longer run.
type ImageChange struct {
	From      string   `json:"from"`
	To        string   `json:"to"`
	Workloads []string `json:"workloads"`
}

func (c ImageChange) String() string {
	name := c.From[:strings.LastIndex(c.From, ":")+1]
	switch {
	case c.From == "":
		return c.To + " (started)"
	case c.To == "":
		return c.From + " (stopped)"
	case strings.Contains(strings.TrimPrefix(c.To, name), "/"): // the colon was a registry's port
		return c.From + " → " + c.To
	}
	return c.From + " → " + strings.TrimPrefix(c.To, name)
}
