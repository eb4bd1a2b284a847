package plan

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/evidence"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/gitops"
)

// Secrets lists the values of the rendered Secrets, some of which will be gone before anything could read them.
func (p *Plan) Secrets() [][]byte {
	values := slices.Clone(p.Reading.Secrets)
	for _, stage := range p.Stages {
		values = append(values, object.SecretValues(stage.Objects)...)
		for _, release := range stage.Releases {
			values = append(values, object.SecretValues(release.All())...)
		}
	}
	return values
}

// SecretSettings lists the Helm values that come from a Secret. A chart may quote any one of them on its own.
func (p *Plan) SecretSettings() (values [][]byte) {
	for _, text := range p.Reading.Secrets {
		var root yaml.Node
		if yaml.Unmarshal(text, &root) == nil {
			values = append(values, scalars(&root)...)
		}
	}
	return values
}

func scalars(n *yaml.Node) (values [][]byte) {
	if n.Kind == yaml.ScalarNode {
		return [][]byte{[]byte(n.Value)}
	}
	for i, child := range n.Content {
		if isKey := n.Kind == yaml.MappingNode && i%2 == 0; !isKey {
			values = append(values, scalars(child)...)
		}
	}
	return values
}

// Scrubber hides the plan's secrets. It leaves our own stand-ins readable.
func (p *Plan) Scrubber() *evidence.Scrubber {
	scrubber := new(evidence.Scrubber)
	for _, value := range slices.Concat(p.Secrets(), p.SecretSettings()) {
		if !gitops.IsStandIn(value) {
			scrubber.Learn(value)
		}
	}
	return scrubber
}
