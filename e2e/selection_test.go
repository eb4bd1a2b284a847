//go:build e2e

package e2e

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness"
)

var (
	partName  = flag.String("part", "", "run only this part")
	recording = flag.Bool("record", false, "run only the scenarios, each once, as it is written")
	listing   = flag.Bool("images", false, "print what the selected tests need, and run none")
)

// sharedImages are those of the tests other than TestScenarios.
var sharedImages = []string{"node-1.30", "node-1.31", "rehearse.test/widget:1"}

// imagesOf adds to sharedImages what one of those tests needs besides.
func imagesOf(test string) []string {
	switch {
	case test == "TestEnginePodman":
		return append([]string{"podman"}, sharedImages...)
	case strings.HasPrefix(test, "TestPullRequestOfTraefik"):
		return slices.Concat(sharedImages, traefikImages)
	}
	return sharedImages
}

// selectTests turns -part and -record into a -test.skip, which leaves -test.run to pick among the rest.
func selectTests() error {
	chosen, known := parts[*partName]
	if *partName != "" && !known {
		return fmt.Errorf("no part is named %s; there are %s", *partName, strings.Join(slices.Sorted(maps.Keys(parts)), ", "))
	}
	tests, err := clusterTests()
	if err != nil {
		return err
	}
	top, _, _ := strings.Cut(flag.Lookup("test.run").Value.String(), "/")
	wanted, err := regexp.Compile(top)
	if err != nil {
		wanted = regexp.MustCompile("") // the slash was in a group; to build too much does no harm
	}
	var skipped []string
	for _, name := range tests {
		selected := (!known || matchesAny(chosen.tests, name)) && (!*recording || name == "TestNoFalsePass")
		if *listing && selected && wanted.MatchString(name) {
			printNeeds(imagesOf(name))
		}
		if *listing || !selected {
			skipped = append(skipped, name)
		}
	}
	if len(skipped) == 0 {
		return nil
	}
	return flag.Set("test.skip", "^("+strings.Join(skipped, "|")+")$")
}

// selectedPaths are those in $SCENARIOS, a list like $PATH, or else the part's, or else all the lab's.
func selectedPaths(t *testing.T) []string {
	if paths := os.Getenv("SCENARIOS"); paths != "" {
		return filepath.SplitList(paths)
	}
	files, err := labFiles()
	require.NoError(t, err)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(files)), func(file string) bool {
		return *partName != "" && !parts[*partName].hasScenario(file)
	})
}

func isLabScenario(t *testing.T, s *harness.Scenario) bool {
	return strings.HasPrefix(inRepository(t, s.File()), inRepository(t, labScenarios)+"/")
}

var severalControlPlanes = regexp.MustCompile(`controlPlanes["']?: *[^1 ]`)

// needs maps each scenario's name to its images, and to any program of the lab that no image of its own stands for.
func needs(t *testing.T, paths []string) map[string][]string {
	args := slices.Concat([]string{"list", "--format=json", "--mirror=" + os.Getenv("REHEARSE_MIRROR"), "--"}, paths)
	list := exec.CommandContext(interrupted, "bin/rehearse", args...)
	list.Stderr = os.Stderr
	output, err := list.Output()
	require.NoError(t, err)
	var listed struct {
		Scenarios []struct {
			Name, File string
			Images     []string
		}
	}
	require.NoError(t, json.Unmarshal(output, &listed))
	all := map[string][]string{}
	for _, s := range listed.Scenarios {
		text, err := os.ReadFile(s.File)
		require.NoError(t, err)
		all[s.Name] = s.Images
		// kind adds this one by itself.
		if severalControlPlanes.Match(text) {
			all[s.Name] = append(all[s.Name], "balancer")
		}
	}
	return all
}

// printNeeds writes the lines that e2e/run reads.
func printNeeds(images []string) {
	for _, image := range images {
		fmt.Println("needs", image)
	}
}

// requireImages skips a scenario whose program the lab could not download.
func requireImages(t *testing.T, name string, images []string) {
	require.NotEmpty(t, images, "every scenario has a node image")
	if os.Getenv("REHEARSE_LAB") == "" {
		return
	}
	lacks, err := exec.CommandContext(interrupted, "fixtures/lab/lab", append([]string{"lacks"}, images...)...).Output()
	require.NoError(t, err)
	if len(lacks) == 0 {
		return
	}
	// What an earlier run left must not be taken for this one's.
	require.NoError(t, os.RemoveAll(filepath.Join(out.Out, name)))
	reason := strings.ReplaceAll(strings.TrimSpace(string(lacks)), "\n", "; ")
	tally.skip(name + ": " + reason)
	t.Skip("not run: " + reason)
}

// tally is what the output ends with.
var tally counts

type counts struct {
	sync.Mutex
	ran    int
	notRun []string
}

func (c *counts) run() {
	c.Lock()
	defer c.Unlock()
	c.ran++
}

func (c *counts) skip(line string) {
	c.Lock()
	defer c.Unlock()
	c.notRun = append(c.notRun, line)
}

// conclude lists what was not run, and gives the exit code. A run in which nothing ran has not passed.
func (c *counts) conclude(code int) int {
	if len(c.notRun) == 0 && c.ran > 0 {
		fmt.Println("Not run: none.")
		return code
	}
	if c.ran == 0 && code == 0 && (len(c.notRun) > 0 || *recording || *partName != "") {
		fmt.Println("FAIL: no test ran on a cluster.")
		code = 3
	}
	if len(c.notRun) > 0 {
		fmt.Printf("Not run, and so not passed: %d. `fixtures/lab/lab forget` lets the lab ask again.\n", len(c.notRun))
	}
	for _, line := range slices.Sorted(slices.Values(c.notRun)) {
		fmt.Println("  " + line)
	}
	return code
}
