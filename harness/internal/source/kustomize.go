package source

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/kyaml/filesys"
)

// tracedFiles keeps the objects of each file that kustomize reads, since its output does not say where they came from.
type tracedFiles struct {
	filesys.FileSystem
	read *[]Object
}

func (t tracedFiles) ReadFile(name string) ([]byte, error) {
	data, err := t.FileSystem.ReadFile(name)
	if here, lost := os.Getwd(); lost == nil && strings.HasPrefix(name, here+string(filepath.Separator)) {
		name = name[len(here)+1:]
	}
	objects, _ := Parse(name, data) // a kustomization, or a file for a ConfigMap, holds none
	*t.read = append(*t.read, objects...)
	return data, err
}

func kustomize(file string, in Inputs) ([]Object, error) {
	var read []Object
	built, err := krusty.MakeKustomizer(krusty.MakeDefaultOptions()).Run(tracedFiles{filesys.MakeFsOnDisk(), &read}, filepath.Dir(file))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	text, err := built.AsYaml()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	objects, err := in.parse(file, text)
	for i, o := range objects {
		objects[i].From.Line = 0 // a line of the output means nothing in the source
		// Its name may have gained a prefix or a suffix.
		origins := slices.DeleteFunc(slices.Clone(read), func(r Object) bool { return r.GetKind() != o.GetKind() || !strings.Contains(o.GetName(), r.GetName()) })
		if len(origins) > 0 {
			objects[i].From = slices.MaxFunc(origins, func(a, b Object) int { return len(a.GetName()) - len(b.GetName()) }).From
		}
	}
	return objects, err
}
