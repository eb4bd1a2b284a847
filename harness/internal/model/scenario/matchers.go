package scenario

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// LoadMatchers reads a file for its allow and expect, and renders nothing. A scenario gives one entry for each cell.
// A file with only the key allow gives one entry with no name. Its error is Problems.
func LoadMatchers(path string, set map[string]string, builtIns BuiltIns) ([]*Scenario, error) {
	root, err := readTree(path)
	if err != nil {
		return nil, err
	}
	if root.Kind == yaml.MappingNode && lookup(root, "kind") != nil {
		return Load([]string{path}, set, builtIns)
	}
	var file struct {
		Allow []finding.Matcher `yaml:"allow" required:"true"`
	}
	d := newDecoder(path)
	d.decode(root, &file, "a file of allowances")
	v := validator{problems: &d.problems}
	for _, p := range d.problems {
		v.faulted = append(v.faulted, p.Line)
	}
	for _, m := range file.Allow {
		v.require(strings.TrimSpace(m.Reason) != "", m.Pos, "an allowance needs a reason")
		v.require(m.Status == "", m.Pos, "an allowance takes no status")
	}
	if len(set) > 0 {
		d.problems.Add(input.Pos{File: path}, "--set: only a scenario has variables")
	}
	return []*Scenario{{Allow: file.Allow}}, d.problems.Err()
}
