package diffreport

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pmezard/go-difflib/difflib"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/diff"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
	"github.com/kube-rehearse/rehearse/harness/internal/output/report"
)

const (
	// mostFieldLines is for one object.
	mostFieldLines = 60
	// contextLines are shown around each changed line of a file.
	contextLines = 2
	// A comment with more lines of fields than this opens with them folded.
	mostOpenLines = 80
)

// worthReading gives the objects in which more than noise changes. Workloads are first, and the wordy kinds last.
func worthReading(s diff.Step) []diff.ChangedObject {
	ranks := map[string]int{
		"Deployment": -1, "StatefulSet": -1, "DaemonSet": -1, "CronJob": -1, "Job": -1,
		"ConfigMap": 1, "PrometheusRule": 2, "CustomResourceDefinition": 3,
	}
	objects := slices.DeleteFunc(slices.Clone(s.Fields), diff.ChangedObject.IsNoise)
	slices.SortStableFunc(objects, func(a, b diff.ChangedObject) int { return ranks[a.Kind()] - ranks[b.Kind()] })
	return objects
}

// foldedNoise is one line, or none if there is no noise.
func foldedNoise(s diff.Step) []string {
	kinds, count := diff.Noise(s.Fields)
	if count == 0 {
		return nil
	}
	return []string{fmt.Sprintf("not shown: %s, in %s", strings.Join(kinds, " and "), words.Plural(count, "object"))}
}

func objectName(o diff.ChangedObject) string {
	if o.Hook {
		return clip(o.Object) + " (hook)"
	}
	return clip(o.Object)
}

// fieldsText gives the changed fields of a step for a terminal.
func fieldsText(s diff.Step) (lines []string) {
	objects := worthReading(s)
	for _, o := range objects[:min(mostObjects, len(objects))] {
		lines = slices.Concat(lines, []string{"~ " + objectName(o)}, prefixed("    ", fieldLines(o)))
	}
	if more := len(objects) - mostObjects; more > 0 {
		lines = append(lines, moreObjects(more))
	}
	return append(lines, foldedNoise(s)...)
}

func moreObjects(n int) string {
	return "… and " + words.Plural(n, "more changed object") + ", which --format json lists"
}

// fieldsMarkdown gives as many of a step's changed objects as there is room for, in bytes.
// It is empty if there is no room even to say so.
func fieldsMarkdown(s diff.Step, room int) string {
	const frame = 500 // for the summary, and the lines at the end
	if room -= frame; room < 0 {
		return ""
	}
	var lines []string
	leftOut := 0
	for _, o := range worthReading(s) {
		if room < frame {
			leftOut++
			continue
		}
		own := append([]string{"@@ " + objectName(o) + " @@"}, fieldLines(o)...)
		// It is measured as it is written, since escapes make it longer.
		if size := len(report.CodeBlock("diff", own)); size <= room {
			lines, room = append(lines, own...), room-size
		} else {
			leftOut++
		}
	}
	if leftOut > 0 {
		lines = append(lines, moreObjects(leftOut))
	}
	lines = append(lines, foldedNoise(s)...)
	start := "<details open>"
	if len(lines) > mostOpenLines {
		start = "<details>"
	}
	return start + "<summary>Changed fields</summary>\n\n" + report.CodeBlock("diff", lines) + "\n</details>\n"
}

// fieldLines gives an object's changes as the lines of a unified diff.
func fieldLines(o diff.ChangedObject) (lines []string) {
	for _, f := range o.Fields {
		if f.Noise == "" {
			lines = append(lines, linesOf(f)...)
		}
	}
	if len(o.Fields) == 0 {
		return []string{"  only fields that are null come or go"}
	} else if lines == nil {
		return []string{"  its pods are replaced, though only their version labels or checksums change"}
	}
	return shorten(lines, mostFieldLines)
}

func linesOf(f diff.Field) (lines []string) {
	was, _ := f.Old.(string)
	now, _ := f.New.(string)
	if a, b := indented(was), indented(now); a != b {
		was, now = a, b
	}
	if strings.Contains(strings.TrimSpace(was), "\n") || strings.Contains(strings.TrimSpace(now), "\n") {
		return append([]string{"  " + f.Path + ":"}, changedLines(was, now)...)
	}
	was, now = fromFirstDifference(asJSON(f.Old), asJSON(f.New))
	if f.Old != nil {
		lines = append(lines, "- "+f.Path+": "+was)
	}
	if f.New != nil {
		lines = append(lines, "+ "+f.Path+": "+now)
	}
	return lines
}

// indented breaks up a long line of JSON, such as a dashboard. It leaves any other text as it is.
func indented(text string) string {
	var out bytes.Buffer
	if len(text) < longestLine || strings.Contains(strings.TrimSpace(text), "\n") || json.Indent(&out, []byte(text), "", " ") != nil {
		return text
	}
	return out.String()
}

// asJSON keeps a text in quotes, so that "1" is told from 1.
func asJSON(value any) string {
	if value == secret.Redacted {
		return secret.Redacted
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	return strings.TrimSpace(text.String())
}

// fromFirstDifference cuts the start off two long texts, so that clip does not cut off what differs.
func fromFirstDifference(a, b string) (string, string) {
	const kept = 40
	same := 0
	for same < min(len(a), len(b)) && a[same] == b[same] {
		same++
	}
	if same < longestLine/2 {
		return a, b
	}
	start := same - kept
	for start > 0 && !utf8.RuneStart(a[start]) {
		start--
	}
	return "…" + a[start:], "…" + b[start:]
}

// changedLines compares two versions of a file, such as one in a ConfigMap.
func changedLines(old, next string) (lines []string) {
	was, now := slices.Collect(strings.Lines(old)), slices.Collect(strings.Lines(next))
	add := func(mark string, texts []string) {
		for _, text := range texts {
			lines = append(lines, mark+"   "+strings.TrimSuffix(text, "\n"))
		}
	}
	for i, group := range difflib.NewMatcher(was, now).GetGroupedOpCodes(contextLines) {
		if i > 0 {
			add(" ", []string{"…"})
		}
		for _, change := range group {
			if change.Tag == 'e' {
				add(" ", was[change.I1:change.I2])
				continue
			}
			add("-", was[change.I1:change.I2])
			add("+", now[change.J1:change.J2])
		}
	}
	if lines == nil {
		add(" ", []string{"a hidden value in it changes"})
	}
	return lines
}
