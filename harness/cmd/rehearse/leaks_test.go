package main

import (
	"encoding/base64"
	"encoding/json"
	"flag"
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var leakRounds = flag.Int("leak-rounds", 2, "how many times TestNoPasswordLeaves breaks each place")

// mark is the part of each planted password that must be found in no output.
const mark = "Sup3rS3cret"

// spellings are what people write for a password. Many are not the YAML that they were meant to be.
var spellings = []string{
	"%s", "hunter2-%s", `"p@ss/w:rd#%s"`, `'it''s %s'`, `"a\"b\\%s"`, "42/%s", "a,%s", "a=%s", "%s%%zz",
	"*%s", "&%s", "!%s", "!!int %s", "!!binary %s!", "@%s", "%%%s", `"%s`, `"\q%s"`, "[%s]", "[%s", "{%s}", "{a: %s}",
	"{{ %s }}", `"{{ %s"`, `"${%s"`, `"a${%s}"`, "%s: x", "? %s", "|%s", "%s\xff", "- %s",
}

// lineEdits break the text around a password.
var lineEdits = []func(line string) string{
	func(line string) string { return " " + line },
	func(line string) string { return "\t" + line },
	func(line string) string { return strings.TrimLeft(line, " ") },
	func(line string) string { return line + "\n" + line },
	func(line string) string { return line + ": x" },
	func(line string) string { return strings.Replace(line, ": ", ":", 1) },
	func(line string) string { return strings.Replace(line, ": ", ": [", 1) + "]" },
	func(line string) string { return strings.Replace(line, "- ", "", 1) },
	func(line string) string { return strings.Replace(line, ":", "s:", 1) },
	func(line string) string { return strings.TrimRight(line, "}]") },
	func(line string) string { return line + "\n---" },
}

// TestNoPasswordLeaves plants a password in each place, breaks the input around it, and runs the commands.
// Its first round breaks nothing but what the place's own faults do. The seeds are fixed.
func TestNoPasswordLeaves(t *testing.T) {
	onlyGit(t)
	for i, p := range places {
		for round := range *leakRounds {
			t.Run(fmt.Sprintf("%s/%d", p.name, round), func(t *testing.T) {
				p.try(t, rand.New(rand.NewPCG(uint64(i), uint64(round))), round > 0)
			})
		}
	}
}

// onlyGit leaves no container engine on the PATH, so that a run ends where it needs a cluster.
func onlyGit(t *testing.T) {
	git, err := exec.LookPath("git")
	require.NoError(t, err)
	dir := t.TempDir()
	require.NoError(t, os.Symlink(git, filepath.Join(dir, "git")))
	t.Setenv("PATH", dir)
	t.Setenv("REHEARSE_CONFIG", "")
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

func (p place) try(t *testing.T, random *rand.Rand, breaks bool) {
	t.Chdir(t.TempDir())
	sound := maps.Clone(soundTree)
	maps.Copy(sound, p.files)
	broken, password := maps.Clone(sound), "hunter2-"+mark
	if len(p.faults) > 0 && (!breaks || random.IntN(2) == 0) {
		maps.Copy(broken, pick(random, p.faults))
	}
	if breaks {
		password = fmt.Sprintf(pick(random, spellings), mark)
		if random.IntN(2) == 0 {
			file := pick(random, slices.Sorted(maps.Keys(p.files)))
			lines := strings.Split(broken[file], "\n")
			i := random.IntN(len(lines))
			lines[i] = pick(random, lineEdits)(lines[i])
			broken[file] = strings.Join(lines, "\n")
		}
	}
	// The fault is new, is being fixed, or is on both sides of an unrelated change.
	switch random.IntN(4) {
	case 0:
		plant(t, broken, password)
		commitAll(t)
		plant(t, sound, "second-"+mark)
	case 1:
		plant(t, broken, password)
		commitAll(t)
	default:
		plant(t, sound, "first-"+mark)
		commitAll(t)
		plant(t, broken, password)
	}
	write(t, "prod/other.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: other, namespace: default}}")

	out := t.TempDir()
	commands := p.commands(out)
	random.Shuffle(len(commands), func(i, j int) { commands[i], commands[j] = commands[j], commands[i] })
	for _, args := range commands[:3] {
		for _, flag := range p.flags {
			args = append(args, strings.ReplaceAll(flag, "<PW>", password))
		}
		// An empty mirror serves every URL, so nothing is downloaded.
		_, stdout, stderr := rehearse(t, append(args, "--mirror", t.TempDir())...)
		assertNoMark(t, stdout+stderr, "%s, with %s", args, password)
		if slices.Contains(args, "--format=json") && stdout != "" {
			assert.True(t, json.Valid([]byte(stdout)), stdout)
		}
	}
	require.NoError(t, filepath.WalkDir(out, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			assertNoMark(t, path+"\n"+read(t, path), "with %s", password)
		}
		return err
	}))
}

func plant(t *testing.T, files map[string]string, password string) {
	encoded := base64.StdEncoding.EncodeToString([]byte(password))
	for name, text := range files {
		write(t, name, strings.NewReplacer("<PW>", password, "<PW64>", encoded).Replace(text)+"\n")
	}
}

// markForms are the mark in lower case, as a list of bytes, and in base64 at each of the three offsets.
var markForms = []string{strings.ToLower(mark), "83 117 112 51 114 83", "u3vwm3jtm2ny", "n1cdnyuznjcm", "tdxazclmzy3j"}

func assertNoMark(t *testing.T, text, format string, args ...any) {
	t.Helper()
	for line := range strings.Lines(text) {
		if slices.ContainsFunc(markForms, func(form string) bool { return strings.Contains(strings.ToLower(line), form) }) {
			t.Errorf("%s: the password is in: %.600s", fmt.Sprintf(format, args...), line)
			return
		}
	}
}

func (p place) commands(out string) [][]string {
	if _, isScenario := p.files["s.yaml"]; isScenario {
		return [][]string{
			{"diff", "s.yaml"}, {"diff", "s.yaml", "--format=json"}, {"diff", "s.yaml", "--format=markdown"},
			{"validate", "s.yaml"}, {"list", "s.yaml"}, {"list", "s.yaml", "--format=json"},
			{"rbac", "diff", "s.yaml@0", "s.yaml@1"}, {"run", "s.yaml", "--out", out},
		}
	}
	path := "prod"
	if p.path != "" {
		path = p.path
	}
	commands := [][]string{{"rbac", "diff", path, path}}
	for _, args := range [][]string{
		{"diff", path}, {"diff", path, "--format=json"}, {"diff", path, "--format=markdown"}, {"validate", path},
		{"list", path}, {"list", path, "--format=json"}, {"init", path, out + "/init"}, {"run", path, "--out", out + "/run"},
	} {
		commands = append(commands, append(args, "--base=HEAD"))
	}
	return commands
}
