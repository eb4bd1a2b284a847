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

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// part is one thing in a folder: a file of manifests, a kustomization, a chart or a helmfile.
type part struct {
	// path is a chart's folder, or a file.
	path string
	built
	isChart, isHelmfile bool
	// isOtherData: it is YAML or JSON, or is named as such, and holds no object.
	isOtherData bool
}

// built is what reading a part gave.
type built struct {
	objects []object.Object
	// files are those that were read for it.
	files []string
	err   error
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// absolute has no link in it.
func absolute(path string) string {
	path, _ = filepath.Abs(path) // it fails only without a working folder
	return resolved(path)
}

// IsChart reports whether a path is a chart, by its form.
func IsChart(path string) bool {
	return source.IsChartFolder(path) && source.KustomizationIn(path) == "" ||
		input.HasExtension(path, ".tgz") || strings.HasPrefix(path, "oci://")
}

// search is input.Search, without the reports of an earlier run. isWhole may be nil.
func search(dir string, isWhole func(dir string) bool) []input.Entry {
	entries := input.Search(dir, isWhole)
	var reports []string
	for _, entry := range entries {
		folder, name := filepath.Split(entry.Path)
		if name == "report.json" && filepath.Clean(folder) != filepath.Clean(dir) && exists(folder+"report.html") {
			reports = append(reports, folder)
		}
	}
	return slices.DeleteFunc(entries, func(entry input.Entry) bool {
		return slices.ContainsFunc(reports, func(folder string) bool { return strings.HasPrefix(entry.Path, folder) })
	})
}

// below gives a path from a folder that it is in.
func below(dir, path string) string { return strings.TrimPrefix(path, dir+string(filepath.Separator)) }

// isWithin reports whether a path is a folder, or is under it.
func isWithin(dir, path string) bool { return path == dir || below(dir, path) != path }

func (r *reader) rootParts(ctx context.Context) []part {
	switch {
	case IsChart(r.path) || r.Repo != "":
		return []part{{path: r.path, isChart: true}}
	case !isRemote(r.path) && !exists(r.path):
		return nil
	case !input.IsFolder(r.path) && source.KustomizationIn(filepath.Dir(r.path)) != r.path:
		return []part{r.file(ctx, r.path)}
	case !input.IsFolder(r.path):
		return []part{{path: r.path, built: r.kustomize(ctx, r.path, nil)}}
	}
	return r.scan(ctx, rootID, r.path)
}

// scan reads a folder for a unit, as Flux does: its kustomization, or else each file and kustomization under it.
func (r *reader) scan(ctx context.Context, owner, dir string) (parts []part) {
	isWhole := func(dir string) bool {
		return source.KustomizationIn(dir) != "" || source.IsChartFolder(dir)
	}
	for _, entry := range search(dir, isWhole) {
		path := entry.Path
		switch {
		case errors.Is(entry.Err, input.ErrEmptyFolder):
			r.passOver(owner, entry)
		case entry.Err != nil && (entry.IsFolder || source.IsManifest(entry)):
			parts = append(parts, part{path: path, built: built{err: entry.Err}})
		case entry.IsFolder && source.KustomizationIn(path) == "":
			parts = append(parts, part{path: path, isChart: true})
		case entry.IsFolder:
			file := source.KustomizationIn(path)
			parts = append(parts, part{path: file, built: r.kustomize(ctx, file, nil)})
		case owner != rootID && !input.HasExtension(path, ".yaml", ".yml"): // Flux takes only YAML
			r.passOver(owner, entry)
		case source.IsManifest(entry), entry.Err == nil && !entry.Hidden && isHelmfile(path, nil):
			parts = append(parts, r.file(ctx, path))
		default:
			r.passOver(owner, entry)
		}
	}
	return parts
}

var (
	namesAKind   = regexp.MustCompile(`(?m)(^|^[{\[].*|^\s{1,4}"|\A(\s|#.*\n|---)*)(apiVersion|kind)"?\s*:`)
	otherTool    = regexp.MustCompile(`apiVersion"?:\s*["']?(rehearse|kind\.x-k8s\.io|skaffold|kustomize\.config\.k8s\.io)/|"\$schema":`)
	helmReleases = regexp.MustCompile(`(?m)^(releases|helmfiles):`)
)

func isHelmfile(path string, text []byte) bool {
	return strings.HasPrefix(filepath.Base(path), "helmfile.") || helmReleases.Match(text) && !namesAKind.Match(text)
}

// file gives no objects, and reads no file, for data that is not meant as manifests, such as a chart's values.
func (r *reader) file(ctx context.Context, path string) part {
	p := part{path: path}
	data, err := r.fetcher.Read(ctx, path)
	text := input.ToUTF8(data)
	switch {
	case err != nil:
		p.err = err
	case isHelmfile(path, text):
		p.isHelmfile = true
	case input.HasExtension(path, ".j2"):
		renderer := &source.Renderer{Fetcher: r.fetcher}
		p.objects = renderer.Manifests(ctx, scenario.Texts(input.Pos{}, path), r.inputs)
		p.files, p.err = []string{path}, renderer.Err()
	default:
		p.objects, p.err = source.Parse(source.Public(source.Relative(path)), data)
		if p.objects == nil && (!namesAKind.Match(text) && !isBinary(text) || otherTool.Match(text)) {
			return part{path: path, isOtherData: p.err != nil && !otherTool.Match(text)}
		}
		p.files = []string{path}
	}
	return p
}

func isBinary(data []byte) bool { return slices.Contains(data, 0) }

// addPart takes up a part of the root, but for its objects.
func (r *reader) addPart(root *unit, p part) {
	switch _, unreachable := errors.AsType[source.UnreachableError](p.err); {
	case p.isHelmfile:
		r.helmfile(root, p.path)
	case p.isChart:
		r.plainChart(root, p.path)
	case unreachable:
		root.deployed.Fault, root.files = p.err, r.watch(r.path)
	case p.err != nil:
		problems, placed := errors.AsType[input.Problems](p.err)
		if !placed {
			problems.Add(r.GitOps.Pos, "%v", p.err)
		}
		r.problems.Gather(problems)
	}
}

// plainChart is installed as by "helm upgrade --install", which leaves crds/ alone after the first time.
func (r *reader) plainChart(root *unit, path string) {
	h := &scenario.Helm{Chart: scenario.Text{Value: path}, Repo: r.Repo, Namespace: r.Namespace, Values: r.Values}
	if i := strings.LastIndexByte(path, '@'); i > 0 && !exists(path) && !strings.HasPrefix(path[i:], "@sha256:") {
		h.Chart.Value, h.Version = path[:i], path[i+1:]
	}
	u := &unit{id: chartID, at: input.Pos{File: r.label(source.Public(source.Relative(path)))}, parent: root, helm: h, cascades: true}
	u.deployed = scenario.Deployed{CRDsOnInstall: scenario.ReplaceCRDs, CRDsOnUpgrade: scenario.SkipCRDs}
	metadata := r.describeChart(u, *h)
	if metadata.Type == "library" {
		return
	}
	u.name, u.namespace = cmp.Or(r.Release, metadata.Name), r.Namespace
	if path != r.path {
		u.id, u.name = chartID+" "+below(r.path, path), metadata.Name
	}
	h.Release = u.name
	r.add(u)
	r.pending = append(r.pending, declaration{unit: u})
}

// locate gives a path that a declaration names. Outside Git, or in a copy inside another repository, the root is the
// nearest folder above that has the path.
func (r *reader) locate(path string) (string, error) {
	path = filepath.Join(".", path)
	if !filepath.IsLocal(path) {
		return "", fmt.Errorf("the path %s leaves the repository", path)
	}
	if r.rootKnown || r.root != "" && exists(filepath.Join(r.root, path)) {
		r.rootKnown = r.rootKnown || path != "."
		return filepath.Join(r.root, path), nil
	}
	for dir := r.path; dir != r.root && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if input.IsFolder(dir) && exists(filepath.Join(dir, path)) {
			r.root, r.rootKnown = dir, path != "."
			return filepath.Join(dir, path), nil
		}
	}
	return filepath.Join(cmp.Or(r.root, r.path), path), nil
}
