package helm

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"time"

	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/engine"
	"helm.sh/helm/v3/pkg/kube"
	"helm.sh/helm/v3/pkg/releaseutil"
	engine4 "helm.sh/helm/v4/pkg/engine"
)

// Helm 4 takes over the fields of a manager of its own name, when a release moves to server-side apply.
func init() { kube.ManagedFieldsManager = FieldManager }

type helm3 struct{}

func (helm3) load(files []*File) (*chart.Chart, error) {
	buffered := make([]*loader.BufferedFile, len(files))
	for i, file := range files {
		buffered[i] = &loader.BufferedFile{Name: file.Name, Data: file.Data}
	}
	return loader.LoadFiles(buffered)
}

func (h helm3) prepare(files []*File, values map[string]any) (*Prepared, error) {
	loaded, err := h.load(files)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependenciesWithMerge(loaded, values); err != nil {
		return nil, err
	}
	p := &Prepared{Major: V3, Chart: h.pack(loaded)}
	for _, crd := range loaded.CRDObjects() {
		p.CRDs = append(p.CRDs, &File{Name: crd.Filename, Data: crd.File.Data})
	}
	p.Values, err = chartutil.CoalesceValues(loaded, values)
	return p, err
}

func (h helm3) pack(c *chart.Chart) *Chart {
	convert := func(files []*chart.File) (converted []*File) {
		for _, file := range files {
			converted = append(converted, &File{Name: file.Name, Data: file.Data})
		}
		return converted
	}
	metadata, _ := json.Marshal(c.Metadata) // it came from JSON
	packed := &Chart{
		Name: c.Name(), KubeVersion: c.Metadata.KubeVersion, Metadata: metadata,
		Templates: convert(c.Templates), Files: convert(c.Files), Schema: c.Schema, defaults: c.Values,
	}
	for _, sub := range c.Dependencies() {
		packed.Subcharts = append(packed.Subcharts, h.pack(sub))
	}
	return packed
}

func (h helm3) unpack(packed *Chart) *chart.Chart {
	convert := func(files []*File) (converted []*chart.File) {
		for _, file := range files {
			converted = append(converted, &chart.File{Name: file.Name, Data: file.Data})
		}
		return converted
	}
	c := &chart.Chart{Templates: convert(packed.Templates), Files: convert(packed.Files)}
	_ = json.Unmarshal(packed.Metadata, &c.Metadata) // pack wrote it
	for _, sub := range packed.Subcharts {
		c.AddDependency(h.unpack(sub))
	}
	return c
}

func (h helm3) render(r request, cluster engine4.ClientProvider) (map[string]string, error) {
	version, err := chartutil.ParseKubeVersion(r.Kubernetes)
	if err != nil {
		return nil, err
	}
	capabilities := chartutil.DefaultCapabilities.Copy()
	capabilities.KubeVersion, capabilities.APIVersions = *version, r.APIs
	scope := chartutil.Values{"Capabilities": capabilities, "Release": r.release(), "Values": chartutil.Values(r.values())}
	return engine.RenderWithClientProvider(h.unpack(r.Chart), scope, cluster)
}

func (helm3) split(file string) map[string]string { return releaseutil.SplitManifests(file) }

func (helm3) sort(files map[string]string) (manifests, hooks []Document, err error) {
	sortedHooks, sorted, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	for _, manifest := range sorted {
		manifests = append(manifests, Document{manifest.Name, manifest.Content + "\n"}) // as it is stored
	}
	for _, hook := range sortedHooks {
		hooks = append(hooks, Document{hook.Path, hook.Manifest})
	}
	return manifests, hooks, err
}

func (h helm3) run(ctx context.Context, a Action) (Stored, error) {
	config := &action.Configuration{}
	if err := config.Init(a.Cluster, a.Namespace, "secret", func(string, ...any) {}); err != nil {
		return Stored{}, err
	}
	config.KubeClient = hookEditor{kube.New(a.Cluster), a.Editor.Hook}
	if err := h.act(ctx, config, a); err != nil || a.Verb == Uninstall {
		return Stored{}, err
	}
	stored, err := config.Releases.Last(a.Release)
	if err != nil {
		return Stored{}, err
	}
	return Stored{stored.Version, stored.Manifest}, nil
}

func (h helm3) act(ctx context.Context, config *action.Configuration, a Action) error {
	switch a.Verb {
	case Uninstall:
		u := action.NewUninstall(config)
		u.Timeout, u.Wait, u.DeletionPropagation = timeout(ctx), true, "foreground"
		_, err := u.Run(a.Release)
		return err
	case Rollback:
		r := action.NewRollback(config)
		r.Timeout, r.Wait, r.WaitForJobs, r.Version = timeout(ctx), a.Wait, a.WaitForJobs, a.Revision
		return r.Run(a.Release)
	}
	loaded, err := h.load(a.Files)
	if err != nil {
		return err
	}
	if a.Verb == Upgrade {
		u := action.NewUpgrade(config)
		u.Timeout, u.Wait, u.WaitForJobs, u.Force = timeout(ctx), a.Wait, a.WaitForJobs, a.ForceReplace
		u.Namespace, u.PostRenderer, u.TakeOwnership, u.SkipSchemaValidation = a.Namespace, a.Editor, a.TakeOwnership, true
		u.ResetValues = true // or an upgrade with no values would get the old ones
		_, err = u.RunWithContext(ctx, a.Release, loaded, a.Values)
		return err
	}
	i := action.NewInstall(config)
	i.Timeout, i.Wait, i.WaitForJobs = timeout(ctx), a.Wait, a.WaitForJobs
	i.Namespace, i.PostRenderer, i.TakeOwnership, i.SkipSchemaValidation = a.Namespace, a.Editor, a.TakeOwnership, true
	i.ReleaseName, i.SkipCRDs = a.Release, true
	_, err = i.RunWithContext(ctx, loaded, a.Values)
	return err
}

// hookEditor edits hooks on their way to the cluster.
type hookEditor struct {
	*kube.Client
	edit func([]byte) ([]byte, error)
}

func (h hookEditor) Build(reader io.Reader, validate bool) (kube.ResourceList, error) {
	text, err := io.ReadAll(reader)
	if err == nil {
		text, err = h.edit(text)
	}
	if err != nil {
		return nil, err
	}
	return h.Client.Build(bytes.NewReader(text), validate)
}

// Create, Delete and WatchUntilReady accept a hook that a patch has removed, which Helm's own would refuse.
func (h hookEditor) Create(resources kube.ResourceList) (*kube.Result, error) {
	if len(resources) == 0 {
		return &kube.Result{}, nil
	}
	return h.Client.Create(resources)
}

func (h hookEditor) Delete(resources kube.ResourceList) (*kube.Result, []error) {
	if len(resources) == 0 {
		return &kube.Result{}, nil
	}
	return h.Client.Delete(resources)
}

func (h hookEditor) WatchUntilReady(resources kube.ResourceList, timeout time.Duration) error {
	if len(resources) == 0 {
		return nil
	}
	return h.Client.WatchUntilReady(resources, timeout)
}
