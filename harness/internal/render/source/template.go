package source

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"

	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/releaseutil"
)

// enabled gives a fresh chart and values, less the subcharts that the values turn off.
func (c *Chart) enabled() (*chart.Chart, chartutil.Values, error) {
	loaded, values, err := c.Load()
	if err != nil {
		return nil, nil, err
	}
	secret.Learn(map[string]any(values))
	learnDefaults(loaded)
	return loaded, chartutil.Values(values), chartutil.ProcessDependenciesWithMerge(loaded, chartutil.Values(values))
}

func learnDefaults(c *chart.Chart) {
	secret.Learn(c.Values)
	for _, subchart := range c.Dependencies() {
		learnDefaults(subchart)
	}
}

// scope gives what templates see as the dot, as an install would. Helm's own dry run is not used:
// it answers no lookup, and tells a chart that every API there ever was is served.
func (rel *Release) scope(loaded *chart.Chart, values chartutil.Values) (chartutil.Values, error) {
	target := rel.Chart.target
	version, err := chartutil.ParseKubeVersion(target.Kubernetes)
	if err != nil {
		return nil, err
	}
	if wanted := loaded.Metadata.KubeVersion; wanted != "" && !chartutil.IsCompatibleRange(wanted, version.String()) {
		return nil, fmt.Errorf("chart requires kubeVersion: %s which is incompatible with Kubernetes %s", wanted, version)
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.KubeVersion = *version
	capabilities.APIVersions = slices.Concat(
		Kubernetes{Version: target.Kubernetes, OptIn: target.Cluster.OptIn}.apis(),
		target.APIs, servedBy(target.Cluster.Applied), servedBy(rel.Chart.CRDs),
	)
	options := chartutil.ReleaseOptions{
		Name: rel.Chart.Release, Namespace: rel.Namespace, Revision: 1, IsInstall: !target.Upgrade, IsUpgrade: target.Upgrade,
	}
	const skipSchemas = true // checkValues has read them
	return chartutil.ToRenderValuesWithSchemaValidation(loaded, values, options, capabilities, skipSchemas)
}

func (c *Chart) readCRDs(loaded *chart.Chart) error {
	for _, crd := range loaded.CRDObjects() {
		objects, err := parseRendered(crd.Filename, crd.File.Data)
		switch {
		case c.skipCRDs: // nothing installs them, so a fault in one is no problem
			c.SkippedCRDs = append(c.SkippedCRDs, objects...)
		case err != nil:
			return err
		default:
			c.CRDs = append(c.CRDs, objects...)
		}
	}
	return nil
}

// takeRendered sets the release's objects and hooks, in Helm's order, from the engine's files.
func (rel *Release) takeRendered(files map[string]string) error {
	maps.DeleteFunc(files, func(name, _ string) bool { return strings.HasSuffix(name, "NOTES.txt") })
	rel.Chart.overlooked = nil
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if slices.ContainsFunc(helmDocuments(files[name]), dropsAnObject) {
			rel.Chart.overlooked = append(rel.Chart.overlooked, name)
		}
	}
	hooks, manifests, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	rel.Objects, rel.Chart.Hooks = nil, nil
	for _, manifest := range manifests {
		objects, parseErr := parseRendered(manifest.Name, []byte(manifest.Content+"\n"))
		rel.Objects, err = append(rel.Objects, objects...), cmp.Or(err, parseErr)
	}
	for _, hook := range hooks {
		objects, parseErr := parseRendered(hook.Path, []byte(hook.Manifest))
		rel.Chart.Hooks, err = append(rel.Chart.Hooks, objects...), cmp.Or(err, parseErr)
	}
	return err
}

func helmDocuments(text string) []string {
	return slices.Collect(maps.Values(releaseutil.SplitManifests(text)))
}

func dropsAnObject(document string) bool { return len(overlooked("", []byte(document))) > 0 }

func parseRendered(file string, text []byte) ([]object.Object, error) {
	objects, err := ParseAsHelm(file, text)
	for i := range objects {
		objects[i].From.Line = 0 // a line of the output means nothing in the template
	}
	return objects, err
}
