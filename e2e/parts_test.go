//go:build e2e

package e2e

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

const labScenarios = "scenarios/lab"

// A part is what `make e2e-NAME` runs. Keep each under 40 minutes on two cores.
type part struct {
	// scenarios are patterns for files under scenarios/lab, and tests are patterns for the names of test functions.
	scenarios, tests []string
}

var parts = map[string]part{
	"checks": {
		scenarios: []string{"checks/*"},
		tests:     []string{"TestNoFalsePass", "TestStartingStackIsLeftAsInstalled"},
	},
	"upgrades":   {scenarios: []string{"upgrades/*"}},
	"reports":    {scenarios: []string{"reports/*"}},
	"programs":   {scenarios: []string{"traefik/*", "components/metrics-server-*"}},
	"servers":    {scenarios: []string{"servers/*"}},
	"kubernetes": {scenarios: []string{"kubernetes/*"}},
	"current":    {scenarios: []string{"current/*"}},
	"calico":     {scenarios: []string{"components/calico-*", "regressions/calico-*", "regressions/kubespray-12487*"}},
	"flux":       {scenarios: []string{"components/flux-*"}},
	"engines":    {tests: []string{"TestEngine*"}},
	"node-roll":  {scenarios: []string{"regressions/sylva-*"}},
	"cilium": {
		scenarios: []string{"components/cilium-1*", "regressions/cilium-*", "regressions/kubespray-b8541962f3*"},
	},
	"images":      {tests: []string{"TestImages*"}},
	"cluster-api": {scenarios: []string{"components/*cluster-api-*", "regressions/cluster-api-*"}},
	"commands": {
		scenarios: []string{"trials/*"},
		tests:     []string{"TestAnExistingCluster", "TestBisect*", "TestKeepThenClean", "TestTwoShards*", "TestVerify*"},
	},
	"pull-requests": {tests: []string{"TestPullRequest*", "TestTutorial"}},
	"faults":        {tests: []string{"TestFault*"}},
}

// inEveryPart holds the tests that need no cluster, and the one that runs a part's scenarios.
var inEveryPart = []string{"TestSuite*", "TestScenarios"}

func matchesAny(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // a bad pattern matches nothing, which is reported
		return matched
	})
}

func (p part) hasScenario(file string) bool {
	return matchesAny(p.scenarios, strings.TrimPrefix(file, labScenarios+"/"))
}

// labFiles maps each of the lab's scenario files to the scenario's name. It renders nothing.
func labFiles() (map[string]string, error) {
	names := map[string]string{}
	err := filepath.WalkDir(labScenarios, func(file string, entry os.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(file)
		if err != nil {
			return err
		}
		var scenario struct{ Name string }
		if err := yaml.Unmarshal(data, &scenario); err != nil {
			return fmt.Errorf("%s: %w", file, err)
		}
		names[file] = scenario.Name
		return nil
	})
	return names, err
}

// clusterTests reads from the source the names of the tests that must belong to a part.
func clusterTests() ([]string, error) {
	files, err := filepath.Glob("e2e/*_test.go")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, file := range files {
		source, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ParseComments)
		if err != nil {
			return nil, err
		}
		if hasOwnTarget(source) {
			continue
		}
		for _, declaration := range source.Decls {
			f, ok := declaration.(*ast.FuncDecl)
			if ok && f.Recv == nil && strings.HasPrefix(f.Name.Name, "Test") && f.Name.Name != "TestMain" {
				names = append(names, f.Name.Name)
			}
		}
	}
	return slices.DeleteFunc(names, func(name string) bool { return matchesAny(inEveryPart, name) }), nil
}

// hasOwnTarget reports whether a file is for `make soak` or `make release-test`.
func hasOwnTarget(source *ast.File) bool {
	return len(source.Comments) > 0 &&
		slices.Contains([]string{"//go:build e2e && soak", "//go:build e2e && release"}, source.Comments[0].List[0].Text)
}

func TestSuiteIsSharedOutAmongItsParts(t *testing.T) {
	files, err := labFiles()
	require.NoError(t, err)
	var scenarios []string
	for file := range files {
		scenarios = append(scenarios, strings.TrimPrefix(file, labScenarios+"/"))
	}
	assertSharedOut(t, scenarios, func(p part) []string { return p.scenarios })

	tests, err := clusterTests()
	require.NoError(t, err)
	assertSharedOut(t, tests, func(p part) []string { return p.tests })
}

func TestSuiteHasEachPartThatTheNightlyWorkflowNames(t *testing.T) {
	var workflow struct {
		Jobs map[string]struct {
			Strategy struct{ Matrix struct{ Part []string } }
		}
	}
	readYAML(t, ".github/workflows/e2e.yml", &workflow)
	named := workflow.Jobs["e2e"].Strategy.Matrix.Part
	require.NotEmpty(t, named)
	assert.Subset(t, slices.Collect(maps.Keys(parts)), named)
}

func assertSharedOut(t *testing.T, items []string, patterns func(part) []string) {
	t.Helper()
	owners := map[string][]string{}
	for name, p := range parts {
		for _, item := range items {
			if matchesAny(patterns(p), item) {
				owners[item] = append(owners[item], name)
			}
		}
		for _, pattern := range patterns(p) {
			used := slices.ContainsFunc(items, func(item string) bool { return matchesAny([]string{pattern}, item) })
			assert.True(t, used, "%s, in the part %s, matches nothing", pattern, name)
		}
	}
	for _, item := range items {
		assert.Len(t, owners[item], 1, "%s must be in exactly one part", item)
	}
}

func TestSuiteHasAScenarioForEachExtraAssertion(t *testing.T) {
	files, err := labFiles()
	require.NoError(t, err)
	names := slices.Collect(maps.Values(files))
	for name := range beyondExpect {
		assert.True(t, slices.Contains(names, name), "beyondExpect has %s, and no scenario is named so", name)
	}
	for name := range inquiries {
		assert.True(t, slices.Contains(names, name), "inquiries has %s, and no scenario is named so", name)
	}
}
