package source

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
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

// Relative shortens a path that is inside the working folder.
func Relative(path string) string {
	if here, err := os.Getwd(); err == nil {
		return strings.TrimPrefix(path, here+string(filepath.Separator))
	}
	return path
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
	err = cmp.Or(f.fault, secret.Error(err))
	if _, added := f.added[file]; added && err != nil {
		return nil, err
	} else if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	text, err := built.AsYaml()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, secret.Error(err))
	}
	objects, err := in.parse(f.ctx, file, text)
	for i, o := range objects {
		objects[i].From = f.origin(o)
	}
	return objects, err
}

// origin finds the written object with the longest name that is in this one's, which may have gained a prefix.
func (f *buildFiles) origin(o object.Object) input.Pos {
	name, byName := o.GetName(), f.written[o.GetKind()]
	for length := min(len(name), validation.DNS1123SubdomainMaxLength); length > 0 && len(byName) > 0; length-- {
		for start := 0; start+length <= len(name); start++ {
			written := byName[name[start:start+length]]
			if len(written) > 0 {
				inNamespace := slices.IndexFunc(written, func(w object.Object) bool { return w.GetNamespace() == o.GetNamespace() })
				return written[max(0, inNamespace)].From
			}
		}
	}
	return input.Pos{File: o.From.File} // a line of the output means nothing in the source
}
