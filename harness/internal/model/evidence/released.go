package evidence

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/kube-rehearse/rehearse/harness/internal/model/timing"
)

// The first release saved some conclusions in place of the samples behind them, and named no step's action.
// This file converts that evidence as it is loaded, so that no other code has to know of it.

// oldStep holds the fields that a Step no longer has.
type oldStep struct {
	Blocks  []Block
	Outages []oldOutage
	Upgrade struct{ Lost []string }
}

type oldOutage struct {
	Of       Ref
	Duration time.Duration  `json:"nanoseconds"`
	Limit    *time.Duration `json:"limitNanoseconds"`
	// Missing is true if the cluster had no such thing.
	Missing bool
}

// convertFirstRelease completes a run from the JSON that it was decoded from. It leaves later formats alone.
func convertFirstRelease(run *Run, data []byte) error {
	if len(run.Steps) == 0 || run.Steps[0].Action != "" {
		return nil
	}
	var old struct{ Steps []oldStep }
	if err := json.Unmarshal(data, &old); err != nil {
		return fmt.Errorf("not a run's evidence: %w", err)
	}
	for i, was := range old.Steps {
		step := &run.Steps[i]
		step.Action, step.Finished = actionOf(step), step.Drained != nil
		step.Drains = drainsOf(step, was.Blocks)
		step.EndpointSamples = samplesOf(was.Outages, step.From)
		for _, o := range was.Outages {
			isKnown := slices.ContainsFunc(run.Availability, func(a Availability) bool { return a.Of == o.Of })
			if !isKnown && (o.Limit != nil || o.Missing) {
				run.Availability = append(run.Availability, Availability{Of: o.Of, Limit: o.Limit})
			}
		}
		if len(was.Upgrade.Lost) > 0 {
			step.Upgrade.UIDsBefore = map[string]string{}
		}
		for _, object := range was.Upgrade.Lost {
			step.Upgrade.UIDsBefore[object] = "not recorded"
		}
	}
	for i, o := range run.Operations {
		// It names no node, so it counts for all. Its window already includes the time to recover.
		run.Operations[i].Kind, run.Operations[i].ControlPlane = KubeadmUpgrade, true
		if !o.To.IsZero() {
			run.Operations[i].To = o.To.Add(-timing.AfterOperation)
		}
	}
	return nil
}

func actionOf(step *Step) string {
	switch {
	case step.Index == 0:
		return StartingStack
	case step.Upgrade == nil:
		return Command // it may have done anything
	case step.Upgrade.Kubernetes != "":
		return KubernetesUpgrade
	}
	return "upgrade"
}

// drainsOf gives a roll for each block in one, and then the trial drain, which evicted the pods that it ended.
func drainsOf(step *Step, blocks []Block) (drains []Drain) {
	trial := Drain{Kind: Trial}
	for _, b := range blocks {
		if b.Roll {
			drains = append(drains, Drain{Window: Window{b.At, b.At}, Kind: Roll, Node: b.Node, Diagnosed: []Block{b}})
		} else {
			trial.Diagnosed = append(trial.Diagnosed, b)
		}
	}
	if step.Settled != nil && step.Drained != nil {
		trial.Window = Window{step.Settled.State.At, step.Drained.State.At}
		for _, pod := range step.Settled.State.Pods {
			survives := func(after Pod) bool { return after.UID == pod.UID && after.Live() }
			if pod.Live() && !slices.ContainsFunc(step.Drained.State.Pods, survives) {
				accepted := Answer{At: trial.From, Code: http.StatusCreated}
				trial.Evictions = append(trial.Evictions, Eviction{Pod: pod.Caller, Answer: accepted})
			}
		}
	}
	return append(drains, trial)
}

// samplesOf gives samples that add up to the same outages. Only their lengths are known, so one follows another.
func samplesOf(outages []oldOutage, at time.Time) []EndpointSample {
	if outages == nil {
		return nil
	}
	outages = slices.DeleteFunc(slices.Clone(outages), func(o oldOutage) bool { return o.Missing })
	without := func(down Ref) EndpointSample {
		sample := EndpointSample{At: at, Answered: down != APIServer}
		for _, o := range outages {
			if o.Of != down {
				sample.Available = append(sample.Available, o.Of)
			}
		}
		return sample
	}
	samples := []EndpointSample{without(Ref{})}
	for _, o := range outages {
		samples = append(samples, without(o.Of))
		at = at.Add(o.Duration)
		samples = append(samples, without(Ref{}))
	}
	return samples
}
