package scenario

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// Limits on a matrix. docs/inputs.md states them.
const (
	// maxCells is GitHub's limit.
	maxCells = 256
	// maxMatrixValues is for the keys and values that are written under matrix.
	maxMatrixValues = 5_000
	maxAxes         = 100
	// maxCopiedValues is for those of the whole file, once for each cell.
	maxCopiedValues = 2_000_000
)

// Matrix is how a scenario's variables vary. Loading turns it into one scenario for each cell.
type Matrix struct{}

// cell gives values to variables. named are those that tell it from the other cells.
type cell struct {
	values map[string]string
	named  []string
}

type matrix struct {
	axes             []string
	values           map[string][]string
	include, exclude []map[string]string
}

func (d *decoder) readMatrix(root *yaml.Node) (m matrix) {
	n := lookup(root, "matrix")
	if n == nil || isNull(n) || !d.is(n, yaml.MappingNode, "matrix") {
		return m
	}
	if countNodes(n) > maxMatrixValues || len(n.Content)/2 > maxAxes {
		d.problem(n, "the matrix is past the limit of %d variables or %d values", maxAxes, maxMatrixValues)
		return m
	}
	m.values = map[string][]string{}
	for key, value := range entries(n) {
		if key.Value == "include" {
			d.decode(value, &m.include, "include")
		} else if key.Value != "exclude" {
			var values []string
			d.decode(value, &values, key.Value)
			if len(items(value)) == 0 {
				d.problem(key, "the matrix gives %q no values", key.Value)
			}
			m.axes, m.values[key.Value] = append(m.axes, key.Value), values
		}
	}
	for _, item := range items(lookup(n, "exclude")) {
		var entry map[string]string
		d.decode(item, &entry, "an entry of exclude")
		for name, value := range entry {
			if values, isAxis := m.values[name]; !isAxis {
				d.problem(item, "the matrix has no variable %q%s", name, input.Suggest(name, m.axes))
			} else if !slices.Contains(values, value) {
				d.problem(item, "this excludes nothing: %s is never %q", name, value)
			}
		}
		m.exclude = append(m.exclude, entry)
	}
	return m
}

// cells gives one empty cell for a scenario with no matrix. set pins a variable to one value.
func (d *decoder) cells(root *yaml.Node, set map[string]string) []cell {
	m := d.readMatrix(root)
	cells := []cell{{values: map[string]string{}, named: m.axes}}
	if m.axes == nil && m.include == nil {
		return cells
	}
	tooMany := func() []cell {
		d.problem(lookup(root, "matrix"), "the matrix is past the limit of %d cells", maxCells)
		return nil
	}
	for _, axis := range m.axes {
		values := m.values[axis]
		if pinned, ok := set[axis]; ok {
			values = []string{pinned}
		}
		if len(cells)*len(values) > 16*maxCells {
			return tooMany()
		}
		var wider []cell
		for _, c := range cells {
			for _, value := range values {
				wider = append(wider, cell{maps.Clone(c.values), m.axes})
				wider[len(wider)-1].values[axis] = value
			}
		}
		cells = wider
	}
	cells = slices.DeleteFunc(cells, func(c cell) bool {
		return m.axes == nil || slices.ContainsFunc(m.exclude, func(entry map[string]string) bool { return c.agrees(entry, m.axes) })
	})
	cells = m.included(cells, set)
	switch {
	case len(cells) > maxCells:
		return tooMany()
	case len(cells)*countNodes(root) > maxCopiedValues:
		d.problem(lookup(root, "matrix"), "the file's values, once for each of %d cells, are past the limit of %d", len(cells), maxCopiedValues)
		return nil
	case len(cells) == 0 && len(d.problems) == 0:
		d.problem(lookup(root, "matrix"), "the matrix has no cell left")
	}
	return cells
}

func countNodes(n *yaml.Node) int {
	count := 1
	for _, child := range n.Content {
		count += countNodes(child)
	}
	return count
}

// mostCells gives a number of cells that a scenario does not exceed.
func mostCells(root *yaml.Node) int {
	product, included := 1, 0
	for key, value := range entries(lookup(root, "matrix")) {
		switch key.Value {
		case "include":
			included = len(items(value))
		case "exclude":
		default:
			product = min(maxCells, product*max(1, len(items(value))))
		}
	}
	return min(maxCells, product+included)
}

// included follows GitHub: an entry adds its other variables to the cells that it agrees with, or else is a cell of its own.
func (m matrix) included(cells []cell, set map[string]string) []cell {
	product := len(cells)
	for _, entry := range m.include {
		own, joined := cell{entry, slices.Collect(maps.Keys(entry))}, false
		for _, c := range cells[:product] {
			if c.agrees(entry, m.axes) {
				maps.Copy(c.values, entry)
				joined = true
			}
		}
		isExtra := func(name string) bool { return m.axes != nil && m.values[name] == nil }
		if !joined && own.agrees(set, slices.DeleteFunc(slices.Clone(own.named), isExtra)) {
			cells = append(cells, own)
		}
	}
	return cells
}

func (c cell) agrees(entry map[string]string, on []string) bool {
	return !slices.ContainsFunc(on, func(name string) bool {
		value, given := entry[name]
		return given && value != c.values[name]
	})
}

// declare writes the cell's values into vars. Those that are new go first, for defaults to be built from.
func (c cell) declare(root *yaml.Node) {
	if len(c.values) == 0 {
		return
	}
	line := lookup(root, "matrix").Line
	scalar := func(text string) *yaml.Node {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text, Line: line}
	}
	if lookup(root, "vars") == nil {
		root.Content = append(root.Content, scalar("vars"), &yaml.Node{Kind: yaml.MappingNode, Line: line})
	}
	vars := lookup(root, "vars")
	if isNull(vars) {
		*vars = yaml.Node{Kind: yaml.MappingNode, Line: line}
	}
	for name, value := range c.values {
		if old := lookup(vars, name); old != nil {
			*old = *scalar(value)
		} else {
			vars.Content = slices.Insert(vars.Content, 0, scalar(name), scalar(value))
		}
	}
}

var unsafeInName = regexp.MustCompile(`[^A-Za-z0-9._-]+`)

// name depends on nothing but the cell's own values, so it lasts as the matrix grows or is reordered.
func (c cell) name(base string) string {
	for _, variable := range slices.Sorted(slices.Values(c.named)) {
		base += "_" + variable + "-" + c.values[variable]
	}
	return SafeName(base)
}

// SafeName makes a text fit to name a folder. A sum keeps apart those that it has to change.
func SafeName(text string) string {
	if safeName.MatchString(text) {
		return text
	}
	safe := unsafeInName.ReplaceAllString(text, "-")
	return fmt.Sprintf("%.90s-%.4x", safe, sha256.Sum256([]byte(text)))
}
