package scenario

import (
	"cmp"
	"maps"
	"reflect"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// stack decodes the starting stack or an upgrade, merging each entry over the one before it.
func (d *decoder) stack(n *yaml.Node, into *Stack, what string) {
	into.Pos = d.pos(n)
	if !d.is(n, yaml.MappingNode, what) {
		return
	}
	for key, change := range entries(n) {
		name, before := key.Value, d.installed[key.Value]
		known := slices.Concat(slices.Collect(maps.Keys(d.installed)), slices.Collect(maps.Keys(d.builtIns)), []string{"kubernetes"})
		hint := input.Suggest(name, known)
		switch {
		case isNull(change) && (before == nil || name == "kubernetes"):
			d.problem(key, "%s has no value, and is not a component that could be removed%s", name, hint)
		case isNull(change):
			delete(d.installed, name)
			into.Removed = append(into.Removed, name)
		case name == "kubernetes":
			d.installed[name] = d.mergeKubernetes(before, longhand(change, reflect.TypeFor[Kubernetes]()))
			d.decode(d.installed[name], &into.Kubernetes, name)
		case d.builtIns[name] != nil:
			into.Components = append(into.Components, d.component(key, change))
		case before == nil && !hasSource(change) && (hint != "" || change.Kind != yaml.MappingNode):
			d.problem(key, "component %q needs helm or manifests%s", name, hint)
		case before == nil && hint != "" && what == "upgrade" && isPartial(change):
			d.problem(key, "the stack has no component %q%s", name, hint)
		default:
			into.Components = append(into.Components, d.component(key, change))
		}
	}
}

func (d *decoder) component(key, change *yaml.Node) Component {
	c := Component{Name: key.Value}
	entry := merge(d.installed[c.Name], longhand(change, reflect.TypeFor[Component]()))
	d.installed[c.Name] = entry
	own, overrides := hasSource(entry), d.builtIns[c.Name]
	switch wanted := cmp.Or(lookup(entry, "version"), lookup(entry, "with")); {
	case wanted != nil && overrides == nil:
		d.problem(wanted, "%q is not a built-in component, and takes no version or with", c.Name)
	case wanted != nil && own:
		d.problem(wanted, "%q has helm or manifests, so it is your own, and takes no version or with; to switch, set the old ones to null", c.Name)
	case overrides != nil && !own && entry.Kind == yaml.MappingNode:
		c.With, entry = reflect.New(overrides).Interface().(Overrides), settingsInWith(entry)
	}
	d.decode(entry, &c, "component "+c.Name)
	c.Pos = d.pos(key)
	if c.Render != nil && c.GitOps.Value == "" {
		c.GitOps = Text{Pos: c.Pos, Value: "."}
	}
	return c
}

func hasSource(entry *yaml.Node) bool {
	return cmp.Or(lookup(entry, "helm"), lookup(entry, "manifests"), lookup(entry, "gitops"), lookup(entry, "render")) != nil
}

// settingsInWith lets a built-in component take its settings beside its version, as any other does.
func settingsInWith(entry *yaml.Node) *yaml.Node {
	out, settings := &yaml.Node{Kind: yaml.MappingNode, Line: entry.Line}, &yaml.Node{Kind: yaml.MappingNode, Line: entry.Line}
	for key, value := range entries(entry) {
		if slices.ContainsFunc(fields(reflect.TypeFor[Settings]()), func(f reflect.StructField) bool { return f.Tag.Get("yaml") == key.Value }) {
			settings.Content = append(settings.Content, key, value)
		} else if key.Value != "with" {
			out.Content = append(out.Content, key, value)
		}
	}
	if with := lookup(entry, "with"); with != nil && !isNull(with) {
		settings = merge(settings, with)
	}
	out.Content = append(out.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: "with", Line: entry.Line}, settings)
	return out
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
