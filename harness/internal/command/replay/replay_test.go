package replay

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/output/outdir"
)

const green = `{"apiVersion": "rehearse/v1", "scenario": %q, "planned": 1,
	"steps": [{"action": "install", "finished": true, "settled": {}}]}`

// folder is one that a test fills with the output of runs.
type folder struct {
	*testing.T
	root string
}

func (f folder) write(file, text string) {
	require.NoError(f, outdir.WriteFile(filepath.Join(f.root, file), []byte(text)))
}

func (f folder) remove(path string) { require.NoError(f, os.RemoveAll(filepath.Join(f.root, path))) }

func (f folder) report(dir string, r result.Report) {
	r.APIVersion = scenario.APIVersion
	require.NoError(f, outdir.Write(filepath.Join(f.root, dir), r.Completed()))
}

// shard leaves the output of one of three green shards. The first runs a, the second b, and the third nothing.
func (f folder) shard(dir string, index int) {
	r := result.Report{Shard: result.Shard{Index: index, Of: 3}}
	for i, name := range []string{"a", "b"} {
		r.Planned = append(r.Planned, result.Planned{Name: name, Shard: result.Shard{Index: i + 1, Of: 3}})
		if i+1 == index {
			r.Scenarios = []result.Scenario{{Name: name, Evidence: name, Verdict: finding.Pass}}
			f.write(dir+"/"+name+"/evidence.json", fmt.Sprintf(green, name))
		}
	}
	f.report(dir, r)
}

func (f folder) merge() {
	out := filepath.Join(f.root, "merged")
	m, err := outdir.Merge([]string{f.root}, out)
	require.NoError(f, err)
	require.NoError(f, m.Save(out))
}

func TestJudgePassesOnlyWhatIsWhole(t *testing.T) {
	only := func(s result.Scenario) result.Report { return result.Report{Scenarios: []result.Scenario{s}} }
	for name, c := range map[string]struct {
		change func(folder)
		want   string
	}{
		"whole":               {func(folder) {}, "2 pass, 0 fail, 0 error"},
		"a shard is missing":  {func(f folder) { f.remove("2") }, "1 pass, 0 fail, 0 error; shard 2/3 is missing"},
		"an empty one is":     {func(f folder) { f.remove("3") }, "2 pass, 0 fail, 0 error; shard 3/3 is missing"},
		"evidence is missing": {func(f folder) { f.remove("2/b") }, "1 pass, 0 fail, 1 error"},
		"a report is missing": {func(f folder) { f.remove("2/report.json") }, "2 pass, 0 fail, 0 error; shard 2/3 is missing"},
		"a second run is part": {
			func(f folder) { f.shard("next/1", 1); f.shard("next/3", 3) }, "3 pass, 0 fail, 0 error; shard 2/3 is missing",
		},
		"only a namesake has evidence": {
			func(f folder) {
				f.report("other", only(result.Scenario{Name: "a", Evidence: "a", Verdict: finding.Fail}))
			},
			"2 pass, 0 fail, 1 error",
		},
		"a killed run left older evidence": {func(f folder) {
			f.write("other/c/evidence.json", fmt.Sprintf(green, "c"))
			f.report("other", result.Report{Planned: []result.Planned{{Name: "c"}}})
		}, "2 pass, 0 fail, 1 error"},
		"a pass that needed no cluster": {
			func(f folder) { f.report("other", only(result.Scenario{Name: "c", Verdict: finding.Pass})) }, "3 pass, 0 fail, 0 error",
		},
		"a check that failed": {
			func(f folder) { f.report("other", only(result.Scenario{Name: "c", Verdict: finding.Fail})) }, "2 pass, 1 fail, 0 error",
		},
		"a merge that lacks a shard": {
			func(f folder) { f.remove("3"); f.merge(); f.remove("1"); f.remove("2") },
			"2 pass, 0 fail, 0 error; shard 3/3 is missing",
		},
		"a merge, and the shard that came late": {
			func(f folder) { f.remove("2"); f.merge(); f.shard("2", 2) }, "3 pass, 0 fail, 0 error",
		},
	} {
		t.Run(name, func(t *testing.T) {
			f, out := folder{t, t.TempDir()}, t.TempDir()
			for index := 1; index <= 3; index++ {
				f.shard(strconv.Itoa(index), index)
			}
			c.change(f)
			judged, err := Judge(f.root, Options{Out: out})
			require.NoError(t, err)
			assert.Equal(t, c.want, judged.Tally())
			assert.Equal(t, strings.HasSuffix(c.want, "0 fail, 0 error"), judged.ExitCode() == finding.ExitPass)

			merged, err := outdir.Merge([]string{out}, "")
			require.NoError(t, err)
			assert.Equal(t, c.want, merged.Tally(), "report says the same of what judge wrote")
		})
	}
}

func TestADamagedReportIsBadInputUnlessOneRunIsJudged(t *testing.T) {
	f := folder{t, t.TempDir()}
	f.shard(".", 1)
	judged, err := Judge(filepath.Join(f.root, "a"), Options{})
	require.NoError(t, err)
	assert.Equal(t, finding.ExitPass, judged.ExitCode(), "one run's folder needs no other shard")

	f.write("report.json", `{"apiVersion": "rehearse/v1", "scen`)
	_, err = Judge(f.root, Options{})
	assert.ErrorContains(t, err, "report.json: unexpected end of JSON")
	_, err = Judge(filepath.Join(f.root, "a"), Options{})
	assert.NoError(t, err)
}
