package plan

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

func title(step scenario.Step, moves []string) string {
	verb, names := step.Action(), moves
	add := func(action, name string) { verb, names = action, append(names, name) }
	target := func(t scenario.Target) string {
		return t.Kind + " " + path.Join(t.Namespace, cmp.Or(t.Name, t.Selector))
	}
	for _, ref := range step.Apply {
		add("apply", path.Base(source.Public(ref.Value)))
	}
	for _, d := range step.Delete {
		add("delete", cmp.Or(source.Public(d.Manifest.Value), target(d.Target)))
	}
	for _, w := range step.Wait {
		add("wait for", target(w.Target))
	}
	for _, r := range step.Restart {
		add("restart", cmp.Or(r.Component, target(r.Target)))
	}
	if step.Run != nil {
		// Not the command's text, which may hold a credential.
		add("run", "the command on "+path.Base(step.Where()))
	}
	return cmp.Or(secret.HideQuoted(step.Name), strings.TrimSpace(verb+" "+strings.Join(names, ", ")))
}

// describeMove names a component with the versions that it moves between, where the objects show them.
func describeMove(before, after *source.Release) string {
	if before == nil {
		return after.Name + " (new)"
	}
	if before.Chart != nil && after.Chart != nil && before.Chart.Helm != after.Chart.Helm {
		same := *before
		same.Chart = new(*before.Chart)
		same.Chart.Helm = after.Chart.Helm
		return fmt.Sprintf("%s (%s → %s)", describeMove(&same, after), before.Chart.Helm, after.Chart.Helm)
	}
	if from, to := before.ChartVersion(), after.ChartVersion(); from != "" && to != "" && from != to {
		return after.Name + " " + from + " → " + to
	}
	if from, to := onlyTag(before, after), onlyTag(after, before); from != "" && to != "" {
		return after.Name + " " + from + " → " + to
	}
	return after.Name
}

// onlyTag is the one image tag that a has and b lacks.
func onlyTag(a, b *source.Release) string {
	var tags []string
	others := b.Images()
	for _, image := range a.Images() {
		if _, tag, _ := object.SplitImage(image); !slices.Contains(others, image) && !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	if len(tags) != 1 {
		return ""
	}
	return tags[0]
}
