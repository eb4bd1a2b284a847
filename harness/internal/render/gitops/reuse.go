package gitops

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// reuseBuilds gives a place those of an earlier revision's kustomize builds that read no changed file.
// That is nearly all of them, and they are most of the time that a large tree takes.
func reuseBuilds(ctx context.Context, old, next *place) {
	if old.copy == nil || next.copy == nil || *old.repository != *next.repository {
		return
	}
	listed, err := differences(ctx, old, next)
	if err != nil {
		return // the accounting reports it
	}
	from, to := old.copy.Root, next.copy.Root
	changed := map[string]bool{}
	for _, d := range listed {
		was, now := filepath.Join(from, d.Path), filepath.Join(to, d.Path)
		if !isPlainOrMissing(was) || !isPlainOrMissing(now) { // a link or a submodule may change any path
			return
		}
		changed[was] = true
		// A second kustomization in one folder spoils its build.
		if strings.HasPrefix(strings.ToLower(filepath.Base(was)), "kustomization") {
			changed[source.KustomizationIn(filepath.Dir(was))] = true
		}
	}
	mayDiffer := func(file string) bool { return changed[file] || !isWithin(from, file) || input.IsFolder(file) }
	moved := strings.NewReplacer(source.Relative(from), source.Relative(to)).Replace
	for key, result := range old.built {
		if result.err != nil || slices.ContainsFunc(result.files, mayDiffer) {
			continue
		}
		result.objects, result.files = slices.Clone(result.objects), slices.Clone(result.files)
		for i, o := range result.objects {
			result.objects[i].From.File = moved(o.From.File)
		}
		for i, file := range result.files {
			result.files[i] = moved(file)
		}
		next.built[moved(key)] = result
	}
}

func isPlainOrMissing(path string) bool {
	info, err := os.Lstat(path)
	return err != nil || info.Mode().IsRegular()
}
