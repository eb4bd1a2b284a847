package gitops

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// A larger file is not searched for the paths of others.
const longestText = 1 << 20

func digest(values ...any) string {
	sum := sha256.New()
	_ = json.NewEncoder(sum).Encode(values) // all are plain data
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func fileDigest(path string) string {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return "not a file"
	}
	file, err := os.Open(path)
	if err != nil {
		return "unreadable"
	}
	defer file.Close()
	sum := sha256.New()
	_, _ = io.Copy(sum, file) // a part of it is still its digest
	return fmt.Sprintf("%x", sum.Sum(nil))
}

// upwardPaths match a word, and the rest of a line, since a path may hold spaces.
var upwardPaths = []*regexp.Regexp{
	regexp.MustCompile(`\.\./[\pL\pN_./-]*`),
	regexp.MustCompile(`\.\./[^\r\n"'#,\]}]*`),
}

// watch gives a digest of the files at the paths, and of those that they name as ../PATH or as a chart's dependency.
// It stands for what is made from them, where that is not rendered.
func (r *reader) watch(paths ...string) string {
	var sums []string
	seen := map[string]bool{}
	for ; len(paths) > 0; paths = paths[1:] {
		top := paths[0]
		entries := []input.Entry{{Path: top}}
		if input.IsFolder(top) {
			entries = search(top, func(dir string) bool { return seen[dir] })
		}
		for _, entry := range entries {
			// What is hidden at a repository's root is for its tools. Elsewhere a chart or a plugin may read it.
			isForTools := entry.Hidden && strings.HasPrefix(below(r.root, entry.Path), ".") && top == r.root && !IsChart(top)
			isLocalOnly := entry.Hidden && r.isIgnored(entry.Path)
			if entry.IsFolder || seen[entry.Path] || source.IsProse(entry.Path) || isForTools || isLocalOnly {
				continue
			}
			seen[entry.Path] = true
			sums = append(sums, strings.TrimPrefix(entry.Path, top), fileDigest(entry.Path))
			if entry.Err == nil {
				paths = slices.Concat(paths, r.namedIn(entry.Path), localDependencies(entry.Path))
			}
		}
		seen[top] = true
	}
	return digest(sums)
}

func (r *reader) namedIn(file string) (paths []string) {
	data, _ := input.ReadFile(file, longestText)
	text := string(input.ToUTF8(data))
	for _, pattern := range upwardPaths {
		for _, name := range pattern.FindAllString(text, -1) {
			path := filepath.Join(filepath.Dir(file), strings.TrimSpace(name))
			// Not a folder far above, which a script's "cd ../.." would bring in whole.
			isAbove := isWithin(path, file) && source.KustomizationIn(path) == ""
			if exists(path) && !isAbove && strings.HasPrefix(path, r.root) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

// localDependencies gives the folders that a Chart.yaml or a requirements.yaml names with file://.
func localDependencies(file string) (dirs []string) {
	if name := filepath.Base(file); name != "Chart.yaml" && name != "requirements.yaml" {
		return nil
	}
	metadata, err := chartutil.LoadChartfile(file)
	if err != nil {
		return nil // rendering reports it
	}
	for _, dependency := range metadata.Dependencies {
		if dir := localDependency(filepath.Dir(file), dependency); dir != "" {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// localDependency is empty for one that is not at a path from its chart's folder.
func localDependency(dir string, d *chart.Dependency) string {
	path, isLocal := strings.CutPrefix(cmp.Or(d, &chart.Dependency{}).Repository, "file://")
	if !isLocal || filepath.IsAbs(path) {
		return ""
	}
	return filepath.Join(dir, path)
}

// fingerprint is the same for two components that install the same.
func (u *unit) fingerprint(c scenario.Component) string {
	d := c.Deployed
	var charts []scenario.Helm
	if c.Helm != nil {
		charts = append(charts, *c.Helm)
	}
	charts = append(charts, d.Charts...)
	for i, h := range charts {
		charts[i].Pos, charts[i].Chart.Pos = input.Pos{}, input.Pos{}
		if isLocal(h) {
			charts[i].Chart.Value = "" // its files stand for it
		}
	}
	objects := map[string]map[string]any{}
	for _, document := range d.Objects {
		objects[u.keyOf(asObject(document))] = document.Content
	}
	return digest(charts, u.files, objects, d.PostRenderers, d.APIs, d.Fault == nil, c.Namespace, c.Patches, c.Images)
}

func isLocal(h scenario.Helm) bool { return h.Repo == "" && !isRemote(h.Chart.Value) }
