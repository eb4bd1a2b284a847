package scenario

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// Text, not a parse: a scenario with a syntax error must be reported, not passed over.
var (
	scenarioKind  = fieldPattern("kind", `[Ss]cenario\b`)
	hasStack      = fieldPattern("stack", `([{&#\r]|$)`)
	ourAPIVersion = fieldPattern("apiVersion", `rehearse/`)
)

func fieldPattern(key, value string) *regexp.Regexp {
	return regexp.MustCompile(`(?m)(^|[{,\r]|^---)\s*["']?` + key + `["']?\s*:\s*["']?` + value)
}

// looksLikeScenario takes in one whose kind is misspelt or missing. Reports and configurations have our apiVersion too.
func looksLikeScenario(data []byte) bool {
	text := input.ToUTF8(data)
	return scenarioKind.Match(text) || ourAPIVersion.Match(text) && hasStack.Match(text)
}

// IsScenario tells a file that says that it is one.
func IsScenario(path string) bool {
	data, err := input.ReadFile(path, maxFileBytes)
	return err == nil && looksLikeScenario(data)
}

func isSearched(entry input.Entry) bool {
	return !entry.Hidden && !entry.IsFolder && input.IsDataFile(entry.Path)
}

func find(paths []string, problems *input.Problems) []string {
	var files []string
	for _, root := range paths {
		if !input.IsFolder(root) {
			files = append(files, filepath.Clean(root))
			continue
		}
		before := len(files) + len(*problems)
		files = append(files, findIn(root, problems)...)
		if len(files)+len(*problems) == before {
			problems.Add(input.Pos{File: root}, "no file in this folder has kind: Scenario")
			for _, passedOver := range PassedOver([]string{root}) {
				problems.Add(input.Pos{}, "%s", passedOver)
			}
		}
	}
	seen := map[string]bool{}
	return slices.DeleteFunc(files, func(file string) bool {
		repeated := seen[file]
		seen[file] = true
		return repeated
	})
}

func findIn(root string, problems *input.Problems) (files []string) {
	for _, entry := range input.Search(root, nil) {
		if entry.Err != nil && (isSearched(entry) || entry.IsFolder && !errors.Is(entry.Err, input.ErrEmptyFolder)) {
			problems.Add(input.Pos{}, "%v", entry.Err)
		}
		if entry.Err != nil || !isSearched(entry) {
			continue
		}
		data, err := os.ReadFile(entry.Path)
		if err != nil {
			problems.Add(input.Pos{}, "%v", err)
		} else if looksLikeScenario(data) {
			files = append(files, realPlace(entry))
		}
	}
	return files
}

// realPlace resolves a linked folder, so that a path such as ../chart starts where the scenario was written.
func realPlace(entry input.Entry) string {
	dir, err := filepath.EvalSymlinks(filepath.Dir(entry.Path))
	if !entry.Linked || err != nil {
		return entry.Path
	}
	return filepath.Join(dir, filepath.Base(entry.Path))
}

// PassedOver names what Load leaves out of these folders that may be, or hold, a scenario.
func PassedOver(paths []string) (warnings []string) {
	for _, root := range paths {
		if !input.IsFolder(root) {
			continue
		}
		for _, entry := range input.Search(root, nil) {
			switch {
			case isSearched(entry) || entry.IsFolder || input.IsProseOrCode(entry.Path):
			case entry.Err != nil:
				warnings = append(warnings, entry.Err.Error())
			case startsAsScenario(entry.Path):
				warnings = append(warnings, entry.Path+": not read, though it seems to be a scenario; "+
					"a search takes only .yaml, .yml and .json files that are not hidden")
			}
		}
	}
	return warnings
}

func startsAsScenario(path string) bool {
	head, _ := input.Head(path) // a file that is not for us may be unreadable
	return looksLikeScenario(head)
}
