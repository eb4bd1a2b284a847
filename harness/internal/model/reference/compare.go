package reference

import (
	"fmt"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
)

// Break is a reference that a step left without its target.
type Break struct {
	From object.Key
	Reference
	// Cause is finding.TargetRemoved, finding.TargetMissing or finding.PolicyBlocks.
	Cause finding.Cause
	// Fails is false for a warning.
	Fails bool
	// What is the message after the name of From.
	What string
	// Had are the objects that the reference led to before the step.
	Had []object.Key
}

// Identity tells a break from others of the same object. It is the same in every run.
func (b Break) Identity() string { return b.target() }

// target describes all that a reference asks for.
func (r Reference) target() string {
	what := r.To.String()
	if s := r.Selector; s != nil {
		what = fmt.Sprintf("%ss with the labels {%s}", r.To.Kind, s.Labels)
		if len(s.Namespaces) > 0 {
			what += " in " + strings.Join(s.Namespaces, ", ")
		}
	}
	if part := r.part(); part != "" {
		return "the " + part + " of " + what
	}
	return what
}

func (r Reference) part() string {
	switch {
	case r.Key != "" && r.To.Kind == "Gateway":
		return "listener " + r.Key
	case r.Key != "" && r.Field == scaleTargetRef:
		return r.Key + " request of every container"
	case r.Key != "":
		return "key " + r.Key
	case r.Port != "":
		return "port " + r.Port
	}
	return ""
}

// Compare finds what resolved before a step and does not after it, and what only the new side names in vain.
// What the old side named and did not have is taken to exist in the real cluster, since the old side works there.
func Compare(before, after *Index) (breaks []Break) {
	c := comparison{before, after}
	for i := range after.graph.Nodes {
		node := &after.graph.Nodes[i]
		var own []Break
		for _, r := range node.Names {
			b, broken := c.judge(node, r)
			// An object that is gone is one fault, however many of its keys are named.
			same := func(other Break) bool { return other.Identity() == b.Identity() }
			if i := slices.IndexFunc(own, same); broken && i >= 0 {
				own[i].Fails = own[i].Fails || b.Fails
			} else if broken {
				own = append(own, b)
			}
		}
		breaks = append(breaks, own...)
	}
	return slices.Concat(breaks, c.blockedByPolicies(), c.droppedByWebhooks())
}

type comparison struct{ before, after *Index }

func (c comparison) judge(node *Node, r Reference) (_ Break, broken bool) {
	problem := c.after.problem(node, r)
	if problem == "" || !c.after.hasRead(r.To) || !c.before.hasRead(r.To) {
		return Break{}, false
	}
	b := Break{From: node.Key, Reference: r, Cause: finding.TargetMissing}
	switch {
	case c.resolvedBefore(node, r):
		b.Cause, b.Had = finding.TargetRemoved, c.before.targetsOf(r)
		b.Fails = (r.Need == Required || r.Need == Presumed) && !c.mayBeLeftover(node, r)
	case r.InText || c.existsElsewhere(r):
		return Break{}, false
	case c.replacesWorking(node, r):
		b.Fails = r.Need == Required
	case r.Need == Optional || r.Need == Presumed:
		return Break{}, false
	}
	if node.Pods != nil && node.Pods.Stopped {
		b.Fails = false
	}
	switch {
	case r.Selector == nil && c.after.nodes[r.To] == nil:
		b.Key, b.Port = "", ""
	case r.Selector != nil && r.To != prometheus && c.after.selected(r.To.Kind, *r.Selector) == nil:
		b.Port = ""
	}
	b.What = b.describe(problem)
	return b, true
}

func (c comparison) resolvedBefore(node *Node, r Reference) bool {
	if r.To == prometheus { // This goes by the object's own labels.
		old := c.before.nodes[node.Key]
		return old != nil && len(c.before.collectors) > 0 && c.before.problem(old, r) == ""
	}
	return c.before.problem(node, r) == ""
}

func (x *Index) targetsOf(r Reference) []object.Key {
	if r.Selector != nil {
		return keysOf(x.selected(r.To.Kind, *r.Selector))
	}
	return []object.Key{r.To}
}

// existsElsewhere reports whether the old side relied on the target too, and did not have it either.
func (c comparison) existsElsewhere(r Reference) bool {
	if r.To.Kind == "Namespace" && c.before.inhabited[r.To.Name] {
		return true
	}
	wholeIsAbsent := r.Selector == nil && c.before.nodes[r.To] == nil && c.after.nodes[r.To] == nil
	return slices.ContainsFunc(c.before.names[r.To], func(old Reference) bool {
		return wholeIsAbsent && old.Need != Optional ||
			old.target() == r.target() && (old.Need != Optional || r.Need == Optional)
	})
}

// replacesWorking reports whether the object gave up a port or a selector that resolved, for one that does not.
// Unlike a Secret's key, these are not filled in later, and the old side shows that their targets are in sight.
func (c comparison) replacesWorking(node *Node, r Reference) bool {
	if r.Selector == nil && (r.Port == "" || c.after.nodes[r.To] == nil) {
		return false
	}
	old := c.before.Node(node.Key)
	inField := func(other Reference) bool { return other.Field == r.Field && other.To == r.To }
	worked := func(other Reference) bool { return inField(other) && c.before.problem(&old, other) == "" }
	works := func(other Reference) bool { return inField(other) && c.after.problem(node, other) == "" }
	return slices.ContainsFunc(old.Names, worked) && !slices.ContainsFunc(node.Names, works)
}

// mayBeLeftover reports whether an address in a text may be one that nothing uses any more. Charts keep the address of
// a part that is switched off, and a client that now names a new Service has been told of the change.
func (c comparison) mayBeLeftover(node *Node, r Reference) bool {
	if !r.InText {
		return false
	}
	isNew := func(service *Node) bool { return c.before.nodes[service.Key] == nil }
	switchedOff := c.after.nodes[r.To] == nil &&
		!slices.ContainsFunc(c.after.selectable[scope{kind: "Service", namespace: r.To.Namespace}], isNew)
	namesNew := slices.ContainsFunc(node.Names, func(other Reference) bool {
		return other.InText && c.before.problem(node, other) != "" && c.after.problem(node, other) == ""
	})
	return switchedOff || namesNew
}

func (b Break) describe(problem string) string {
	switch {
	case b.To == prometheus:
		return "has no effect any more: " + problem
	case b.Selector != nil && b.Cause == finding.TargetRemoved:
		return fmt.Sprintf("selects %s, and now %s", b.target(), problem)
	case b.Selector != nil:
		return fmt.Sprintf("now selects %s, and %s", b.target(), problem)
	case b.Cause == finding.TargetRemoved:
		return fmt.Sprintf("names %s (in %s), which the step removed", b.target(), b.Field)
	}
	return fmt.Sprintf("now names %s (in %s), which %s", b.To, b.Field, problem)
}
