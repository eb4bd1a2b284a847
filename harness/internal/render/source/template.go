package source

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/render/helm"
)

// prepare loads the chart with its values, and learns the secrets among them.
func (c *Chart) prepare() (*helm.Prepared, error) {
	secret.Learn(map[string]any(c.values))
	prepared, err := c.Helm.Prepare(c.Inputs())
	if err != nil {
		return nil, secret.Error(err)
	}
	for _, defaults := range prepared.Chart.Defaults() {
		secret.Learn(defaults)
	}
	return prepared, nil
}

// render gives the text of each template, as an install or an upgrade would have it.
func (rel *Release) render(ctx context.Context, prepared *helm.Prepared, cluster helm.Lookup) (map[string]string, error) {
	target := rel.Chart.target
	files, err := prepared.Render(ctx, helm.Target{
		Release: rel.Chart.Release, Namespace: rel.Namespace, IsUpgrade: target.Upgrade, Kubernetes: target.Kubernetes,
		APIs: slices.Concat(
			Kubernetes{Version: target.Kubernetes, OptIn: target.Cluster.OptIn}.apis(),
			target.APIs, servedBy(target.Cluster.Applied), servedBy(rel.Chart.CRDs),
		),
	}, cluster)
	if _, ok := errors.AsType[helm.ProcessError](err); ok {
		return nil, UnreachableError{err} // it is not bad input
	}
	return files, secret.Error(err)
}

func (c *Chart) readCRDs(prepared *helm.Prepared) error {
	c.CRDs, c.SkippedCRDs = nil, nil
	for _, crd := range prepared.CRDs {
		objects, err := parseRendered(crd.Name, crd.Data)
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
		if slices.ContainsFunc(rel.Chart.Helm.Split(files[name]), dropsAnObject) {
			rel.Chart.overlooked = append(rel.Chart.overlooked, name)
		}
	}
	manifests, hooks, err := rel.Chart.Helm.Sort(files)
	rel.Objects, rel.Chart.Hooks, rel.Chart.Documents = nil, nil, slices.Concat(manifests, hooks)
	for _, manifest := range manifests {
		objects, parseErr := parseRendered(manifest.Template, []byte(manifest.Text))
		rel.Objects, err = append(rel.Objects, objects...), cmp.Or(err, parseErr)
	}
	for _, hook := range hooks {
		objects, parseErr := parseRendered(hook.Template, []byte(hook.Text))
		rel.Chart.Hooks, err = append(rel.Chart.Hooks, objects...), cmp.Or(err, parseErr)
	}
	return err
}

func dropsAnObject(document string) bool { return len(overlooked("", []byte(document))) > 0 }

func parseRendered(file string, text []byte) ([]object.Object, error) {
	objects, err := ParseAsHelm(file, text)
	for i := range objects {
		objects[i].From.Line = 0 // a line of the output means nothing in the template
	}
	return objects, err
}

// drawnKeys renders a chart again, and gives the keys of its Secrets that then have another value, as NAME/KEY.
func (rel *Release) drawnKeys(ctx context.Context) (keys []string) {
	isSecret := func(o object.Object) bool { return o.Is("Secret") }
	again := Release{Namespace: rel.Namespace, Chart: new(*rel.Chart)}
	if !slices.ContainsFunc(rel.Objects, isSecret) || again.template(ctx) != nil {
		return nil
	}
	for _, o := range rel.Objects {
		i := slices.IndexFunc(again.Objects, func(other object.Object) bool { return other.Key() == o.Key() })
		for key, value := range object.SecretData(o) {
			if i >= 0 && !bytes.Equal(value, object.SecretData(again.Objects[i])[key]) {
				keys = append(keys, o.GetName()+"/"+key)
			}
		}
	}
	return keys
}
