package scenario

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

// Limits on a scenario or configuration file, far above real use.
const (
	maxFileBytes = 4 << 20
	maxDepth     = 100
	maxNodes     = 200_000
)

// readTree parses a file's one document into nodes that hold no aliases or merge keys.
func readTree(path string) (*yaml.Node, error) {
	data, err := input.ReadFile(path, maxFileBytes)
	if err != nil {
		return nil, input.Problems{{Pos: input.Pos{File: path}, Message: err.Error()}}
	}
	return parseTree(path, data)
}

func parseTree(path string, data []byte) (*yaml.Node, error) {
	var root *yaml.Node
	data = input.RequoteJSON(input.ToUTF8(data))
	for documents := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var doc yaml.Node
		switch err := documents.Decode(&doc); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, input.Problems{{Pos: input.Pos{File: path, Line: 1}, Message: "the file is empty"}}
		case errors.Is(err, io.EOF):
			f := flattener{file: path}
			input.CheckIndentation(input.Pos{File: path, Line: 1}, data, &f.problems)
			return f.copy(root, 0), f.problems.Err()
		case err != nil:
			return nil, input.Problems{input.ExplainSyntax(input.Pos{File: path, Line: 1}, data, err)}
		case isNull(doc.Content[0]):
		case root != nil:
			return nil, input.Problems{{Pos: input.Pos{File: path, Line: doc.Content[0].Line}, Message: "a second document; a file holds only one"}}
		default:
			root = doc.Content[0]
			secret.LearnYAML(root)
			secret.LearnPath(path)
		}
	}
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

type flattener struct {
	file     string
	nodes    int
	problems input.Problems
}

func (f *flattener) copy(n *yaml.Node, depth int) *yaml.Node {
	f.nodes++
	if f.nodes > maxNodes || depth > maxDepth {
		if len(f.problems) == 0 {
			f.problems.Add(input.Pos{File: f.file, Line: n.Line},
				"past the limit of %d levels or %d values, with aliases expanded", maxDepth, maxNodes)
		}
		f.nodes = maxNodes
		return &yaml.Node{Kind: yaml.MappingNode}
	}
	if n.Kind == yaml.AliasNode {
		return f.copy(n.Alias, depth+1)
	}
	out := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value, Line: n.Line}
	if n.Kind != yaml.MappingNode {
		for _, item := range n.Content {
			out.Content = append(out.Content, f.copy(item, depth+1))
		}
		return out
	}
	var inherited []*yaml.Node
	lines := map[string]int{}
	for key, value := range entries(n) {
		key, value = f.copy(key, depth+1), f.copy(value, depth+1)
		switch first, repeated := lines[key.Value]; {
		case key.Tag == "!!merge":
			inherited = append(inherited, items(value)...)
		case repeated:
			f.problems.Add(input.Pos{File: f.file, Line: key.Line}, "%q is already set on line %d", key.Value, first)
		default:
			lines[key.Value] = key.Line
			out.Content = append(out.Content, key, value)
		}
	}
	for _, from := range inherited {
		if from.Kind != yaml.MappingNode {
			f.problems.Add(input.Pos{File: f.file, Line: from.Line}, "<< takes a map")
		}
		for key, value := range entries(from) {
			if _, set := lines[key.Value]; !set {
				lines[key.Value] = key.Line
				out.Content = append(out.Content, key, value)
			}
		}
	}
	return out
}

// entries yields a map's keys and values in document order, and nothing for any other node.
func entries(n *yaml.Node) func(func(key, value *yaml.Node) bool) {
	return func(yield func(key, value *yaml.Node) bool) {
		if n == nil || n.Kind != yaml.MappingNode {
			return
		}
		for pair := range slices.Chunk(n.Content, 2) {
			if !yield(pair[0], pair[1]) {
				return
			}
		}
	}
}

// items lets a single value stand for a list of one.
func items(n *yaml.Node) []*yaml.Node {
	switch {
	case n == nil || isNull(n):
		return nil
	case n.Kind == yaml.SequenceNode:
		return n.Content
	}
	return []*yaml.Node{n}
}

func lookup(n *yaml.Node, name string) *yaml.Node {
	for key, value := range entries(n) {
		if key.Value == name {
			return value
		}
	}
	return nil
}
