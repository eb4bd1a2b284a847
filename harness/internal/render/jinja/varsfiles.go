package jinja

import (
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

// Definitions are the variables of one or more files, by name, as they are written.
type Definitions map[string]definition

type definition struct {
	at   input.Pos
	node *yaml.Node
	// keepsPlain leaves a text alone if it cannot be Jinja, as under vars.
	keepsPlain bool
}

// Read adds a file's variables. Each replaces an earlier one of its name whole, as in Ansible. Its error is input.Problems.
func (d Definitions) Read(ctx context.Context, file string, data []byte) error {
	start := input.Pos{File: file, Line: 1}
	r := newRenderer(start, Variables{})
	read, err := run(ctx, r, func() Definitions {
		r.handle(len(data))
		text := input.ToUTF8(data)
		if bytes.HasPrefix(text, []byte("$ANSIBLE_VAULT")) {
			r.fail("the file is encrypted with Ansible Vault; give the variables that the templates need in a plain file")
		}
		read := Definitions{}
		for documents := yaml.NewDecoder(bytes.NewReader(input.RequoteJSON(text))); ; {
			var document yaml.Node
			err := documents.Decode(&document)
			if errors.Is(err, io.EOF) {
				return read
			} else if err != nil {
				panic(input.ExplainSyntax(start, text, err))
			}
			secret.LearnYAML(&document)
			read.add(r, file, document.Content[0])
		}
	})
	maps.Copy(d, read)
	return err
}

// Merged lays top over d by the rules of --vars, which are those of vars: maps merge, and plain texts stay.
func (d Definitions) Merged(top Definitions) Definitions {
	merged := Definitions{}
	maps.Copy(merged, d)
	for name, above := range top {
		merged[name] = definition{above.at, mergeNodes(d[name].node, above.node), true}
	}
	return merged
}

func mergeNodes(base, top *yaml.Node) *yaml.Node {
	if base == nil || base.Kind != yaml.MappingNode || top.Kind != yaml.MappingNode {
		return top
	}
	merged, valueAt := &yaml.Node{Kind: yaml.MappingNode}, map[string]int{}
	for pair := range slices.Chunk(slices.Concat(base.Content, top.Content), 2) {
		if i, repeated := valueAt[pair[0].Value]; repeated {
			merged.Content[i] = mergeNodes(merged.Content[i], pair[1])
		} else {
			merged.Content = append(merged.Content, pair...)
			valueAt[pair[0].Value] = len(merged.Content) - 1
		}
	}
	return merged
}

func (d Definitions) add(r *renderer, file string, root *yaml.Node) {
	r.at.Store(&input.Pos{File: file, Line: root.Line})
	if root.ShortTag() == "!!null" {
		return
	} else if root.Kind != yaml.MappingNode {
		r.fail("a file of variables must be a map of names to values")
	}
	r.eachEntry(root, func(key, node *yaml.Node) {
		d[key.Value] = definition{at: input.Pos{File: file, Line: key.Line}, node: node}
	})
}

// eachEntry visits a map's entries, those of its << first.
func (r *renderer) eachEntry(n *yaml.Node, visit func(key, node *yaml.Node)) {
	r.descend()
	defer r.ascend()
	switch n.Kind {
	case yaml.AliasNode:
		r.eachEntry(n.Alias, visit)
	case yaml.SequenceNode:
		for _, merged := range slices.Backward(n.Content) {
			r.eachEntry(merged, visit)
		}
	case yaml.MappingNode:
		r.spend(len(n.Content) / 2)
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].Tag == "!!merge" {
				r.eachEntry(pair[1], visit)
			}
		}
		for pair := range slices.Chunk(n.Content, 2) {
			if pair[0].Tag != "!!merge" {
				visit(pair[0], pair[1])
			}
		}
	default:
		r.fail("<< takes a map")
	}
}

func verbatim(text string) value { return text }

// fromYAML gives a node's data, with each text passed through expand.
func (r *renderer) fromYAML(n *yaml.Node, expand func(string) value) value {
	switch n.Tag {
	case "!unsafe":
		expand = verbatim
	case "!vault":
		r.fail("the value is encrypted with Ansible Vault; set the variable under vars or in a later file")
	}
	if n.Kind == yaml.ScalarNode {
		r.spend(1)
		scalar := r.scalar(n)
		if text, ok := scalar.(string); ok {
			return expand(text)
		}
		return scalar
	}
	r.descend()
	defer r.ascend()
	switch n.Kind {
	case yaml.AliasNode:
		return r.fromYAML(n.Alias, expand)
	case yaml.SequenceNode:
		l := &list{}
		for _, item := range n.Content {
			l.items = append(l.items, r.fromYAML(item, expand))
		}
		return l
	}
	d := newDict()
	r.eachEntry(n, func(key, node *yaml.Node) {
		if key.Kind == yaml.MappingNode {
			r.fail(`a value that starts with {{ needs quotes: "{{ name }}"`)
		}
		if key.Tag != "!unsafe" {
			r.refuseTemplateAsKey(key.Value)
		}
		d.set(r.key(r.fromYAML(key, verbatim)), r.fromYAML(node, expand))
	})
	return d
}

func (r *renderer) scalar(n *yaml.Node) value {
	r.handle(len(n.Value))
	switch {
	case n.Style == 0:
		return plainScalar(n.Value)
	case n.Style&yaml.TaggedStyle == 0 || n.Tag == "!!str" || n.Tag == "!unsafe":
		return n.Value
	case n.Tag == "!!float":
		return toFloat(n.Value, nil)
	case n.Tag == "!!int" || n.Tag == "!!bool" || n.Tag == "!!null":
		return plainScalar(n.Value)
	}
	return r.fail("a value has a tag that is not supported; quote it if it is text that starts with !")
}

// Ansible reads YAML 1.1, where the YAML library reads 1.2.
var (
	yamlWords = map[string]value{
		"": nil, "~": nil, "null": nil, "yes": true, "true": true, "on": true, "no": false, "false": false, "off": false,
		".inf": math.Inf(1), "-.inf": math.Inf(-1),
	}
	yamlInteger = regexp.MustCompile(`^[-+]?(0b[01_]+|0[0-7_]*|[1-9][\d_]*|0x[\da-fA-F_]+)$`)
	yamlBase60  = regexp.MustCompile(`^[1-9]\d*(:[0-5]?\d)+$`)
	yamlFloat   = regexp.MustCompile(`^([-+]?\d[\d_]*\.[\d_]*|\.\d[\d_]*)([eE][-+]\d+)?$`)
)

func plainScalar(text string) value {
	lower := strings.ToLower(text)
	if word, ok := yamlWords[lower]; ok && (text == lower || text == strings.ToUpper(text) || text[1:] == lower[1:]) {
		return word
	}
	digits := strings.ReplaceAll(text, "_", "")
	switch {
	case yamlInteger.MatchString(text):
		if n, err := strconv.ParseInt(digits, 0, 0); err == nil {
			return int(n)
		}
	case yamlFloat.MatchString(text):
		return toFloat(digits, text)
	case yamlBase60.MatchString(text):
		total := 0
		for part := range strings.SplitSeq(text, ":") {
			n, _ := strconv.Atoi(part) // digits
			total = total*60 + n
		}
		return total
	}
	return text
}
