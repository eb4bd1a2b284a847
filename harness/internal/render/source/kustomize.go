package source

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// Build is one run of kustomize. It writes nothing, and needs no helm program for helmCharts.
type Build struct {
	Fetcher *Fetcher
	Target  Target
	// Edit changes the first kustomization before it is built, as Flux and Argo CD do.
	Edit func(*types.Kustomization)
	// Unrestricted lets a kustomization name files outside its folder, as Flux does.
	Unrestricted bool
	// Rendered may be shared by builds. A chart with the same inputs then gives the same objects, random ones too.
	Rendered map[string][]object.Object

	// Files gets the files and chart folders that the build read.
	Files []string
}

// KustomizationIn gives the kustomization file of a folder, if it has one.
func KustomizationIn(dir string) string {
	for _, name := range konfig.RecognizedKustomizationFileNames() {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return ""
}

func (r *Renderer) kustomize(ctx context.Context, file string, in Inputs) ([]object.Object, error) {
	build := Build{Fetcher: r.Fetcher, Target: Target{Kubernetes: r.Kubernetes}}
	return build.newFiles(ctx, filesys.MakeFsOnDisk()).run(file, in)
}

// File builds a kustomization.
func (b *Build) File(ctx context.Context, file string) ([]object.Object, error) {
	return b.newFiles(ctx, filesys.MakeFsOnDisk()).run(file, Inputs{})
}

// Objects builds as if dir had a kustomization whose resources are the objects.
func (b *Build) Objects(ctx context.Context, dir string, objects []object.Object) ([]object.Object, error) {
	return b.newFiles(ctx, filesys.MakeFsOnDisk()).runOn(dir, objects)
}

// postRender lays each kustomization over the objects.
func postRender(objects []object.Object, kustomizations []scenario.Values) ([]object.Object, error) {
	for _, fields := range kustomizations {
		var k types.Kustomization
		if err := Decode(fields, &k); err != nil {
			return nil, fmt.Errorf("postRenderers: %w", err)
		}
		build := Build{Edit: func(into *types.Kustomization) {
			k.Resources = into.Resources
			*into = k
		}}
		var err error
		objects, err = build.newFiles(context.Background(), filesys.MakeFsInMemory()).runOn("/", objects)
		if err != nil {
			return nil, fmt.Errorf("postRenderers: %w", err)
		}
	}
	return objects, nil
}

// buildFiles is what kustomize sees: the real files, with kustomizations edited and charts rendered.
type buildFiles struct {
	filesys.FileSystem
	build *Build
	ctx   context.Context
	root  string
	// added holds files that are not on disk.
	added map[string][]byte
	// written holds the objects of each file, by kind, since kustomize's output does not say where they came from.
	written map[string][]object.Object
	// namespaces holds that of each kustomization, and of those that it is a resource of, by folder.
	namespaces map[string]string
	// fault is kept here, since kustomize takes a kustomization that it cannot read for one that is not there.
	fault error
}

func (b *Build) newFiles(ctx context.Context, disk filesys.FileSystem) *buildFiles {
	return &buildFiles{
		FileSystem: disk, build: b, ctx: ctx,
		added: map[string][]byte{}, written: map[string][]object.Object{}, namespaces: map[string]string{},
	}
}

func (f *buildFiles) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, ok := f.added[path]; ok {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	return f.FileSystem.CleanedAbs(path)
}

func (f *buildFiles) ReadFile(name string) ([]byte, error) {
	data, added := f.added[name]
	if !added {
		var err error
		if data, err = f.FileSystem.ReadFile(name); err != nil {
			return nil, err
		}
		f.build.Files = append(f.build.Files, name)
	}
	if slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(name)) {
		data, err := f.edit(name, input.ToUTF8(data))
		f.fault = cmp.Or(f.fault, err)
		return data, err
	}
	if !added {
		objects, _ := Parse(Relative(name), data) // a file for a ConfigMap holds none
		f.remember(objects)
	}
	return data, nil
}

// Relative shortens a path that is inside the working folder.
func Relative(path string) string {
	if here, err := os.Getwd(); err == nil {
		return strings.TrimPrefix(path, here+string(filepath.Separator))
	}
	return path
}

func (f *buildFiles) remember(objects []object.Object) {
	for _, o := range objects {
		f.written[o.GetKind()] = append(f.written[o.GetKind()], o)
	}
}

// add gives the name of a new file in dir that holds the objects.
func (f *buildFiles) add(dir string, objects []object.Object) (string, error) {
	text, err := object.Marshal(objects)
	if err != nil {
		return "", err
	}
	name := fmt.Sprintf(".rehearse-%d.yaml", len(f.added))
	f.added[filepath.Join(dir, name)] = text.Bytes()
	f.remember(objects)
	return name, nil
}

func (f *buildFiles) edit(file string, data []byte) ([]byte, error) {
	var k types.Kustomization
	if err := k.Unmarshal(data); err != nil {
		return data, nil //nolint:nilerr // kustomize reports it
	}
	k.FixKustomization()
	dir := filepath.Dir(file)
	edited := dir == f.root && f.build.Edit != nil
	if edited {
		f.build.Edit(&k)
	}
	namespace, remote := cmp.Or(k.Namespace, f.namespaces[dir]), false
	for i, resource := range k.Resources {
		f.namespaces[filepath.Join(dir, resource)] = namespace
		// Through the fetcher, so that the cache and the mirror serve it.
		if f.build.Unrestricted && IsURL(resource) && input.IsDataFile(resource) {
			var err error
			if k.Resources[i], err = f.download(dir, resource); err != nil {
				return nil, err
			}
			remote = true
		}
	}
	if !edited && !remote && k.HelmCharts == nil {
		return data, nil
	}
	for _, chart := range k.HelmCharts {
		chart.Namespace = cmp.Or(chart.Namespace, namespace)
		objects, err := f.build.inflate(f.ctx, Relative(file), chart, cmp.Or(k.HelmGlobals, &types.HelmGlobals{}).ChartHome)
		if err != nil {
			return nil, err
		}
		name, err := f.add(dir, objects)
		if err != nil {
			return nil, err
		}
		k.Resources = append(k.Resources, name)
	}
	k.HelmCharts, k.HelmGlobals = nil, nil
	return yaml.Marshal(k)
}

func (f *buildFiles) download(dir, url string) (string, error) {
	data, err := f.build.Fetcher.Read(f.ctx, url)
	if err != nil {
		return "", err
	}
	objects, err := Parse(Public(url), data)
	if err != nil {
		return "", err
	}
	return f.add(dir, objects)
}

func (f *buildFiles) runOn(dir string, objects []object.Object) ([]object.Object, error) {
	root, _, err := f.CleanedAbs(dir)
	if err != nil {
		return nil, err
	}
	name, err := f.add(root.String(), objects)
	if err != nil {
		return nil, err
	}
	file := root.Join(konfig.DefaultKustomizationFileName())
	f.added[file] = []byte("resources: [" + name + "]")
	return f.run(file, Inputs{})
}

func (f *buildFiles) run(file string, in Inputs) ([]object.Object, error) {
	root, _, err := f.CleanedAbs(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	f.root = root.String()
	options := krusty.MakeDefaultOptions()
	if f.build.Unrestricted {
		options.LoadRestrictions = types.LoadRestrictionsNone
	}
	built, err := krusty.MakeKustomizer(options).Run(f, f.root)
	if _, added := f.added[file]; added && err != nil {
		return nil, cmp.Or(f.fault, err)
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", file, cmp.Or(f.fault, err))
	}
	text, err := built.AsYaml()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	objects, err := in.parse(f.ctx, file, text)
	for i, o := range objects {
		objects[i].From = f.origin(o)
	}
	return objects, err
}

// origin finds the written object with the longest name that is in this one's, which may have gained a prefix.
func (f *buildFiles) origin(o object.Object) input.Pos {
	from, best, name := input.Pos{File: o.From.File}, 0, o.GetName() // a line of the output means nothing in the source
	for _, written := range f.written[o.GetKind()] {
		score := 2 * len(written.GetName())
		if written.GetNamespace() == o.GetNamespace() {
			score++
		}
		if score > best && strings.Contains(name, written.GetName()) {
			from, best = written.From, score
		}
	}
	return from
}
