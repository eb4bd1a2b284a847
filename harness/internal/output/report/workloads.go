package report

import (
	"fmt"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/result"
	"github.com/kube-rehearse/rehearse/harness/internal/model/words"
)

// mostWorkloadsNamed keeps a line short. report.json has them all.
const mostWorkloadsNamed = 8

// workloadFacts says what each changed workload was seen to do, and names those that were only seen to be Ready.
func workloadFacts(workloads []result.Workload) (facts []remark) {
	for len(workloads) > 0 {
		step := workloads[0].Step
		var shown, onlyReady []string
		for ; len(workloads) > 0 && workloads[0].Step == step; workloads = workloads[1:] {
			if counts := workloadCounts(workloads[0]); counts != "" {
				shown = append(shown, workloads[0].Workload+": "+counts)
			} else {
				onlyReady = append(onlyReady, workloads[0].Workload)
			}
		}
		if shown != nil {
			facts = append(facts, remark{Label: "at work", Text: fmt.Sprintf("after step %d, %s", step, firstFew(shown, "; "))})
		}
		if onlyReady != nil {
			text := fmt.Sprintf("any work by %s after step %d: all that is known is whether the pods are Ready",
				firstFew(onlyReady, ", "), step)
			facts = append(facts, remark{Label: "not seen", Text: text})
		}
	}
	return facts
}

func workloadCounts(w result.Workload) string {
	var counts []string
	add := func(count int, noun, verb string) {
		if count > 0 {
			counts = append(counts, words.Plural(count, noun)+" "+verb)
		}
	}
	add(w.Routes, "route", "answered")
	add(w.Ports, "HTTP port", "answered")
	add(w.Files, "file", "still in use")
	add(w.FreshObjects, "fresh object", "made Ready")
	add(w.Tests, "test", "passed")
	return strings.Join(counts, ", ")
}

func firstFew(items []string, separator string) string {
	if len(items) <= mostWorkloadsNamed {
		return strings.Join(items, separator)
	}
	first := strings.Join(items[:mostWorkloadsNamed], separator)
	return fmt.Sprintf("%s%sand %d more", first, separator, len(items)-mostWorkloadsNamed)
}
