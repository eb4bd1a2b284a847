package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	yamlv3 "go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
)

// buildFiles is what kustomize sees: the real files, with kustomizations edited and charts rendered.
type buildFiles struct {
	filesys.FileSystem
	build *Build
	ctx   context.Context
	root  string
	// added holds files that are not on disk.
	added map[string][]byte
	// written holds the objects of each file, by kind and name, since kustomize's output does not say where they came
	// from.
	written map[string]map[string][]object.Object
	// namespaces holds that of each kustomization, and of those that it is a resource of, by folder.
	namespaces map[string]string
	// fault is kept here, since kustomize takes a kustomization that it cannot read for one that is not there.
	fault error
}

func (b *Build) newFiles(ctx context.Context, disk filesys.FileSystem) *buildFiles {
	return &buildFiles{
		FileSystem: disk, build: b, ctx: ctx,
		added: map[string][]byte{}, written: map[string]map[string][]object.Object{}, namespaces: map[string]string{},
	}
}

func (f *buildFiles) CleanedAbs(path string) (filesys.ConfirmedDir, string, error) {
	if _, ok := f.added[path]; ok {
		return filesys.ConfirmedDir(filepath.Dir(path)), filepath.Base(path), nil
	}
	return f.FileSystem.CleanedAbs(path)
}

// mostReads ends a build whose kustomizations take each other in many times over.
const mostReads = 50_000

// ReadFile keeps its error, since kustomize would try the file as a folder, and then quote it.
func (f *buildFiles) ReadFile(name string) (data []byte, err error) {
	if err := cmp.Or(f.fault, context.Cause(f.ctx)); err != nil {
		return nil, err
	}
	data, added := f.added[name]
	if !added {
		if !f.Exists(name) || f.IsDir(name) {
			return f.FileSystem.ReadFile(name) // for kustomize's own error
		}
		f.build.Files = append(f.build.Files, name)
		data, err = readFile(name)
	}
	switch {
	case err != nil:
	case len(f.build.Files) > mostReads:
		err = fmt.Errorf("the build is past the limit of %d files", mostReads)
	case slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(name)):
		data, err = f.edit(name, input.ToUTF8(data))
	case !added:
		objects, parseErr := ParseAsHelm(Relative(name), data) // a file for a ConfigMap holds none
		f.remember(objects)
		err = onlyLimits(parseErr)
	}
	f.fault = err
	return data, err
}

// onlyLimits keeps those of a parser's errors that kustomize's own parser lacks: it expands aliases without end.
func onlyLimits(err error) error {
	problems, _ := errors.AsType[input.Problems](err)
	return slices.DeleteFunc(problems, func(p input.Problem) bool { return !strings.Contains(p.Message, "excessive aliasing") }).Err()
}

func checkInlinePatches(file string, k types.Kustomization) error {
	texts := slices.Concat(k.Transformers, k.Generators, k.Validators)
	for _, patch := range slices.Concat(k.Patches, k.PatchesJson6902) { //nolint:staticcheck // kustomize still builds them
		texts = append(texts, patch.Patch)
	}
	for _, patch := range k.PatchesStrategicMerge { //nolint:staticcheck // likewise
		texts = append(texts, string(patch))
	}
	for _, text := range texts {
		if !strings.Contains(text, "*") { // it has no alias
			continue
		}
		if _, err := ParseAsHelm(Relative(file), []byte(text)); onlyLimits(err) != nil {
			return onlyLimits(err)
		}
	}
	return nil
}

func (f *buildFiles) remember(objects []object.Object) {
	for _, o := range objects {
		if f.written[o.GetKind()] == nil {
			f.written[o.GetKind()] = map[string][]object.Object{}
		}
		f.written[o.GetKind()][o.GetName()] = append(f.written[o.GetKind()][o.GetName()], o)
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
	learnKustomization(data)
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
	if err := checkInlinePatches(file, k); err != nil {
		return nil, err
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

// learnKustomization reads it as plain YAML, since one that kustomize refuses has secrets too.
func learnKustomization(data []byte) {
	var root yamlv3.Node
	if yamlv3.Unmarshal(data, &root) == nil {
		secret.LearnYAML(&root)
	}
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
