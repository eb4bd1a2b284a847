package gitops

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/render/revision"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

const giveCluster = "give the folder of the whole cluster as the path, and choose releases with --only"

// nameOutside records what acts on the path from elsewhere in the repository, when the path is a part of a cluster's
// tree. That is not followed: several clusters may deploy one folder, each in its own way.
func (r *reader) nameOutside(ctx context.Context, readBy map[string][]string) error {
	if r.files.repository == nil || !exists(r.files.path) || IsChart(r.files.path) || len(r.problems) > 0 {
		return nil
	}
	objects, err := r.objectsOutside(ctx, readBy, "toolkit.fluxcd.io/", "argoproj.io/")
	if err != nil {
		return err
	}
	isPart, byRef := false, map[object.Ref]object.Object{}
	for _, o := range slices.Backward(objects) { // the first of one name counts
		byRef[o.Ref()] = o
	}
	for _, o := range objects {
		if !isDeclaration(o) || r.byID[o.String()] != nil {
			continue
		}
		deploys, fields := r.fluxActs(o, byRef)
		if o.GetKind() == "Application" {
			deploys, fields = r.argoActs(o)
		}
		isPart = isPart || deploys
		for _, f := range fields {
			r.nameActing(o, f)
		}
	}
	if !isPart {
		return nil
	}
	return r.nameLacked(ctx, readBy)
}

// field is a part of a declaration that changes the objects which it deploys.
type field struct {
	name, digest string
	// noEffect is true if it would leave every object at the path as it is.
	noEffect bool
}

func (r *reader) nameActing(o object.Object, f field) {
	what := fmt.Sprintf("%s deploys this path from outside it, so the objects go without its %s", o.String(), f.name)
	if f.name == "postBuild" {
		what += ", and each ${VARIABLE} stays as written"
	}
	r.cannotRead(o, unread{
		Unread: Unread{What: what, Advice: giveCluster}, field: f.name, digest: f.digest, isOutside: true, noEffect: f.noEffect,
	})
}

// fluxActs tells whether a Kustomization deploys the path, and what it changes there. others may hold its source.
func (r *reader) fluxActs(o object.Object, others map[object.Ref]object.Object) (deploys bool, fields []field) {
	var spec kustomizationSpec
	if o.GetKind() != "Kustomization" || decodeSpec(o, &spec) != nil || spec.SourceRef.Kind != "GitRepository" {
		return false, nil
	}
	git := gitSource{isOwn: true}
	if declared, found := others[spec.SourceRef.from(o)]; found {
		var repository gitRepository
		_ = decodeSpec(declared, &repository) // with no URL, its path decides
		git = gitSource{url: repository.URL, isOwn: spec.SourceRef.Name == fluxSystem}
	}
	if !r.deploysPath(git, spec.Path) {
		return false, nil
	}
	written, _ := o.Object["spec"].(map[string]any)
	for _, name := range []string{
		"targetNamespace", "patches", "patchesStrategicMerge", "patchesJson6902", "images", "components",
		"namePrefix", "nameSuffix", "commonMetadata", "postBuild",
	} {
		if written[name] == nil {
			continue
		}
		noEffect := name == "targetNamespace" && r.isAllIn(spec.TargetNamespace) || name == "postBuild" && !r.hasVariables()
		fields = append(fields, field{name, digest(written[name]), noEffect})
	}
	if spec.PostBuild != nil && r.hasVariables() {
		for _, ref := range spec.PostBuild.SubstituteFrom {
			r.lacked = append(r.lacked, ref.from(o))
		}
	}
	return true, fields
}

// argoActs is fluxActs for an Application.
func (r *reader) argoActs(o object.Object) (deploys bool, fields []field) {
	var spec applicationSpec
	if decodeSpec(o, &spec) != nil {
		return false, nil
	}
	for _, s := range spec.sources() {
		if s.Path == "" || !r.deploysPath(s.git(), s.Path) {
			continue
		}
		deploys = true
		if e := s.Kustomize.edit(strings.Clone); !e.isEmpty() {
			fields = append(fields, field{name: "kustomize options", digest: digest(e)})
		}
		if s.Plugin != nil {
			fields = append(fields, field{name: "plugin", digest: digest(s.Plugin)})
		}
	}
	namespace := spec.Destination.Namespace
	namesNone := func(o object.Object) bool { return o.GetNamespace() == "" && !object.Scopes(nil).IsClusterWide(o) }
	if deploys && namespace != "" {
		noEffect := namespace == cmp.Or(r.Namespace, "default") || !slices.ContainsFunc(r.rootObjects(), namesNone)
		fields = append(fields, field{"destination namespace", namespace, noEffect})
	}
	return deploys, fields
}

// rootObjects gives the objects that were read straight from the path, and so had nothing done to them.
func (r *reader) rootObjects() []object.Object {
	root := r.byID[rootID]
	objects := slices.Concat(root.objects, root.split.objects)
	for _, o := range r.settings {
		if rel := r.byID[o.String()]; rel == nil || rel.parent == root {
			objects = append(objects, o)
		}
	}
	return objects
}

func (r *reader) isAllIn(namespace string) bool {
	return !slices.ContainsFunc(r.rootObjects(), func(o object.Object) bool {
		own := object.Scopes(nil).Place(o, r.Namespace).GetNamespace()
		return own != "" && own != namespace
	})
}

func (r *reader) hasVariables() bool {
	return slices.ContainsFunc(r.rootObjects(), func(o object.Object) bool {
		text, _ := json.Marshal(o.Object) // it came from JSON
		return strings.Contains(string(text), "${")
	})
}

// deploysPath reports whether a folder of a Git source takes in any of the path.
func (r *reader) deploysPath(git gitSource, inside string) bool {
	dir := filepath.Join(r.files.root, inside)
	isThis := git.isOwn || r.isThis(git.url) || r.mayBeThis(git, dir)
	return isThis && r.reachesPath(dir, map[string]bool{})
}

// reachesPath follows kustomizations by their paths alone, since a build of each would be slow, and may download.
func (r *reader) reachesPath(path string, seen map[string]bool) bool {
	path = resolved(path)
	if seen[path] || !exists(path) {
		return false
	}
	seen[path] = true
	file := source.KustomizationIn(path)
	if isWithin(r.files.path, path) || file == r.files.path || file == "" && isWithin(path, r.files.path) {
		return true
	}
	var next []string
	if file != "" {
		k := kustomizationAt(file)
		for _, name := range slices.Concat(k.Resources, k.Components) {
			next = append(next, filepath.Join(path, name))
		}
	} else if input.IsFolder(path) {
		for _, entry := range search(path, func(dir string) bool { return source.KustomizationIn(dir) != "" }) {
			if entry.IsFolder {
				next = append(next, entry.Path)
			}
		}
	}
	return slices.ContainsFunc(next, func(path string) bool { return r.reachesPath(path, seen) })
}

// kustomizationAt is empty for a file that cannot be read, which deploys nothing.
func kustomizationAt(file string) (k types.Kustomization) {
	data, _ := input.ReadFile(file, longestText)
	_ = k.Unmarshal(input.ToUTF8(data))
	k.FixKustomization()
	return k
}

// nameLacked records each source, ConfigMap and Secret that the path lacks, and that the repository has.
// It goes by kind and name, since a kustomization may give the namespace.
func (r *reader) nameLacked(ctx context.Context, readBy map[string][]string) error {
	slices.SortFunc(r.lacked, func(a, b object.Ref) int { return cmp.Compare(a.String(), b.String()) })
	for _, ref := range slices.Compact(r.lacked) {
		if ref == bootstrapSource {
			continue
		}
		objects, err := r.objectsOutside(ctx, readBy, ref.Name)
		if err != nil {
			return err
		}
		id := ref.String()
		for _, o := range objects {
			if object.Scopes(nil).Place(o, ref.Namespace).Ref() != ref {
				continue
			}
			r.unread = slices.DeleteFunc(r.unread, func(u unread) bool { return u.id == id && u.digest == "" })
			r.cannotRead(o, unread{
				Unread: Unread{What: id + " is needed, and is not under this path", Advice: giveCluster},
				id:     id, digest: significantFields(o), isOutside: true,
			})
		}
	}
	return nil
}

// objectsOutside gives the objects of the files that hold any of the texts, and that the tree does not read.
// A kustomization gives those that it generates, if one of the texts is a name among them.
func (r *reader) objectsOutside(ctx context.Context, readBy map[string][]string, texts ...string) (objects []object.Object, err error) {
	files, err := revision.YAMLWith(ctx, r.files.repositoryRoot, r.files.copy != nil, texts...)
	if err != nil {
		return nil, fmt.Errorf("searching the repository for what deploys %s: %w", r.GitOps.Value, err)
	}
	for _, name := range files {
		file := filepath.Join(r.files.repositoryRoot, name)
		if readBy[file] != nil || isWithin(r.files.path, file) {
			continue
		}
		data, _ := input.ReadFile(file, longestText)
		more, _ := r.parse(source.Relative(file), data) // a chart's template holds none
		if source.KustomizationIn(filepath.Dir(file)) == file {
			more = r.generated(ctx, file, texts)
		}
		for _, o := range more {
			o.From = r.position(o.From)
			objects = append(objects, o)
		}
	}
	return objects, nil
}

func (r *reader) generated(ctx context.Context, file string, names []string) []object.Object {
	k := kustomizationAt(file)
	maps := slices.DeleteFunc(k.ConfigMapGenerator, func(g types.ConfigMapArgs) bool { return !slices.Contains(names, g.Name) })
	secrets := slices.DeleteFunc(k.SecretGenerator, func(g types.SecretArgs) bool { return !slices.Contains(names, g.Name) })
	if len(maps)+len(secrets) == 0 {
		return nil
	}
	for i := range maps {
		maps[i].Behavior = "" // it is built without its base
	}
	for i := range secrets {
		secrets[i].Behavior = ""
	}
	build := r.newBuild(nil)
	build.Edit = func(only *types.Kustomization) {
		*only = types.Kustomization{
			ConfigMapGenerator: maps, SecretGenerator: secrets, GeneratorOptions: &types.GeneratorOptions{DisableNameSuffixHash: true},
		}
	}
	objects, _ := build.File(ctx, file) // one that fails generates nothing
	return objects
}
