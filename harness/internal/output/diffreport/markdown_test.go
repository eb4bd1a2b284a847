package diffreport

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/diff"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/rbac"
)

func TestAComment(t *testing.T) {
	step := diff.Step{
		Scenario: "s", Step: 1, Title: "upgrade app 1.0.0 → 2.0.0",
		Risks: []diff.Risk{{
			Status: finding.Failing, Object: "PersistentVolumeClaim default/data", What: "is deleted, so its pods lose its data",
			Advice: "to keep it, first give it the annotation helm.sh/resource-policy: keep",
		}},
		Versions: []diff.Move{{Component: "app", From: "1.0.0", To: "2.0.0"}},
		Images:   []diff.Move{{Component: "app", From: "old.test/web:1", To: "old.test/web:2"}},
		Objects:  diff.Objects{Removed: []string{"PersistentVolumeClaim default/data"}, Changed: []string{"Deployment default/web"}},
		Fields: []diff.ChangedObject{{Object: "Deployment default/web", Fields: []diff.Field{
			{Path: "metadata.labels.chart", Old: "app-1.0.0", New: "app-2.0.0", Noise: "version labels"},
			{Path: "spec.replicas", Old: 2.0, New: "2"},
			{Path: "spec.paused", New: false},
			{Path: "spec.script", Old: "a\nb\nc\nd\n", New: "a\nb\nc\ne\n"},
		}}},
	}
	assert.Equal(t, strings.ReplaceAll(`## rehearse diff: 1 failing risk

### 's, step 1: upgrade app 1.0.0 → 2.0.0'

**Failing:** 'PersistentVolumeClaim default/data' is deleted, so its pods lose its data. To keep it, first give it the annotation helm.sh/resource-policy: keep.

| Component | From | To |
| --- | --- | --- |
| 'app' | '1.0.0' | '2.0.0' |
| 'app' | 'old.test/web:1' | 'old.test/web:2' |

<details><summary>Objects: 0 added, 1 removed, 1 changed</summary>

'''text
- PersistentVolumeClaim default/data
'''

</details>

<details open><summary>Changed fields</summary>

'''diff
@@ Deployment default/web @@
- spec.replicas: 2
+ spec.replicas: "2"
+ spec.paused: false
  spec.script:
    b
    c
-   d
+   e
not shown: version labels, in 1 object
'''

</details>

<sub>`+limits+"</sub>\n", "'", "`"), Markdown(&diff.Report{Steps: []diff.Step{step}}))
}

func TestUsersTextStaysInsideCode(t *testing.T) {
	const text = "@team `` </details> | [a](b)\n```\n# title \x1b[2J"
	markdown := Markdown(&diff.Report{Steps: []diff.Step{{
		Scenario: text, Title: text, Versions: []diff.Move{{Component: text, From: text, To: text}}, Objects: diff.Objects{Added: []string{text}},
		Fields:      []diff.ChangedObject{{Object: text, Fields: []diff.Field{{Path: text, Old: text, New: text + "x"}}}},
		Permissions: rbac.Diff{Gained: []rbac.Permission{{Call: rbac.Call{Subject: text, Verb: text, Resource: text}}}},
		Risks:       []diff.Risk{{Status: finding.Allowed, Object: text, What: "goes", Details: []string{text}, Reason: text}},
	}}, Unread: []string{text}, Notes: []string{text}})
	assert.NotContains(t, markdown, "\x1b")
	// The text holds three backticks, so every span and block needs four.
	assert.NotContains(t, regexp.MustCompile("(?s)````.*?````").ReplaceAllString(markdown, ""), "@team")
}

func TestALongCommentKeepsItsFailingRisks(t *testing.T) {
	var steps []diff.Step
	for i := range 300 {
		long := []string{strings.Repeat("x", 5000), strings.Repeat("y", 5000)}
		steps = append(steps, diff.Step{Step: i, Risks: []diff.Risk{{Status: finding.Warning, Object: fmt.Sprint("Item ", i), What: "goes", Details: long}}})
	}
	steps = append(steps, diff.Step{Risks: []diff.Risk{{Status: finding.Failing, Object: "Item last", What: "is lost"}}})
	markdown := Markdown(&diff.Report{Steps: steps})
	assert.Less(t, len(markdown), 65536)
	assert.Contains(t, markdown, "1 failing risk, 300 warnings")
	assert.Contains(t, markdown, "`Item last` is lost")
	assert.Contains(t, markdown, "left out")
	assert.Zero(t, strings.Count(markdown, "```")%2)
}

func TestFieldsTakeOnlyTheRoomThatIsLeft(t *testing.T) {
	field := diff.Field{Path: "data.file", Old: strings.Repeat("\x01\n", 9), New: strings.Repeat("\x02`", 400) + "\nb"}
	for _, shape := range [][2]int{{1, 3000}, {40, 40}, {400, 2}} {
		step := diff.Step{Fields: slices.Repeat([]diff.ChangedObject{{Object: "Item a", Fields: []diff.Field{field}}}, shape[1])}
		last := diff.Step{Risks: []diff.Risk{{Status: finding.Failing, Object: "Item last", What: "is lost"}}}
		markdown := Markdown(&diff.Report{Steps: append(slices.Repeat([]diff.Step{step}, shape[0]), last)})
		assert.Less(t, len(markdown), 65536)
		assert.Contains(t, markdown, "@@ Item a @@")
		assert.Contains(t, markdown, "`Item last` is lost")
		assert.Contains(t, markdown, "--format json")
	}
}

func TestALongValueShowsWhereItDiffers(t *testing.T) {
	start := strings.Repeat("é", 900)
	lines := fieldLines(diff.ChangedObject{Fields: []diff.Field{{Path: "data.a", Old: start + "old", New: start + "new"}}})
	assert.Regexp(t, `^- data.a: …é+old"\n\+ data.a: …é+new"$`, strings.Join(lines, "\n"))
}
