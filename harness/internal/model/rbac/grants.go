package rbac

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// grants is a policy broken down into single calls, by holder, so that comparing two takes linear time.
// The calls have no Subject.
type grants map[string]sets.Set[Call]

func (p *Policy) grants() grants {
	all := grants{}
	for holder, bindings := range p.byHolder {
		all[holder] = sets.New[Call]()
		for _, b := range bindings {
			all[holder].Insert(p.calls(b)...)
		}
	}
	return all
}

// of gives what a holder has itself, and through its groups.
func (g grants) of(holder string) []sets.Set[Call] {
	held := []sets.Set[Call]{g[holder]}
	if strings.HasPrefix(holder, groupPrefix) || strings.HasPrefix(holder, unboundPrefix) {
		return held
	}
	for _, group := range GroupsOf(holder) {
		held = append(held, g[groupPrefix+group])
	}
	return held
}

// beyond lists the permissions that g gives and the other does not, and those of them that the other gives in part.
func (g grants) beyond(other grants) ([]Permission, []Partial) {
	found, partial := []Permission{}, []Partial{}
	for _, holder := range slices.Sorted(maps.Keys(g)) {
		theirs := other.of(holder)
		only := sets.New[Call]()
		for call := range g[holder] {
			if !covered(theirs, call) {
				only.Insert(call)
			}
		}
		shared := partsOf(only, theirs)
		found = append(found, permissionsOf(holder, only)...)
		for _, call := range slices.SortedFunc(maps.Keys(shared), Compare) {
			partial = append(partial, Partial{permissionOf(holder, call), permissionsOf(holder, shared[call])})
		}
	}
	return found, partial
}

func permissionsOf(holder string, calls sets.Set[Call]) (list []Permission) {
	for call := range calls {
		list = append(list, permissionOf(holder, call))
	}
	slices.SortFunc(list, func(a, b Permission) int { return cmp.Or(Compare(a.Call, b.Call), cmp.Compare(a.Of, b.Of)) })
	return list
}

func permissionOf(holder string, call Call) Permission {
	call.Subject = holder
	return permission(call)
}

func covered(held []sets.Set[Call], call Call) bool {
	for _, calls := range held {
		if calls.Has(call) {
			return true
		}
	}
	wider := call.coveredBy()
	return slices.ContainsFunc(held, func(calls sets.Set[Call]) bool { return calls.HasAny(wider...) })
}

// partsOf gives, for each of the wide calls, the held ones that it covers.
func partsOf(wide sets.Set[Call], held []sets.Set[Call]) map[Call]sets.Set[Call] {
	parts := map[Call]sets.Set[Call]{}
	if len(wide) == 0 {
		return parts
	}
	for _, calls := range held {
		for call := range calls {
			for _, wider := range call.coveredBy() {
				if !wide.Has(wider) {
					continue
				}
				if parts[wider] == nil {
					parts[wider] = sets.New[Call]()
				}
				parts[wider].Insert(call)
			}
		}
	}
	return parts
}

// coveredBy lists the call itself, and every single grant that allows all that it does.
func (c Call) coveredBy() []Call {
	calls := []Call{c}
	widen := func(change func(*Call)) {
		for _, call := range calls {
			wider := call
			change(&wider)
			if wider != call {
				calls = append(calls, wider)
			}
		}
	}
	if c.NonResourceURL != "" {
		for end := range len(c.NonResourceURL) + 1 {
			calls = append(calls, Call{Verb: c.Verb, NonResourceURL: c.NonResourceURL[:end] + "*"})
		}
	} else {
		widen(func(c *Call) { c.Resource = rbacv1.ResourceAll }) // keeps the subresource, as */scale does
		if c.Subresource != "" {
			all := c
			all.Resource, all.Subresource = rbacv1.ResourceAll, ""
			calls = append(calls, all)
		}
		widen(func(c *Call) { c.Group = rbacv1.APIGroupAll })
		widen(func(c *Call) { c.Name = "" })
		widen(func(c *Call) { c.Namespace = "" })
	}
	widen(func(c *Call) { c.Verb = rbacv1.VerbAll })
	return calls
}
