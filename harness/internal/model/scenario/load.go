package scenario

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// Load reads the scenarios in the given files and folders. Its error is Problems, and it returns
// what it could decode beside them, so that rendering can add its own to the same list.
// A matrix gives a scenario for each cell. filters, if there are any, pick among them.
func Load(paths []string, set map[string]string, builtIns BuiltIns, filters ...string) ([]*Scenario, error) {
	var problems input.Problems
	var scenarios []*Scenario
	byName := map[string]*Scenario{}
	unread := false
	for _, file := range find(paths, &problems) {
		cells := loadFile(file, set, builtIns, &problems)
		unread = unread || cells == nil
		for _, s := range cells {
			// Names become folders, and some file systems ignore case.
			folder := strings.ToLower(s.Name.Value)
			if other := byName[folder]; other != nil && folder != "" {
				problems.Add(s.Name.Pos, "the name %q is taken by %s", s.Name.Value, other.File)
			}
			byName[folder], scenarios = s, append(scenarios, s)
		}
	}
	scenarios = only(scenarios, filters, &problems)
	declared := Values{}
	for _, s := range scenarios {
		maps.Copy(declared, s.Vars)
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if _, ok := declared[name]; !ok && !unread && len(scenarios) > 0 {
			problems.Add(input.Pos{}, "--set %s: no selected scenario declares that variable%s",
				name, input.Suggest(name, slices.Collect(maps.Keys(declared))))
		}
	}
	return scenarios, problems.Err()
}

func loadFile(path string, set map[string]string, builtIns BuiltIns, problems *input.Problems) (scenarios []*Scenario) {
	root, err := readTree(path)
	problems.Gather(err)
	if err != nil {
		return nil
	}
	d := newDecoder(path)
	defer func() { problems.Gather(d.problems.Err()) }()
	if kind := lookup(root, "kind"); root.Kind != yaml.MappingNode || kind != nil && !strings.EqualFold(kind.Value, "Scenario") {
		d.problem(cmp.Or(kind, root), "not a scenario, which has kind: Scenario")
		return nil
	}
	for _, c := range d.cells(root, set) {
		own, ofCell := (&flattener{file: path}).copy(root, 0), newDecoder(path)
		c.declare(own)
		ofCell.builtIns = builtIns
		s := ofCell.scenario(own, set)
		s.Base = s.Name.Value
		if c.named != nil {
			c = c.withoutSecrets(root)
			s.Name.Value, s.Cell = c.name(s.Base), map[string]string{}
			for _, name := range c.named {
				s.Cell[name] = c.values[name]
			}
		}
		problems.Gather(ofCell.problems.Err())
		scenarios = append(scenarios, s)
	}
	return scenarios
}

func (d *decoder) scenario(root *yaml.Node, set map[string]string) *Scenario {
	d.expandVars(root, set)
	// Upgrades merge over the stack, wherever in the file it stands.
	for i := 0; i < len(root.Content); i += 2 {
		if root.Content[i].Value == "stack" {
			root.Content = slices.Concat(root.Content[i:i+2], root.Content[:i], root.Content[i+2:])
		}
	}
	s := &Scenario{}
	d.decode(root, s, "a scenario")
	s.Timeout, s.Settle = cmp.Or(s.Timeout, DefaultTimeout), cmp.Or(s.Settle, DefaultSettle)
	s.Drain = cmp.Or(s.Drain, DrainAuto)
	for i := range s.Steps {
		step := &s.Steps[i]
		step.Timeout, step.Settle = cmp.Or(step.Timeout, s.Timeout), cmp.Or(step.Settle, s.Settle)
		step.Drain = cmp.Or(step.Drain, s.Drain)
	}
	s.validate(&d.problems)
	return s
}

// HoldsScenario reports whether a path is a scenario, or a folder with one.
func HoldsScenario(path string) bool {
	return slices.ContainsFunc(find([]string{path}, &input.Problems{}), IsScenario)
}

// ReadPatches reads a file that is a list, as a component's patches.
func ReadPatches(file string, data []byte) (patches []Patch, isList bool, err error) {
	root, err := parseTree(file, data)
	if err != nil || root.Kind != yaml.SequenceNode {
		return nil, false, nil //nolint:nilerr // it is for another reader to refuse
	}
	d := newDecoder(file)
	d.decode(root, &patches, "patches")
	if len(d.problems) == 0 {
		validator{problems: &d.problems}.settings(input.Pos{}, Settings{Patches: patches})
	}
	return patches, true, d.problems.Err()
}
