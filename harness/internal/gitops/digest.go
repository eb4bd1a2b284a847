package gitops

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/kube-rehearse/rehearse/harness/internal/input"
	"github.com/kube-rehearse/rehearse/harness/internal/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/source"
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

var upwardPath = regexp.MustCompile(`(\.\./)+[\w./-]*`)

// watch gives a digest of the files at the paths, and of those that they name as ../PATH.
// It stands for what is made from them, where that is not rendered.
func (r *reader) watch(paths ...string) string {
	var sums []string
	seen := map[string]bool{}
	for ; len(paths) > 0; paths = paths[1:] {
		top := paths[0]
		visit := func(path string, isFolder bool) bool {
			if seen[path] || source.IsProse(path) {
				return false
			}
			seen[path] = true
			if !isFolder {
				sums = append(sums, strings.TrimPrefix(path, top), fileDigest(path))
				paths = append(paths, r.namedIn(path)...)
			}
			return true
		}
		if visit(top, isFolder(top)) && isFolder(top) {
			_ = walk(top, visit) // what cannot be listed is missing from the digest
		}
	}
	return digest(sums)
}

func (r *reader) namedIn(file string) (paths []string) {
	text, _ := input.ReadFile(file, longestText)
	for _, name := range upwardPath.FindAllString(string(input.ToUTF8(text)), -1) {
		path := filepath.Join(filepath.Dir(file), name)
		// Not a folder far above, which a script's "cd ../.." would bring in whole.
		isAbove := strings.HasPrefix(file, path+string(filepath.Separator)) && source.KustomizationIn(path) == ""
		if exists(path) && !isAbove && strings.HasPrefix(path, r.root) {
			paths = append(paths, path)
		}
	}
	return paths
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
