package jinja

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// undefined is a missing variable or key. It is harmless until something other than default or defined uses it.
type undefined struct {
	at      input.Pos
	through []variableUse
	// name is set for a variable, and reason for anything else.
	name, reason string
}

// variableUse is a variable whose value is being rendered.
type variableUse struct {
	name string
	// at is empty for a variable of the scenario.
	at input.Pos
}

func (r *renderer) undefinedVariable(name string) *undefined {
	return &undefined{at: *r.at.Load(), through: slices.Clone(r.through), name: name}
}

func (r *renderer) undefinedBecause(format string, args ...any) *undefined {
	u := r.undefinedVariable("")
	u.reason = fmt.Sprintf(format, args...)
	return u
}

func (r *renderer) defined(v value) value {
	if missing, ok := v.(*undefined); ok {
		panic(missing)
	}
	return v
}

func isDefined(v value) bool {
	switch v.(type) {
	case *undefined, omitted:
		return false
	}
	return true
}

// Ansible makes these from an inventory, as it does the facts that start with ansible_.
var inventoryVariables = []string{
	"groups", "group_names", "hostvars", "inventory_hostname", "inventory_hostname_short", "inventory_dir", "play_hosts",
}

func (u *undefined) problem(vars Variables) input.Problem {
	if u.name == "" {
		return input.Problem{Pos: u.at, Message: u.reason + describeUses(u.through)}
	}
	choices := u.name
	if len(u.through) > 0 {
		choices += " or " + u.through[len(u.through)-1].name
	}
	advice := vars.Suggest(u.name)
	if slices.Contains(inventoryVariables, u.name) || strings.HasPrefix(u.name, "ansible_") {
		advice = "; Ansible takes it from an inventory or a host, so set " + choices + " under vars or in varsFiles"
	}
	return input.Problem{Pos: u.at, Message: fmt.Sprintf("variable %q is undefined%s%s", u.name, describeUses(u.through), advice)}
}

// describeUses says how a line of a template led to a fault in a variable.
func describeUses(uses []variableUse) string {
	const shown = 4 // at each end
	var parts []string
	for i, use := range slices.Backward(uses) {
		switch {
		case i >= shown && i < len(uses)-shown:
			if i == shown {
				parts = append(parts, "others")
			}
		case use.at.File == "":
			parts = append(parts, use.name+" (under vars)")
		default:
			parts = append(parts, use.name+" ("+use.at.Where()+")")
		}
	}
	if parts == nil {
		return ""
	}
	return ", in the value of " + strings.Join(parts, ", which is used by ")
}
