package scenario

import (
	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
)

// Config describes a machine, not a scenario: what an air-gapped or unusual host needs.
type Config struct {
	input.Pos
	APIVersion string            `yaml:"apiVersion" required:"true" enum:"rehearse/v1"`
	Kind       string            `yaml:"kind" required:"true" enum:"Config"`
	Engine     string            `yaml:"engine" enum:"docker,podman"`
	Pull       string            `yaml:"pull" enum:"missing,never"`
	ImageCache string            `yaml:"imageCache" enum:"on,off"`
	NodeImages map[string]string `yaml:"nodeImages"`
	// DefaultKubernetes is the version for a command that names none.
	DefaultKubernetes Text `yaml:"kubernetes"`
	// Mirror is looked in before anything is downloaded.
	Mirror  Text   `yaml:"mirror"`
	Cluster Values `yaml:"cluster"`
}

// LoadConfig reads a configuration file. An empty path gives the defaults.
func LoadConfig(path string) (Config, error) {
	var c Config
	if path == "" {
		return c, nil
	}
	root, err := readTree(path)
	if err != nil {
		return c, err
	}
	d := newDecoder(path)
	d.decode(root, &c, "a configuration")
	return c, d.problems.Err()
}
