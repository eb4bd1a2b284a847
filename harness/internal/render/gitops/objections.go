package gitops

import (
	"cmp"
	"fmt"
	"slices"

	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/kube-rehearse/rehearse/harness/internal/model/finding"
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// Objection is why Flux or Argo CD would not deploy what a tree says. Neither runs in a rehearsal, so only reading
// finds it.
type Objection struct {
	// Object is the declaration.
	Object object.Key
	Cause  finding.Cause
	// ID is the same at each revision that has it.
	ID string
	// What and Advice hold only our own words.
	What, Detail, Advice string
	// IfDiffers names a release. If it is set, this is a warning, and holds only if the change to that is a real one.
	IfDiffers string

	owner *release
}

// newObjections gives those that a change brings, in the releases that are not left out.
func (s *revisions) newObjections(old, next *tree) (objections []Objection) {
	known := map[string]bool{}
	for _, o := range slices.Concat(old.objections, s.repeatedKeys(old)) {
		known[o.ID] = true
	}
	isLenient := len(next.objections) > 0 && next.isLenient()
	for _, o := range slices.Concat(next.objections, s.repeatedKeys(next), s.unbumpedCharts(old, next)) {
		if !known[o.ID] && s.isChosen(o.owner) && (!isLenient || o.Cause != finding.UndefinedVariable) {
			known[o.ID], objections = true, append(objections, o)
		}
	}
	return objections
}

// isChosen reports whether only and skip let a release count.
func (s *revisions) isChosen(rel *release) bool {
	return !s.skipped[rel.id] && (s.takesEveryChange() || s.selected[rel.id])
}

// repeatedKeys reads the files of the Kustomizations that changed. Flux passes even a plain folder through kustomize.
func (s *revisions) repeatedKeys(t *tree) (objections []Objection) {
	for _, file := range sortedKeys(t.manifestFiles) {
		for _, id := range t.readBy[file] {
			rel := t.byID[id]
			if rel.deployed.Tool != source.Flux || rel.declaration.Name == "" || !s.changed[id] && !s.changed[cmp.Or(rel.split, rel).id] {
				continue
			}
			text, _ := input.ReadFile(file, longestText) // it has been read before
			for _, key := range source.RepeatedKeys(text) {
				objections = append(objections, Objection{
					Object: rel.declaration, Cause: finding.Invalid, ID: id + " " + key, owner: rel,
					What: "has a file in which a map has a key twice, which Flux refuses", Detail: key + " in " + t.files.shortName(file),
				})
			}
		}
	}
	return objections
}

// isUnbumped reports whether a chart in Git changes while Flux keeps the copy that it has.
func isUnbumped(was, now *release) bool {
	if was == nil || was.chartCopy.key == "" || was.chartCopy.key != now.chartCopy.key || was.version != now.version {
		return false
	}
	return was.chartCopy.values != now.chartCopy.values ||
		was.files != now.files && contentOfChart(was.chartCopy.dir) != contentOfChart(now.chartCopy.dir)
}

const raiseVersion = "raise the version in Chart.yaml, or set reconcileStrategy: Revision"

// unbumpedCharts are rehearsed all the same, since the commit that raises the version may change nothing else.
func (s *revisions) unbumpedCharts(old, next *tree) (objections []Objection) {
	for _, rel := range next.releases {
		if isUnbumped(old.byID[rel.id], rel) {
			objections = append(objections, Objection{
				Object: rel.declaration, Cause: finding.NotDeployed, ID: rel.id, owner: rel, IfDiffers: s.names[rel.id],
				What:   "has a chart that changes and keeps its version, so Flux does not deploy the change yet",
				Detail: fmt.Sprintf("the chart is still at %s", rel.version), Advice: raiseVersion,
			})
		}
	}
	return objections
}

// chartCopy describes the package that Flux makes of a chart in Git, and makes again only for a new version.
type chartCopy struct {
	// key changes with the HelmChart, which makes Flux package the chart again. It is empty for any other chart.
	key string
	// dir holds the chart, and values is a digest of the valuesFiles that Flux packs into it.
	dir, values string
}

// contentOfChart leaves out prose and the comments in values, whose change deploys nothing anyway.
func contentOfChart(dir string) string {
	loaded, err := loader.LoadDir(dir)
	if err != nil {
		return "" // rendering reports it
	}
	return contentOf(loaded)
}
