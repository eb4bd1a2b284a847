package helm

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"strconv"

	"helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/common/util"
	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/engine"
	"helm.sh/helm/v4/pkg/kube"
	"helm.sh/helm/v4/pkg/release"
	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
)

// The library takes the name of the program otherwise, and conflicts between managers depend on it.
func init() { kube.ManagedFieldsManager = FieldManager }

type helm4 struct{}

func (helm4) load(files []*File) (*chart.Chart, error) {
	buffered := make([]*archive.BufferedFile, len(files))
	for i, file := range files {
		buffered[i] = &archive.BufferedFile{Name: file.Name, Data: file.Data}
	}
	loaded, err := loader.LoadFiles(buffered)
	if err != nil {
		return nil, err
	}
	// The program decides this before it picks a loader.
	if version := loaded.Metadata.APIVersion; version != chart.APIVersionV1 && version != chart.APIVersionV2 {
		return nil, fmt.Errorf("chart %s has apiVersion %q, and Helm 4 takes only v1 and v2", loaded.Name(), version)
	}
	return loaded, nil
}

func (h helm4) prepare(files []*File, values map[string]any) (*Prepared, error) {
	loaded, err := h.load(files)
	if err != nil {
		return nil, err
	}
	if err := chartutil.ProcessDependencies(loaded, values); err != nil {
		return nil, err
	}
	p := &Prepared{Major: V4, Chart: h.pack(loaded)}
	for _, crd := range loaded.CRDObjects() {
		p.CRDs = append(p.CRDs, &File{Name: crd.Filename, Data: crd.File.Data})
	}
	p.Values, err = util.CoalesceValues(loaded, values)
	return p, err
}

func (h helm4) pack(c *chart.Chart) *Chart {
	metadata, _ := json.Marshal(c.Metadata) // it came from JSON
	packed := &Chart{
		Name: c.Name(), KubeVersion: c.Metadata.KubeVersion, Metadata: metadata,
		Templates: c.Templates, Files: c.Files, Schema: c.Schema, defaults: c.Values,
	}
	for _, sub := range c.Dependencies() {
		packed.Subcharts = append(packed.Subcharts, h.pack(sub))
	}
	return packed
}

func (h helm4) unpack(packed *Chart) *chart.Chart {
	c := &chart.Chart{Templates: packed.Templates, Files: packed.Files}
	_ = json.Unmarshal(packed.Metadata, &c.Metadata) // pack wrote it
	for _, sub := range packed.Subcharts {
		c.AddDependency(h.unpack(sub))
	}
	return c
}

func (h helm4) render(r request, cluster engine.ClientProvider) (map[string]string, error) {
	version, err := common.ParseKubeVersion(r.Kubernetes)
	if err != nil {
		return nil, err
	}
	capabilities := common.DefaultCapabilities.Copy()
	capabilities.KubeVersion, capabilities.APIVersions = *version, r.APIs
	scope := common.Values{"Capabilities": capabilities, "Release": r.release(), "Values": common.Values(r.values())}
	return engine.RenderWithClientProvider(h.unpack(r.Chart), scope, cluster)
}

func (helm4) split(file string) map[string]string { return releaseutil.SplitManifests(file) }

func (helm4) sort(files map[string]string) (manifests, hooks []Document, err error) {
	sortedHooks, sorted, err := releaseutil.SortManifests(files, nil, releaseutil.InstallOrder)
	for _, manifest := range sorted {
		manifests = append(manifests, Document{manifest.Name, manifest.Content})
	}
	for _, hook := range sortedHooks {
		hooks = append(hooks, Document{hook.Path, hook.Manifest})
	}
	return manifests, hooks, err
}

func (h helm4) run(ctx context.Context, a Action) (Stored, error) {
	config := action.NewConfiguration(action.ConfigurationSetLogger(slog.DiscardHandler))
	if err := config.Init(a.Cluster, a.Namespace, "secret"); err != nil {
		return Stored{}, err
	}
	if err := h.act(ctx, config, a); err != nil || a.Verb == Uninstall {
		return Stored{}, err
	}
	last, err := config.Releases.Last(a.Release)
	if err != nil {
		return Stored{}, err
	}
	stored, err := release.NewAccessor(last)
	if err != nil {
		return Stored{}, err
	}
	return Stored{stored.Version(), stored.Manifest()}, nil
}

func (h helm4) act(ctx context.Context, config *action.Configuration, a Action) error {
	wait, untilDone := kube.HookOnlyStrategy, []kube.WaitOption{kube.WithWaitContext(ctx)}
	if a.Wait {
		wait = kube.StatusWatcherStrategy
	}
	switch a.Verb {
	case Uninstall:
		u := action.NewUninstall(config)
		u.Timeout, u.WaitStrategy, u.WaitOptions = timeout(ctx), kube.StatusWatcherStrategy, untilDone
		u.DeletionPropagation = "foreground"
		_, err := u.Run(a.Release)
		return err
	case Rollback:
		r := action.NewRollback(config)
		r.Timeout, r.WaitStrategy, r.WaitOptions, r.WaitForJobs = timeout(ctx), wait, untilDone, a.WaitForJobs
		r.Version, r.ServerSideApply, r.ForceConflicts = a.Revision, strconv.FormatBool(a.ServerSide), a.ForceConflicts
		return r.Run(a.Release)
	}
	loaded, err := h.load(a.Files)
	if err != nil {
		return err
	}
	if a.Verb == Upgrade {
		u := action.NewUpgrade(config)
		u.Timeout, u.WaitStrategy, u.WaitOptions, u.WaitForJobs = timeout(ctx), wait, untilDone, a.WaitForJobs
		u.Namespace, u.PostRenderer, u.TakeOwnership, u.SkipSchemaValidation = a.Namespace, a.Editor, a.TakeOwnership, true
		u.ServerSideApply, u.ForceConflicts, u.ForceReplace = strconv.FormatBool(a.ServerSide), a.ForceConflicts, a.ForceReplace
		u.ResetValues = true // or an upgrade with no values would get the old ones
		_, err = u.RunWithContext(ctx, a.Release, loaded, a.Values)
		return err
	}
	i := action.NewInstall(config)
	i.Timeout, i.WaitStrategy, i.WaitOptions, i.WaitForJobs = timeout(ctx), wait, untilDone, a.WaitForJobs
	i.Namespace, i.PostRenderer, i.TakeOwnership, i.SkipSchemaValidation = a.Namespace, a.Editor, a.TakeOwnership, true
	i.ServerSideApply, i.ForceConflicts = a.ServerSide, a.ForceConflicts
	i.ReleaseName, i.SkipCRDs = a.Release, true
	_, err = i.RunWithContext(ctx, loaded, a.Values)
	return err
}
