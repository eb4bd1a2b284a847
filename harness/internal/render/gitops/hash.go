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

	chart "helm.sh/helm/v4/pkg/chart/v2"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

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

// isRegular is false of a pipe, whose reader would wait for a writer.
func isRegular(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func fileDigest(path string) string {
	if !isRegular(path) {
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

// hashed is a digest of all the files at some paths.
type hashed struct {
	digest string
	paths  []string
}

// hashFilesAndReferences takes in the files at a path, and those that they name as ../PATH or as a chart's dependency.
func (p *place) hashFilesAndReferences(start string) hashed {
	if h, done := p.hashed[start]; done {
		return h
	}
	var sums, tops []string
	seen := map[string]bool{}
	for paths := []string{start}; len(paths) > 0; paths = paths[1:] {
		top := paths[0]
		if seen[top] {
			continue
		}
		entries := []input.Entry{{Path: top}}
		if input.IsFolder(top) {
			entries = search(top, func(dir string) bool { return seen[dir] })
		}
		tops = append(tops, absolute(top))
		for _, entry := range entries {
			// What is hidden at a repository's root is for its tools. Elsewhere a chart or a plugin may read it.
			isForTools := entry.Hidden && strings.HasPrefix(below(p.root, entry.Path), ".") && top == p.root && !IsChart(top)
			if entry.IsFolder || seen[entry.Path] || source.IsProse(entry.Path) || isForTools {
				continue
			}
			seen[entry.Path] = true
			sums = append(sums, strings.TrimPrefix(entry.Path, top), fileDigest(entry.Path))
			if target := absolute(entry.Path); !isWithin(tops[len(tops)-1], target) { // a link leads elsewhere
				tops = slices.Insert(tops, 0, target)
			}
			if isRegular(entry.Path) {
				paths = slices.Concat(paths, p.namedIn(entry.Path), localDependencies(entry.Path))
			}
		}
		seen[top] = true
	}
	p.hashed[start] = hashed{digest(sums), tops}
	return p.hashed[start]
}

func (p *place) namedIn(file string) (paths []string) {
	data, _ := input.ReadFile(file, longestText)
	text := string(input.ToUTF8(data))
	for _, pattern := range upwardPaths {
		for _, name := range pattern.FindAllString(text, -1) {
			path := filepath.Join(filepath.Dir(file), strings.TrimSpace(name))
			// Not a folder far above, which a script's "cd ../.." would bring in whole.
			isAbove := isWithin(path, file) && source.KustomizationIn(path) == ""
			// One that is missing may be in a submodule that the clone lacks.
			if !isAbove && strings.HasPrefix(path, p.root) {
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

func isLocal(h scenario.Helm) bool { return h.Repo == "" && !isRemote(h.Chart.Value) }
