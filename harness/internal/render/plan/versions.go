package plan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// helmKey has a capital, so that it is no component's name by chance.
const helmKey = "Helm"

// Versions gives, for Kubernetes, Helm and each component, the versions that it passes through: "1.18.12 → 1.19.6".
// Manifests have no version, so their images' tags stand for one.
func (p *Plan) Versions() map[string]string {
	passes := map[string][]string{}
	for _, image := range p.NodeImages() {
		passes["kubernetes"] = append(passes["kubernetes"], image.Version.String())
	}
	for _, stage := range p.Stages {
		for _, release := range stage.Releases {
			version := cmp.Or(release.ChartVersion(), release.Version, onlyTag(release, &source.Release{}))
			for _, rendered := range release.Charts() {
				major := strconv.Itoa(int(rendered.Chart.Helm))
				if !slices.Contains(passes[helmKey], major) {
					passes[helmKey] = append(passes[helmKey], major)
				}
			}
			if version != "" && !release.Transient {
				passes[release.Name] = append(passes[release.Name], version)
			}
		}
	}
	versions := map[string]string{}
	for name, list := range passes {
		versions[name] = strings.Join(slices.Compact(list), " → ")
	}
	return versions
}
