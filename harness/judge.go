package harness

import "github.com/kube-rehearse/rehearse/harness/internal/command/replay"

// JudgeOptions say how to judge saved evidence: Scenario, Set and Out. The zero value will do, and writes nothing.
type JudgeOptions = replay.Options

// Judge judges saved evidence again, with no cluster. dir is one run's folder, or has several at any depth.
// It is never changed. Bad input, such as a folder with no evidence, gives Problems.
func Judge(dir string, options JudgeOptions) (Report, error) {
	judged, err := replay.Judge(dir, options)
	return Report(judged), err
}
