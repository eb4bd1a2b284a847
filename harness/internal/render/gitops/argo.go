package gitops

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

type applicationSpec struct {
	Source         *argoSource
	Sources        []argoSource
	SourceHydrator struct{ DrySource *argoSource }
	Project        string
	Destination    struct{ Server, Name, Namespace string }
	SyncPolicy     struct {
		Automated   struct{ Prune bool }
		SyncOptions []string
	}
}

func (spec applicationSpec) sources() []argoSource {
	switch {
	case spec.SourceHydrator.DrySource != nil:
		return []argoSource{*spec.SourceHydrator.DrySource}
	case len(spec.Sources) == 0 && spec.Source != nil:
		return []argoSource{*spec.Source}
	}
	return spec.Sources
}

var applicationFields = fieldRules{
	versions: []string{"v1alpha1"},
	read:     reflect.TypeFor[applicationSpec](),
	harmless: []string{"info", "revisionHistoryLimit", "syncPolicy.retry", "source.name", "sources.name"},
	// Turning on automated or prune applies, or deletes, all that was held back until then.
	notSimulated: []string{
		"sourceHydrator.syncSource", "sourceHydrator.hydrateTo",
		"project", "destination.server", "destination.name", "ignoreDifferences", "syncPolicy",
		"source.helm.version", "source.helm.passCredentials", "source.helm.skipTests", "source.kustomize.version",
		"sources.helm.version", "sources.helm.passCredentials", "sources.helm.skipTests", "sources.kustomize.version",
	},
	simulatedValues: methodOptions,
}

type argoSource struct {
	RepoURL, TargetRevision, Path, Chart, Ref string

	Helm      *argoHelm
	Kustomize argoKustomize
	Directory *argoDirectory
	Plugin    map[string]any
}

type argoDirectory struct {
	Recurse          bool
	Include, Exclude string
	Jsonnet          struct {
		Libs    []string
		ExtVars []map[string]any
		TLAs    []map[string]any `json:"tlas"`
	}
}

type argoKustomize struct {
	Namespace, NamePrefix, NameSuffix           string
	CommonLabels, CommonAnnotations             map[string]string
	LabelWithoutSelector, LabelIncludeTemplates bool
	CommonAnnotationsEnvsubst                   bool
	Images, Components                          []string
	Patches                                     []types.Patch
	Replicas                                    []struct {
		Name  string
		Count intstr.IntOrString
	}
}

// application is an Application that is being read.
type application struct {
	declaration
	sources []argoSource
	project string
}

func (r *reader) application(ctx context.Context, d declaration) error {
	var spec applicationSpec
	if err := decodeSpec(d.Object, &spec); err != nil {
		return err
	}
	rel := d.release
	rel.namespace = spec.Destination.Namespace
	applyAsArgoCD(rel, spec.SyncPolicy.Automated.Prune, spec.SyncPolicy.SyncOptions)
	rel.cascades = slices.ContainsFunc(d.GetFinalizers(), func(name string) bool {
		return strings.HasPrefix(name, "resources-finalizer.argocd.argoproj.io")
	})
	rel.cluster = cmp.Or(spec.Destination.Name, spec.Destination.Server)
	if rel.cluster == "in-cluster" || strings.HasPrefix(rel.cluster, "https://kubernetes.default.svc") {
		rel.cluster = ""
	}
	app := application{d, spec.sources(), spec.Project}
	if len(app.sources) == 0 {
		return errors.New("it has no source")
	}
	var objects []object.Object
	for _, s := range app.sources {
		more, err := r.argoSource(ctx, app, s)
		if err != nil {
			r.watchSources(ctx, app)
			return err
		}
		objects = object.Overlay(objects, more)
	}
	r.assignObjects(rel, objects)
	return nil
}

// watchSources takes in the local files that an Application names, when it cannot be read.
func (r *reader) watchSources(ctx context.Context, app application) {
	for _, s := range app.sources {
		var paths []string
		if s.Chart == "" && s.Path != "" {
			paths = append(paths, s.Path)
			paths = append(paths, cmp.Or(s.Directory, &argoDirectory{}).Jsonnet.Libs...)
		}
		for _, component := range s.Kustomize.Components {
			paths = append(paths, filepath.Join(s.Path, component))
		}
		for _, inside := range paths {
			if found, err := r.open(ctx, app.release, s.git(), inside); err == nil {
				r.watch(app.release, found)
			}
		}
		options := cmp.Or(s.Helm, &argoHelm{})
		names := slices.Clone(options.ValueFiles)
		for _, p := range options.FileParameters {
			names = append(names, p.Path)
		}
		for _, name := range names {
			if file, err := r.argoPath(ctx, app, s, name); err == nil {
				r.watch(app.release, fixedFolder(file))
			}
		}
	}
}

// generatePaths is the annotation with which an Application names all the paths that it is made from.
const generatePaths = "argocd.argoproj.io/manifest-generate-paths"

// pluginMayRead takes a plugin to read any file, since it is given the whole repository.
func (r *reader) pluginMayRead(app application, dir string) func(file string) bool {
	if app.Annotation(generatePaths) == "" {
		return anyFile
	}
	for path := range strings.SplitSeq(app.Annotation(generatePaths), ";") {
		from := dir
		if path = strings.TrimSpace(path); strings.HasPrefix(path, "/") {
			from = r.files.root
		}
		r.watch(app.release, filepath.Join(from, fixedFolder(path)))
	}
	return nil
}

var fixedRevision = regexp.MustCompile(`^([0-9a-f]{7,64}|[v^~<>=\s]*\d+\.[\d*x]+.*|refs/tags/.*)$`)

func (s argoSource) git() gitSource {
	return gitSource{url: s.RepoURL, revision: s.TargetRevision, pinned: fixedRevision.MatchString(s.TargetRevision)}
}

// argoSource gives a source's objects, or adds its chart to the release.
func (r *reader) argoSource(ctx context.Context, app application, s argoSource) ([]object.Object, error) {
	rel := app.release
	if s.Plugin == nil && (s.Chart != "" || strings.HasPrefix(s.RepoURL, "oci://")) {
		return nil, r.argoChart(ctx, app, s, s.remoteChart())
	}
	if s.Ref != "" && s.Path == "" {
		return nil, nil
	}
	dir, err := r.open(ctx, rel, s.git(), s.Path)
	if err != nil {
		return nil, err
	}
	if !input.IsFolder(dir) {
		return nil, fmt.Errorf("its path %s is not a folder of the repository", s.Path)
	}
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + rel.name + ".yaml"} {
		if err := r.overrideSource(ctx, rel, filepath.Join(dir, name), &s); err != nil {
			return nil, fmt.Errorf("%s: %w", filepath.Join(s.Path, name), err)
		}
	}
	var result built
	switch file := source.KustomizationIn(dir); {
	case s.Plugin != nil || hasPluginFiles(dir):
		r.claim(rel, dir)
		return nil, elsewhereError{where: "a plugin", advice: renderIt, mayRead: r.pluginMayRead(app, dir)}
	case s.Directory == nil && source.IsChartFolder(dir) && (file == "" || s.Helm != nil):
		return nil, r.argoChart(ctx, app, s, scenario.Helm{Chart: scenario.Text{Value: dir}})
	case s.Directory == nil && file != "":
		result = r.kustomize(ctx, file, s.Kustomize.edit(app.expander(s)))
	default:
		result = r.argoDirectory(ctx, rel, dir, *cmp.Or(s.Directory, &argoDirectory{}))
	}
	r.claim(rel, result.files...)
	if result.err != nil {
		r.watch(rel, result.files...)
	}
	return result.objects, result.err
}

// overrideSource lays a .argocd-source.yaml over a source, if there is one.
func (r *reader) overrideSource(ctx context.Context, rel *release, file string, s *argoSource) error {
	if !exists(file) {
		return nil
	}
	r.claim(rel, file)
	data, err := r.fetcher.Read(ctx, file)
	if err != nil {
		return err
	}
	overrides, err := source.ParseValues(file, data)
	if err != nil {
		return err
	}
	// Its fields are held against the same rules as the Application's own.
	setting := object.New(map[string]any{
		"apiVersion": "argoproj.io/v1alpha1", "kind": "Application",
		"metadata": map[string]any{"name": filepath.Base(file), "namespace": rel.name},
		"spec":     map[string]any{"source": map[string]any(overrides)},
	}, r.position(input.Pos{File: file}))
	r.settings[setting.Ref()] = setting
	return source.Decode(overrides, s)
}

// hasPluginFiles reports whether a folder is for a tool that Argo CD would find a plugin for.
func hasPluginFiles(dir string) bool {
	return slices.ContainsFunc([]string{"helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d", "cue.mod", "kcl.mod"},
		func(name string) bool { return exists(filepath.Join(dir, name)) })
}

// skipMarker keeps Argo CD from reading a file of a directory.
var skipMarker = []byte("+argocd:skip-file-rendering")

func (r *reader) argoDirectory(ctx context.Context, rel *release, dir string, options argoDirectory) (result built) {
	include, err := glob.Compile(cmp.Or(options.Include, "*"))
	if err != nil {
		return built{err: fmt.Errorf("directory.include: %w", err)}
	}
	exclude, err := glob.Compile(cmp.Or(options.Exclude, "/"))
	if err != nil {
		return built{err: fmt.Errorf("directory.exclude: %w", err)}
	}
	r.folders = append(r.folders, dir)
	for _, entry := range search(dir, func(folder string) bool { return folder != dir && !options.Recurse }) {
		name := filepath.ToSlash(below(dir, entry.Path))
		switch {
		case errors.Is(entry.Err, input.ErrEmptyFolder):
			r.skipEntry(rel.id, entry)
		case entry.IsFolder:
			result.err = cmp.Or(result.err, entry.Err)
		case !include.Match(name) || exclude.Match(name) || !options.Recurse && strings.Contains(name, "/"):
		case input.HasExtension(name, ".jsonnet") && !entry.Hidden:
			result.err = elsewhereError{where: "Jsonnet", advice: renderIt}
		case entry.Hidden || !input.IsDataFile(name):
			r.skipEntry(rel.id, entry)
		case entry.Err != nil:
			result.err = cmp.Or(result.err, entry.Err)
		default:
			if text, err := r.fetcher.Read(ctx, entry.Path); err == nil && bytes.Contains(text, skipMarker) {
				result.files = append(result.files, entry.Path)
				continue
			}
			p := r.file(ctx, entry.Path)
			result = built{append(result.objects, p.objects...), append(result.files, p.files...), cmp.Or(result.err, p.err)}
		}
	}
	r.nameReplaced(rel, result.objects)
	return result
}

func (k argoKustomize) edit(expand func(string) string) *edit {
	expandValues := func(pairs map[string]string) {
		for key, value := range pairs {
			pairs[key] = expand(value)
		}
	}
	expandValues(k.CommonLabels)
	if k.CommonAnnotationsEnvsubst {
		expandValues(k.CommonAnnotations)
	}
	e := &edit{
		Namespace: k.Namespace, NamePrefix: k.NamePrefix, NameSuffix: k.NameSuffix,
		Patches: k.Patches, Components: k.Components, Annotations: k.CommonAnnotations,
	}
	if len(k.CommonLabels) > 0 {
		e.Labels = []types.Label{{Pairs: k.CommonLabels, IncludeSelectors: !k.LabelWithoutSelector, IncludeTemplates: k.LabelIncludeTemplates}}
	}
	for _, replicas := range k.Replicas {
		e.Replicas = append(e.Replicas, types.Replica{Name: replicas.Name, Count: int64(replicas.Count.IntValue())})
	}
	for _, image := range k.Images {
		e.Images = append(e.Images, parseImage(expand(image)))
	}
	return e
}

// parseImage reads [NAME=]IMAGE[:TAG][@DIGEST], as kustomize edit set image does.
func parseImage(text string) (image types.Image) {
	name, target, renames := strings.Cut(text, "=")
	if !renames {
		target = name
	}
	image.Name, image.NewTag, image.Digest = object.SplitImage(target)
	if renames {
		image.Name, image.NewName = name, image.Name
	}
	return image
}
