package gitops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/gobwas/glob"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

type applicationSpec struct {
	Source      *argoSource
	Sources     []argoSource
	Destination struct{ Server, Name, Namespace string }
	SyncPolicy  struct {
		Automated   struct{ Prune bool }
		SyncOptions []string
	}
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
}

type argoKustomize struct {
	Namespace, NamePrefix, NameSuffix           string
	CommonLabels, CommonAnnotations             map[string]string
	LabelWithoutSelector, LabelIncludeTemplates bool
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
}

func (r *reader) application(ctx context.Context, d declaration) error {
	var spec applicationSpec
	if err := d.spec(&spec); err != nil {
		return err
	}
	u := d.unit
	u.namespace = spec.Destination.Namespace
	u.deployed = scenario.Deployed{
		Tool: scenario.ArgoCD, Prune: spec.SyncPolicy.Automated.Prune, Force: slices.Contains(spec.SyncPolicy.SyncOptions, "Force=true"),
	}
	u.cascades = slices.ContainsFunc(d.GetFinalizers(), func(name string) bool {
		return strings.HasPrefix(name, "resources-finalizer.argocd.argoproj.io")
	})
	u.cluster = cmp.Or(spec.Destination.Name, spec.Destination.Server)
	if u.cluster == "in-cluster" || strings.HasPrefix(u.cluster, "https://kubernetes.default.svc") {
		u.cluster = ""
	}
	app := application{d, spec.Sources}
	if len(spec.Sources) == 0 && spec.Source == nil {
		return errors.New("it has no source")
	} else if len(spec.Sources) == 0 {
		app.sources = []argoSource{*spec.Source}
	}
	var objects []object.Object
	for _, s := range app.sources {
		more, err := r.argoSource(ctx, app, s)
		if err != nil {
			return err
		}
		objects = overlayNamed(objects, more)
	}
	r.sortOut(u, objects)
	return nil
}

// overlayNamed lets a later source replace an earlier one's object. A hook may have only the start of a name.
func overlayNamed(base, top []object.Object) []object.Object {
	top = slices.Clone(top)
	for i, o := range top {
		if o.GetName() == "" {
			top[i] = o.Copy()
			top[i].SetName(o.GetGenerateName() + "hook")
		}
	}
	return object.Overlay(base, top)
}

var fixedRevision = regexp.MustCompile(`^([0-9a-f]{7,64}|[v^~<>=\s]*\d+\.[\d*x]+.*|refs/tags/.*)$`)

func (s argoSource) git() gitSource {
	return gitSource{url: s.RepoURL, revision: s.TargetRevision, pinned: fixedRevision.MatchString(s.TargetRevision)}
}

// argoSource gives a source's objects, or adds its chart to the unit.
func (r *reader) argoSource(ctx context.Context, app application, s argoSource) ([]object.Object, error) {
	u := app.unit
	if s.Plugin == nil && (s.Chart != "" || strings.HasPrefix(s.RepoURL, "oci://")) {
		return nil, r.argoChart(ctx, app, s, s.remoteChart())
	}
	if s.Ref != "" && s.Path == "" {
		return nil, nil
	}
	dir, err := r.open(ctx, u, s.git(), s.Path)
	if err != nil {
		return nil, err
	}
	if !input.IsFolder(dir) {
		return nil, fmt.Errorf("its path %s is not a folder of the repository", s.Path)
	}
	for _, name := range []string{".argocd-source.yaml", ".argocd-source-" + u.name + ".yaml"} {
		if data, err := os.ReadFile(filepath.Join(dir, name)); err == nil {
			r.claim(u, filepath.Join(dir, name))
			if err := yaml.Unmarshal(input.ToUTF8(data), &s); err != nil {
				return nil, fmt.Errorf("%s: %w", filepath.Join(s.Path, name), err)
			}
		}
	}
	var result built
	switch file := source.KustomizationIn(dir); {
	case s.Plugin != nil || hasPluginFiles(dir):
		r.claim(u, dir)
		return nil, elsewhereError{where: "a plugin", advice: renderIt, source: r.watch(dir)}
	case s.Directory == nil && source.IsChartFolder(dir) && (file == "" || s.Helm != nil):
		return nil, r.argoChart(ctx, app, s, scenario.Helm{Chart: scenario.Text{Value: dir}})
	case s.Directory == nil && file != "":
		result = r.kustomize(ctx, file, s.Kustomize.edit())
	default:
		result = r.argoDirectory(ctx, u, dir, *cmp.Or(s.Directory, &argoDirectory{}))
	}
	r.claim(u, result.files...)
	if result.err != nil {
		u.files += r.watch(dir)
	}
	return result.objects, result.err
}

// hasPluginFiles reports whether a folder is for a tool that Argo CD would find a plugin for.
func hasPluginFiles(dir string) bool {
	return slices.ContainsFunc([]string{"helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d", "cue.mod", "kcl.mod"},
		func(name string) bool { return exists(filepath.Join(dir, name)) })
}

func (r *reader) argoDirectory(ctx context.Context, u *unit, dir string, options argoDirectory) (result built) {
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
			r.passOver(u.id, entry)
		case entry.IsFolder:
			result.err = cmp.Or(result.err, entry.Err)
		case !include.Match(name) || exclude.Match(name) || !options.Recurse && strings.Contains(name, "/"):
		case input.HasExtension(name, ".jsonnet") && !entry.Hidden:
			result.err = elsewhereError{where: "Jsonnet", advice: renderIt, source: r.watch(dir)}
		case entry.Hidden || !input.IsDataFile(name):
			r.passOver(u.id, entry)
		case entry.Err != nil:
			result.err = cmp.Or(result.err, entry.Err)
		default:
			p := r.file(ctx, entry.Path)
			result = built{append(result.objects, p.objects...), append(result.files, p.files...), cmp.Or(result.err, p.err)}
		}
	}
	r.nameReplaced(u, result.objects)
	return result
}

func (k argoKustomize) edit() *edit {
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
		e.Images = append(e.Images, parseImage(image))
	}
	return e
}

// parseImage reads [NAME=]IMAGE[:TAG][@DIGEST], as kustomize edit set image does.
func parseImage(text string) (image types.Image) {
	name, target, renames := strings.Cut(text, "=")
	if !renames {
		target = name
	}
	target, image.Digest, _ = strings.Cut(target, "@")
	if i := strings.LastIndexByte(target, ':'); i > strings.LastIndexByte(target, '/') {
		target, image.NewTag = target[:i], target[i+1:]
	}
	image.Name = target
	if renames {
		image.Name, image.NewName = name, target
	}
	return image
}
