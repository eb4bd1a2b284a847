package drain

import (
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/judge/health"
	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
)

// Blocks says why each pod that a drain gave up on did not go.
func Blocks(d evidence.Drain) (blocks []evidence.Block) {
	if d.Last == nil {
		return d.Diagnosed
	}
	index := health.NewIndex(*d.Last)
	for _, e := range d.Evictions {
		pod := index.ByUID[e.Pod.UID]
		if !isOpen(e) || pod == nil {
			continue
		}
		block := stillTerminating(*pod)
		if !isAccepted(e.Answer) {
			// The drain has stopped waiting, so whatever is unready counts as stuck.
			block, _ = diagnose(index, *pod, func(evidence.Ref) bool { return true })
			block.Message = e.Answer.Message
		}
		if d.TimedOut {
			block.Message += " (timed out)"
		}
		block.At, block.Roll = d.Last.At, d.Kind == evidence.Roll
		blocks = append(blocks, block)
	}
	return blocks
}

func stillTerminating(pod evidence.Pod) evidence.Block {
	message := "it is still terminating"
	if len(pod.Finalizers) > 0 {
		message += ", held by the finalizer " + strings.Join(pod.Finalizers, ", ")
	}
	return evidence.Block{
		Node: pod.Node, Pod: pod.Ref(), Workloads: []evidence.Ref{pod.Workload},
		Cause: finding.WillNotTerminate, Message: evidence.UnscrubbedText(message),
	}
}
