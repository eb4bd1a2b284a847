package scenario

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

// withoutSecrets gives the cell as reports name it. --set may pin an axis to a secret, which the file does not have.
func (c cell) withoutSecrets(root *yaml.Node) cell {
	c.values = maps.Clone(c.values)
	for name, value := range c.values {
		written := items(lookup(lookup(root, "matrix"), name))
		isPinned := len(written) > 0 && !slices.ContainsFunc(written, func(n *yaml.Node) bool { return n.Value == value })
		if isPinned && secret.MayBe(name, value) {
			c.values[name] = "redacted"
		}
	}
	return c
}
