package scenario

import (
	"maps"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"
)

// stack decodes the starting stack or an upgrade, merging each entry over the one before it.
func (d *decoder) stack(n *yaml.Node, into *Stack, what string) {
	into.Pos = d.pos(n)
	if !d.is(n, yaml.MappingNode, what) {
		return
	}
	for key, change := range entries(n) {
		name, before := key.Value, d.installed[key.Value]
		hint := Suggest(name, append(slices.Collect(maps.Keys(d.installed)), "kubernetes"))
		switch {
		case isNull(change) && (before == nil || name == "kubernetes"):
			d.problem(key, "%s has no value, and is not a component that could be removed%s", name, hint)
		case isNull(change):
			delete(d.installed, name)
			into.Removed = append(into.Removed, name)
		case name == "kubernetes":
			d.installed[name] = d.mergeKubernetes(before, longhand(change, reflect.TypeFor[Kubernetes]()))
			d.decode(d.installed[name], &into.Kubernetes, name)
		case before == nil && lookup(change, "helm") == nil && lookup(change, "manifests") == nil && (hint != "" || change.Kind != yaml.MappingNode):
			d.problem(key, "component %q needs helm or manifests%s", name, hint)
		case before == nil && hint != "" && what == "upgrade" && isPartial(change):
			d.problem(key, "the stack has no component %q%s", name, hint)
		default:
			d.installed[name] = merge(before, change)
			c := Component{Name: name}
			d.decode(d.installed[name], &c, "component "+name)
			c.Pos = d.pos(key)
			into.Components = append(into.Components, c)
		}
	}
}

// isPartial tells an entry that only makes sense merged over an earlier one.
func isPartial(change *yaml.Node) bool {
	helm := lookup(change, "helm")
	return helm != nil && helm.Kind == yaml.MappingNode && lookup(helm, "chart") == nil
}

func (d *decoder) mergeKubernetes(before, change *yaml.Node) *yaml.Node {
	if before == nil {
		return change
	}
	for key := range entries(change) {
		if slices.Contains([]string{"workers", "controlPlanes", "kind"}, key.Value) {
			d.problem(key, "an upgrade cannot change %s", key.Value)
		}
	}
	// An image belongs to its version, so neither is inherited.
	return change
}

// merge lays change over base: maps merge, null removes, and all else is replaced.
func merge(base, change *yaml.Node) *yaml.Node {
	if base == nil || base.Kind != yaml.MappingNode || change.Kind != yaml.MappingNode {
		return change
	}
	out := &yaml.Node{Kind: yaml.MappingNode, Line: change.Line}
	for key, value := range entries(base) {
		if lookup(change, key.Value) == nil {
			out.Content = append(out.Content, key, value)
		}
	}
	for key, value := range entries(change) {
		before := lookup(base, key.Value)
		switch {
		case isNull(value):
			continue
		case key.Value == "helm":
			helm := reflect.TypeFor[Helm]()
			value = merge(longhand(before, helm), longhand(value, helm))
		case key.Value != "values":
			value = merge(before, value)
		}
		out.Content = append(out.Content, key, value)
	}
	return out
}
