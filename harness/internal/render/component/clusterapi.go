package component

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

type clusterAPIOptions struct {
	scenario.With
	Providers    []scenario.Text `yaml:"providers" doc:"Of core, bootstrap, control-plane and docker. Default: the first three."`
	Extra        []scenario.Text `yaml:"extraProviders" doc:"The components of other providers, such as a cloud's infrastructure provider."`
	FeatureGates map[string]bool `yaml:"featureGates" doc:"Such as ClusterTopology: true, for every provider that has the gate."`
	Image        string          `yaml:"image" doc:"In place of the core controller's image."`
}

func init() { register("cluster-api", nil, clusterAPI) }

var providerFiles = map[string]string{
	"core": "core-components.yaml", "bootstrap": "bootstrap-components.yaml",
	"control-plane": "control-plane-components.yaml", "docker": "infrastructure-components-development.yaml",
}

// certManagerOf holds, by Cluster API's minor version, what its last clusterctl installs. Others take the nearest.
var certManagerOf = map[uint64]string{9: "1.16.3", 10: "1.19.1", 11: "1.20.2", 12: "1.21.0", 13: "1.21.1", 14: "1.21.1"}

func clusterAPI(ctx context.Context, r Request, with clusterAPIOptions) Result {
	if from, to := r.installed(), r.Version; to.LessThan(from) || to.Major() == from.Major() && to.Minor() > from.Minor()+3 {
		r.problem("Cluster API cannot go from %s to %s; it goes up, by three minor versions at most", from, to)
	}
	if with.Manifests == nil {
		with.Manifests = publishedProviders(r, with.Providers)
	} else if with.Providers != nil {
		r.Problems.Add(with.Pos, "manifests take the place of the published providers; leave out providers")
	}
	with.Manifests, with.Substitute = slices.Concat(with.Manifests, with.Extra), true
	release := r.manifests(ctx, with.With, nil)
	release.Replace = true
	unused := maps.Clone(with.FeatureGates)
	for i, o := range release.Objects {
		release.Objects[i].Wave = providerOrder(o)
		for _, container := range object.Maps(o.Object, "spec", "template", "spec", "containers") {
			setGates(container, with.FeatureGates, unused)
			if with.Image != "" && container["name"] == "manager" && providerOrder(o) == 0 {
				container["image"] = with.Image
			}
		}
	}
	if len(unused) > 0 && release.Complete {
		r.Problems.Add(with.Pos, "no provider of Cluster API %s has the feature gate %s",
			r.Version, strings.Join(slices.Sorted(maps.Keys(unused)), " or "))
	}
	result := only(release)
	if with.Certificates != scenario.SelfSigned {
		minor := uint64(9)
		if atLeast(r.Version, 1, minor) {
			minor = min(max(r.Version.Minor(), minor), 14)
		}
		result.Needs = []scenario.Component{{Pos: r.At, Name: certManager, Version: r.refs(certManagerOf[minor])[0]}}
	}
	return result
}

func publishedProviders(r Request, providers []scenario.Text) []scenario.Text {
	if providers == nil {
		providers = r.refs("core", "bootstrap", "control-plane")
	}
	var files []scenario.Text
	for _, p := range providers {
		if providerFiles[p.Value] == "" {
			r.Problems.Add(p.Pos, "providers are of core, bootstrap, control-plane and docker, not %q; name others under extraProviders", p.Value)
			continue
		}
		url := "https://github.com/kubernetes-sigs/cluster-api/releases/download/v" + r.Version.String() + "/" + providerFiles[p.Value]
		files = append(files, r.refs(url)...)
	}
	return files
}

// providerOrder is clusterctl's: core, bootstrap, control plane, and then the rest.
func providerOrder(o object.Object) int {
	provider := cmp.Or(o.GetLabels()["cluster.x-k8s.io/provider"], "cluster-api")
	prefixes := []string{"cluster-api", "bootstrap-", "control-plane-", ""}
	return slices.IndexFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(provider, prefix) })
}

var gate = regexp.MustCompile(`\w+=(true|false)\b`)

func setGates(container map[string]any, gates, unused map[string]bool) {
	args, _ := container["args"].([]any)
	for i, arg := range args {
		if text, _ := arg.(string); strings.HasPrefix(text, "--feature-gates=") {
			args[i] = gate.ReplaceAllStringFunc(text, func(setting string) string {
				name, _, _ := strings.Cut(setting, "=")
				if on, given := gates[name]; given {
					delete(unused, name)
					return fmt.Sprintf("%s=%t", name, on)
				}
				return setting
			})
		}
	}
}
