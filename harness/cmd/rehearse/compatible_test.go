package main

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The file is from the released binary's help: a command, a flag and its default on each line.
func TestReleasedCommandsAndFlagsStillExist(t *testing.T) {
	lines := strings.Split(strings.TrimSpace(read(t, "testdata/b1638ca-flags.txt")), "\n")
	require.Greater(t, len(lines), 50)
	for _, line := range lines {
		fields := strings.Split(line, "|")
		command, flag, value := strings.Fields(fields[0]), fields[1], fields[2]
		if flag == "--parallel" { // the default changes only how long a command takes: see suite.DefaultParallel
			value = "(default: as many as fit the machine, up to 4)"
		}
		if flag == "--kubernetes" { // CHANGELOG.md says how to keep the old default
			value = kubernetesDefault
		}
		help := exits(t, 0, append(command, "--help")...)
		// An unknown subcommand prints its parent's help.
		assert.Contains(t, help, "Usage:\n  "+strings.Join(append([]string{"rehearse"}, command...), " "))
		assert.Regexp(t, `(?m)^ +(-\w, )?`+flag+` .*`+regexp.QuoteMeta(value)+`$`, help, line)
	}
}
