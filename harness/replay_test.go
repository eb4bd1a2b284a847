package harness

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// Each verdict.txt was written by fixtures/record from a live run's result, and never from a replay.
func TestRecordedRunsKeepTheirVerdicts(t *testing.T) {
	const root = "testdata/recordings"
	var names []string
	require.NoError(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		// Either file makes a recording, so that one that lacks the other fails.
		if err == nil && (entry.Name() == "evidence.json.gz" || entry.Name() == "verdict.txt") {
			names = append(names, filepath.Dir(path))
		}
		return err
	}))
	require.NotEmpty(t, names)
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			want, err := os.ReadFile(filepath.Join(root, name, "verdict.txt"))
			require.NoError(t, err)
			judged, err := Judge(filepath.Join(root, name), JudgeOptions{})
			require.NoError(t, err)
			require.Len(t, judged.Scenarios, 1)
			assert.Equal(t, byStatus(string(want)), byStatus(judged.Scenarios[0].Outline()))
		})
	}
}

// byStatus drops the words of each message and error, so that they may improve.
// It keeps the order of an outline's lines within each status. One that was recorded from a report.json has
// its failing findings first, and one from a result has them in order of time.
func byStatus(outline string) map[string][]string {
	lines := map[string][]string{}
	for line := range strings.Lines(outline) {
		const fieldsBeforeMessage = 6
		switch fields := strings.Fields(line); {
		case fields[0] == "error:":
			lines["error"] = append(lines["error"], fields[0])
		case len(fields) == 1:
			lines["verdict"] = append(lines["verdict"], fields[0])
		default:
			lines[fields[1]] = append(lines[fields[1]], strings.Join(fields[:fieldsBeforeMessage], " "))
		}
	}
	return lines
}

func TestARollPastKindsVolumesSaysWhatItDidNotProve(t *testing.T) {
	judged, err := Judge("testdata/recordings/lab/pinned-volumes", JudgeOptions{})
	require.NoError(t, err)
	require.Equal(t, Pass, judged.Scenarios[0].Verdict)
	var unseen []string
	for _, check := range judged.Scenarios[0].Checked.Checks {
		unseen = append(unseen, check.Unseen...)
	}
	assert.Contains(t, strings.Join(unseen, "\n"), "whether the pods of StatefulSet default/store can move to another node")
	assert.Contains(t, strings.Join(unseen, "\n"), "a node roll with no pod of StatefulSet default/store left on the node")
}
