package source

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/template/parse"

	"github.com/kube-rehearse/rehearse/harness/internal/render/helm"
)

// branch is a part of a template that is rendered whole or not at all.
type branch struct {
	// text is its conditions and its own lines, without comments and without the branches inside it.
	text string
	line int
	list *parse.ListNode
}

// ChangedLines compares a chart's template with another version of it. It gives the first line of each branch that
// the other lacks: those that one of the releases renders, and those that none does.
// name is the template's path in its chart.
func ChangedLines(ctx context.Context, releases []*Release, name string, text, other []byte) (rendered, unrendered []int) {
	_, others := branchesOf(other)
	trees, changed := branchesOf(text)
	changed = slices.DeleteFunc(changed, func(b branch) bool {
		return slices.ContainsFunc(others, func(o branch) bool { return o.text == b.text })
	})
	for i, b := range changed {
		b.list.Nodes = slices.Insert(b.list.Nodes, 0, rawText(fmt.Sprintf(`{{ $_ := lookup %q "%d" "" "x" }}`, markerAPI, i)))
	}
	marked, reached := printTrees(trees), map[string]bool{}
	for _, rel := range releases {
		if len(reached) < len(changed) {
			maps.Copy(reached, rel.withTemplate(ctx, name, text, marked).Chart.markers)
		}
	}
	for i, b := range changed {
		if reached[strconv.Itoa(i)] {
			rendered = append(rendered, b.line)
		} else {
			unrendered = append(unrendered, b.line)
		}
	}
	slices.Sort(unrendered)
	return rendered, slices.Compact(unrendered)
}

// markerAPI is that of the lookups with which a branch tells that it is rendered. A lookup prints nothing.
const markerAPI = "marker.rehearse.invalid/v1"

// choosesAValue matches the functions that give only one of their arguments.
var choosesAValue = regexp.MustCompile(`\b(ternary|default|coalesce|dig|or)\b`)

// ChangedChoice gives the first changed line of a template that chooses among values, if no release renders another
// text for the change. The change is then to a value that none of them chooses. It gives 0 otherwise.
func ChangedChoice(ctx context.Context, releases []*Release, name string, text, other []byte) int {
	otherLines := strings.Split(string(other), "\n")
	i := slices.IndexFunc(strings.Split(string(text), "\n"), func(line string) bool {
		return strings.Contains(line, "{{") && choosesAValue.MatchString(line) && !slices.Contains(otherLines, line)
	})
	showsIt := func(rel *Release) bool {
		return !slices.Equal(rel.Chart.Documents, rel.withTemplate(ctx, name, text, other).Chart.Documents)
	}
	if i < 0 || slices.ContainsFunc(releases, showsIt) {
		return 0
	}
	return i + 1
}

// withTemplate renders the chart with another text in the place of one of its templates.
func (rel *Release) withTemplate(ctx context.Context, name string, text, other []byte) *Release {
	probe := *rel
	probe.Chart = new(*rel.Chart)
	probe.Chart.files, probe.Chart.Documents, probe.Chart.markers = nil, nil, map[string]bool{}
	for _, file := range rel.Chart.files {
		// The same file may be in a subchart, and under several aliases.
		if strings.HasSuffix(file.Name, name) && bytes.Equal(file.Data, bytes.TrimPrefix(text, []byte("\ufeff"))) {
			file = &helm.File{Name: file.Name, Data: other}
		}
		probe.Chart.files = append(probe.Chart.files, file)
	}
	_ = probe.template(ctx) // what a failed rendering did not reach is not rendered
	return &probe
}

// branchesOf also gives the template's parsed definitions. A template that cannot be parsed is one branch.
func branchesOf(text []byte) (trees map[string]*parse.Tree, branches []branch) {
	source := strings.TrimPrefix(string(text), "\ufeff")
	trees = map[string]*parse.Tree{}
	top := parse.New("")
	top.Mode = parse.SkipFuncCheck
	if _, err := top.Parse(source, "", "", trees); err != nil {
		return nil, []branch{{text: source, line: 1, list: &parse.ListNode{}}}
	}
	var visit func(conditions string, list *parse.ListNode)
	visitBoth := func(conditions string, b *parse.BranchNode) {
		conditions += fmt.Sprint(b.NodeType, " ", b.Pipe, "\n")
		visit(conditions, b.List)
		if b.ElseList != nil {
			visit(conditions+"else\n", b.ElseList)
		}
	}
	visit = func(conditions string, list *parse.ListNode) {
		var own []string
		for i, node := range list.Nodes {
			switch node := node.(type) {
			case *parse.IfNode:
				visitBoth(conditions, &node.BranchNode)
			case *parse.RangeNode:
				visitBoth(conditions, &node.BranchNode)
			case *parse.WithNode:
				visitBoth(conditions, &node.BranchNode)
			case *parse.TextNode:
				own = append(own, linesWithoutComments(string(node.Text))...)
				// Printed as it is, a brace at its end would join the action after it.
				list.Nodes[i] = rawText("{{" + strconv.Quote(string(node.Text)) + "}}")
			default:
				own = append(own, node.String())
			}
		}
		if len(own) > 0 {
			line := 1 + strings.Count(source[:list.Position()], "\n")
			branches = append(branches, branch{conditions + strings.Join(own, "\n"), line, list})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(trees)) {
		visit(name+"\n", trees[name].Root)
	}
	return trees, branches
}

func linesWithoutComments(text string) (lines []string) {
	for line := range strings.Lines(text) {
		if content := strings.TrimSpace(line); content != "" && content[0] != '#' {
			lines = append(lines, strings.TrimRight(line, " \t\r\n"))
		}
	}
	return lines
}

func rawText(text string) parse.Node {
	return &parse.TextNode{NodeType: parse.NodeText, Text: []byte(text)}
}

func printTrees(trees map[string]*parse.Tree) (text []byte) {
	for name, tree := range trees {
		if name == "" {
			text = append(text, tree.Root.String()...)
		} else {
			text = fmt.Appendf(text, "{{define %q}}%s{{end}}", name, tree.Root)
		}
	}
	return text
}
