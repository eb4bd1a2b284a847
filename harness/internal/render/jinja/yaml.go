package jinja

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// toYAML follows PyYAML, which sorts keys. With flowLeaves, a list or map that holds no other goes on one line.
func toYAML(in value, c *call, indent int, flowLeaves bool) value {
	indent = c.integer(c.optional(0, "indent", indent))
	c.readsAll = true // the other arguments, such as width, change the layout and no data
	w := yamlWriter{renderer: c.renderer, sortKeys: c.flag(byName, "sort_keys", true), flowLeaves: flowLeaves}
	if style := c.optional(byName, "default_flow_style", nil); style != nil {
		w.flowAll, w.flowLeaves = c.truth(style), false
	}
	if c.flag(byName, "explicit_start", false) {
		w.out.WriteString("---\n")
	}
	encoder := yaml.NewEncoder(&w)
	encoder.SetIndent(max(2, indent))
	encoder.CompactSeqIndent()
	c.check(encoder.Encode(w.node(in)))
	c.check(encoder.Close())
	return w.out.String()
}

type yamlWriter struct {
	*renderer
	sortKeys, flowLeaves, flowAll bool
	out                           strings.Builder
}

func (w *yamlWriter) Write(data []byte) (int, error) {
	w.write(&w.out, string(data))
	return len(data), nil
}

func (w *yamlWriter) node(v value) *yaml.Node {
	w.descend()
	defer w.ascend()
	n := &yaml.Node{Kind: yaml.SequenceNode}
	switch v := w.defined(v).(type) {
	case *list:
		for _, item := range v.items {
			n.Content = append(n.Content, w.node(item))
		}
	case *dict:
		n.Kind = yaml.MappingNode
		keys := w.items(v)
		if w.sortKeys {
			slices.SortStableFunc(keys, w.compare)
		}
		for _, key := range keys {
			n.Content = append(n.Content, w.node(key), w.node(v.values[key]))
		}
	default:
		return w.scalarNode(v)
	}
	isLeaf := !slices.ContainsFunc(n.Content, func(child *yaml.Node) bool { return child.Kind != yaml.ScalarNode })
	if w.flowAll || w.flowLeaves && isLeaf {
		n.Style = yaml.FlowStyle
	}
	return n
}

var yamlDate = regexp.MustCompile(`^\d{4}-\d\d?-\d\d?($|[Tt ]+\d\d?:)`)

func (w *yamlWriter) scalarNode(v value) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Value: w.text(v)}
	switch v := v.(type) {
	case nil:
		n.Value = "null"
	case bool:
		n.Value = strings.ToLower(n.Value)
	case string:
		n.Tag = "!!str"
		// PyYAML leaves y and n bare, but Kubernetes would read them as booleans.
		if plainScalar(v) != value(v) || yamlDate.MatchString(v) || slices.Contains([]string{"y", "Y", "n", "N"}, v) {
			n.Style = yaml.SingleQuotedStyle
		}
	}
	return n
}
