package scenario

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Load reads the scenarios in the given files and folders. Its error is Problems, and it returns
// what it could decode beside them, so that rendering can add its own to the same list.
func Load(paths []string, set map[string]string, builtIns BuiltIns) ([]*Scenario, error) {
	var problems Problems
	var scenarios []*Scenario
	declared := map[string]bool{}
	byName := map[string]*Scenario{}
	unread := false
	for _, file := range find(paths, &problems) {
		s, err := loadFile(file, set, builtIns)
		if more, ok := errors.AsType[Problems](err); ok {
			problems = append(problems, more...)
		}
		if s == nil {
			unread = true
			continue
		}
		// Names become folders, and some file systems ignore case.
		folder := strings.ToLower(s.Name.Value)
		if other := byName[folder]; other != nil && folder != "" {
			problems.Add(s.Name.Pos, "the name %q is taken by %s", s.Name.Value, other.File)
		}
		byName[folder] = s
		for name := range s.Vars {
			declared[name] = true
		}
		scenarios = append(scenarios, s)
	}
	for _, name := range slices.Sorted(maps.Keys(set)) {
		if !declared[name] && !unread {
			problems.Add(Pos{}, "--set %s: no selected scenario declares that variable%s", name, Suggest(name, slices.Collect(maps.Keys(declared))))
		}
	}
	return scenarios, problems.Err()
}

func loadFile(path string, set map[string]string, builtIns BuiltIns) (*Scenario, error) {
	root, err := readTree(path)
	if err != nil {
		return nil, err
	}
	d := newDecoder(path)
	d.builtIns = builtIns
	if kind := lookup(root, "kind"); root.Kind != yaml.MappingNode || kind != nil && !strings.EqualFold(kind.Value, "Scenario") {
		d.problem(cmp.Or(kind, root), "not a scenario, which has kind: Scenario")
		return nil, d.problems.Err()
	}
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
	for i := range s.Steps {
		step := &s.Steps[i]
		step.Timeout, step.Settle = cmp.Or(step.Timeout, s.Timeout), cmp.Or(step.Settle, s.Settle)
	}
	s.validate(&d.problems)
	return s, d.problems.Err()
}

// Text, not a parse: a scenario with a syntax error must be reported, not passed over.
var looksLikeScenario = regexp.MustCompile(`(?m)(^|[{,]|^\s+")\s*["']?kind["']?\s*:\s*["']?[Ss]cenario\b`)

func find(paths []string, problems *Problems) []string {
	var files []string
	for _, root := range paths {
		if info, err := os.Stat(root); err != nil || !info.IsDir() {
			files = append(files, filepath.Clean(root))
			continue
		}
		before := len(files)
		// The trailing separator follows a root that is a link.
		err := filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
			switch {
			case err != nil:
				return err
			case entry.IsDir() && filepath.Clean(path) != filepath.Clean(root) && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir
			case entry.IsDir() || !IsDataFile(path):
				return nil
			}
			data, err := os.ReadFile(path)
			if err == nil && looksLikeScenario.Match(ToUTF8(data)) {
				files = append(files, filepath.Clean(path))
			}
			return err
		})
		if err != nil {
			problems.Add(Pos{File: root}, "%v", err)
		} else if len(files) == before {
			problems.Add(Pos{File: root}, "no file in this folder has kind: Scenario")
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(files, func(file string) bool {
		repeated := seen[file]
		seen[file] = true
		return repeated
	})
}

// IsDataFile tells the files that a search of a folder reads.
func IsDataFile(path string) bool {
	return !strings.HasPrefix(filepath.Base(path), ".") && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path)))
}

// ToUTF8 honours and removes a byte order mark.
func ToUTF8(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // these decoders replace, and never fail
	return text
}
