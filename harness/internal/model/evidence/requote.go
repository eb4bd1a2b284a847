package evidence

import (
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/logline"
)

// maxLogBytes is far above the 500 lines that are saved of a log.
const maxLogBytes = 16 << 20

// requote is for evidence from before a crash was quoted by its error. That has the last line, and the log beside it.
func requote(run *Run, dir string) {
	files, _ := os.ReadDir(filepath.Join(dir, "logs")) // without them, the last line stays
	replace := func(text *UnscrubbedText, pod Caller) {
		exit, last, isQuoted := strings.Cut(string(*text), logline.LastLine)
		for _, file := range files {
			if !isQuoted || !file.Type().IsRegular() ||
				!strings.HasPrefix(file.Name(), pod.Workload.Namespace+"_"+pod.Name+"_") {
				continue
			}
			log, err := input.ReadFile(filepath.Join(dir, "logs", file.Name()), maxLogBytes)
			if err == nil && strings.HasSuffix(string(log), " "+last+"\n") {
				*text = UnscrubbedText(exit + quoteOf(string(log)))
			}
		}
	}
	for _, seen := range run.Observations() {
		if run.External || seen.Logs != nil {
			continue
		}
		for i, pod := range seen.State.Pods {
			replace(&seen.State.Pods[i].Message, pod.Caller)
		}
		for i, d := range seen.Disruptions {
			replace(&seen.Disruptions[i].Detail, d.Pod)
		}
	}
}

func quoteOf(log string) string {
	var ending logline.Ending
	for line := range strings.Lines(log) {
		stamp, text, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
		at, _ := time.Parse(time.RFC3339Nano, stamp) // the kubelet wrote it
		text = logline.Plain(text)
		ending.Add(at, text, logline.SeverityOf(text))
	}
	return ending.Quote()
}
