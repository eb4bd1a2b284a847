package oracle

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/diff"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/render/plan"
)

// outcome is what became of a change. After a failure it has no objects, since tools stop at different points.
type outcome struct {
	Failed bool `json:"failed,omitempty"`
	// Objects are those that exist at the end, by "Kind namespace/name".
	Objects map[string]resulting `json:"objects,omitempty"`
	// Message is the tool's, and is not compared.
	Message string `json:"message,omitempty"`
}

type resulting struct {
	// UID is kept, new, or made anew.
	UID     string         `json:"uid"`
	Content map[string]any `json:"content,omitempty"`
}

const madeAnew = "made anew"

func recordingOf(of tool) string { return filepath.Join("testdata", of.name+".yaml") }

func readRecording(t *testing.T, of tool) (outcomes map[string]outcome) {
	data, err := os.ReadFile(recordingOf(of))
	require.NoError(t, err)
	require.NoError(t, yaml.UnmarshalStrict(data, &outcomes))
	return outcomes
}

// portable puts NS back in the place of a namespace, and shortens a long text.
func portable[T any](value T, namespace string) (copied T) {
	data, _ := json.Marshal(value) // it came from JSON
	text := strings.NewReplacer(namespace, "NS", strings.Repeat("a", 1000), "").Replace(string(data))
	_ = json.Unmarshal([]byte(text), &copied)
	return copied
}

// refusals gives the risks that say that a step cannot be applied.
func refusals(p *plan.Plan) []evidence.Risk {
	return slices.DeleteFunc(diff.ForRun(p), func(r evidence.Risk) bool { return !r.Fails || r.Kind != finding.UpgradeFailed })
}

func TestThePlanSaysWhatTheRealToolsDid(t *testing.T) {
	t.Setenv("REHEARSE_CACHE", t.TempDir())
	registry := pushCharts(t)
	for _, of := range tools {
		recorded := readRecording(t, of)
		require.Len(t, recorded, len(of.changes))
		for _, c := range of.changes {
			t.Run(of.name+"/"+c.name, func(t *testing.T) {
				want := recorded[c.name]
				if refusers, isListed := refusedBy[c.name]; isListed {
					assert.Equal(t, slices.Contains(refusers, of.name), want.Failed)
				}
				s, err := newRepository(t, t.TempDir(), "own-namespace", registry).load(of, c)
				switch {
				case c.scales: // only a cluster knows who owns a field
					require.NoError(t, err)
				case want.Failed:
					assert.True(t, err != nil || len(refusals(s.Plan)) > 0, "the tool said: %s", want.Message)
				default:
					require.NoError(t, err)
					assert.Empty(t, refusals(s.Plan))
					assertPlanned(t, s.Plan.Stages[1], want.Objects)
				}
			})
		}
	}
}

func assertPlanned(t *testing.T, stage plan.Stage, want map[string]resulting) {
	planned, deleted := map[string]*plan.Object{}, map[string]bool{}
	for key, o := range stage.After.Objects {
		planned[portable(key.String(), "own-namespace")] = o
	}
	for _, c := range stage.Changes {
		all := c.Objects
		if c.Removal != nil {
			all = slices.Concat(all, c.Removal.Objects)
		}
		for _, o := range all {
			if o.Verb == plan.Delete {
				deleted[portable(o.Old.Key.String(), "own-namespace")] = true
			}
		}
	}
	require.ElementsMatch(t, slices.Collect(maps.Keys(want)), slices.Collect(maps.Keys(planned)))
	for name, o := range planned {
		if release := stage.After.Releases[o.Component]; release == nil || !release.Handling(o.Object).Force {
			assert.Equal(t, want[name].UID == madeAnew, deleted[name], "whether %s is made anew", name)
		}
		content := portable(o.Content(), "own-namespace")
		for _, field := range []string{"spec", "roleRef"} {
			assert.Empty(t, differences(field, content[field], want[name].Content[field]), name)
		}
		data, _ := content["data"].(map[string]any)
		assert.Equal(t, fmt.Sprint(want[name].Content["data"] == nil), fmt.Sprint(len(data) == 0), name)
		if len(data) > 0 {
			assert.Equal(t, want[name].Content["data"], data, name)
		}
	}
}

// differences names the planned values that the cluster does not have. It has defaults besides.
func differences(path string, planned, stored any) (found []string) {
	switch planned := planned.(type) {
	case nil:
	case map[string]any:
		fields, _ := stored.(map[string]any)
		for name, value := range planned {
			// What a patch makes of a list with one name twice is the API server's affair, and so are unknown fields.
			if !slices.Contains([]string{"env", "ports", "imagePolicy"}, name) {
				found = append(found, differences(path+"."+name, value, fields[name])...)
			}
		}
	case []any:
		items, _ := stored.([]any)
		if len(items) != len(planned) {
			return []string{path}
		}
		for i, item := range planned {
			found = append(found, differences(path, item, items[i])...)
		}
	default:
		if planned != stored && (planned != "" || stored != nil) {
			return []string{fmt.Sprintf("%s: %v, and not %v", path, stored, planned)}
		}
	}
	return found
}
