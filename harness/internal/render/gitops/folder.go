package gitops

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"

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
	if !slices.ContainsFunc(entries, func(entry input.Entry) bool { return filepath.Base(entry.Path) == "report.json" }) {
		return entries
	}
	return slices.DeleteFunc(entries, func(entry input.Entry) bool { return isInReport(filepath.Clean(dir), entry.Path) })
}

// isInReport reports whether a file is in a folder below top that holds the reports of a run.
func isInReport(top, file string) bool {
	for dir := filepath.Dir(file); dir != top && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "report.json")) && exists(filepath.Join(dir, "report.html")) {
			return true
		}
	}
	return false
}

// below gives a path from a folder that it is in.
func below(dir, path string) string { return strings.TrimPrefix(path, dir+string(filepath.Separator)) }

// isWithin reports whether a path is a folder, or is under it.
func isWithin(dir, path string) bool { return path == dir || below(dir, path) != path }

func (r *reader) rootParts(ctx context.Context) []part {
	switch {
	case IsChart(r.files.path) || r.chart.Repo != "":
		return []part{{path: r.files.path, isChart: true}}
	case !r.files.isRemote && !exists(r.files.path):
		return nil
	case !input.IsFolder(r.files.path) && source.KustomizationIn(filepath.Dir(r.files.path)) != r.files.path:
		return []part{r.file(ctx, r.files.path)}
	case !input.IsFolder(r.files.path):
		return []part{{path: r.files.path, built: r.kustomize(ctx, r.files.path, nil)}}
	}
	return r.scan(ctx, rootID, r.files.path)
}

// scan reads a folder for a release, as Flux does: its kustomization, or else each file and kustomization under it.
func (r *reader) scan(ctx context.Context, owner, dir string) (parts []part) {
	isWhole := func(dir string) bool {
		return source.KustomizationIn(dir) != "" || source.IsChartFolder(dir)
	}
	for _, entry := range search(dir, isWhole) {
		path := entry.Path
		switch {
		case errors.Is(entry.Err, input.ErrEmptyFolder):
			r.skipEntry(owner, entry)
		case entry.Err != nil && (entry.IsFolder || source.IsManifest(entry)):
			parts = append(parts, part{path: path, built: built{err: entry.Err}})
		case entry.IsFolder && source.KustomizationIn(path) == "":
			parts = append(parts, part{path: path, isChart: true})
		case entry.IsFolder:
			file := source.KustomizationIn(path)
			parts = append(parts, part{path: file, built: r.kustomize(ctx, file, nil)})
		case owner != rootID && !input.HasExtension(path, ".yaml", ".yml"): // Flux takes only YAML
			r.skipEntry(owner, entry)
		case source.IsManifest(entry), entry.Err == nil && !entry.Hidden && isHelmfile(path, nil):
			parts = append(parts, r.file(ctx, path))
		default:
			r.skipEntry(owner, entry)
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
		p.objects, p.err = r.parse(source.Public(source.Relative(path)), data)
		if p.objects == nil && (!namesAKind.Match(text) && !isBinary(text) || otherTool.Match(text)) {
			return part{path: path, isOtherData: p.err != nil && !otherTool.Match(text)}
		}
		p.files = []string{path}
	}
	return p
}

// parse reads each text once, since most files are the same at both revisions. Nothing changes a parsed object.
func (s *session) parse(file string, data []byte) ([]object.Object, error) {
	objects, done := s.parsed[string(data)]
	if !done {
		var err error
		if objects, err = source.Parse(file, data); err != nil {
			return objects, err
		}
		s.parsed[string(data)] = objects
	}
	objects = slices.Clone(objects)
	for i := range objects {
		objects[i].From.File = file
	}
	return objects, nil
}

func isBinary(data []byte) bool { return slices.Contains(data, 0) }

// addPart takes up a part of the root, but for its objects.
func (r *reader) addPart(root *release, p part) {
	r.claim(root, p.files...)
	// A kustomization is made from its folder.
	from := p.path
	if source.KustomizationIn(filepath.Dir(from)) == from {
		from = filepath.Dir(from)
	}
	switch _, unreachable := errors.AsType[source.UnreachableError](p.err); {
	case p.isHelmfile:
		r.helmfile(root, p.path)
	case p.isChart:
		r.plainChart(root, p.path)
	case unreachable:
		root.deployed.Fault = p.err
		r.watch(root, from)
	case p.err != nil:
		problems, placed := errors.AsType[input.Problems](p.err)
		if !placed {
			problems.Add(r.GitOps.Pos, "%v", p.err)
		}
		broken := &release{id: rootID}
		r.watch(broken, append(p.files, from)...)
		for _, problem := range problems {
			r.addFlaw(broken.files, problem.Pos, problem.Message)
		}
	}
}

// plainChart is installed as by "helm upgrade --install", which leaves crds/ alone after the first time.
func (r *reader) plainChart(root *release, path string) {
	h := &scenario.Helm{Chart: scenario.Text{Value: path}, Repo: r.chart.Repo, Namespace: r.Namespace, Values: r.values}
	if i := strings.LastIndexByte(path, '@'); i > 0 && !exists(path) && !strings.HasPrefix(path[i:], "@sha256:") {
		h.Chart.Value, h.Version = path[:i], path[i+1:]
	}
	rel := &release{id: chartID, at: input.Pos{File: r.Label(source.Public(source.Relative(path)))}, parent: root, cascades: true}
	rel.deployed.Helm, rel.deployed.OnInstall.CRDs, rel.deployed.OnUpgrade.CRDs = h, source.ReplaceCRDs, source.SkipCRDs
	name := r.chart.Release
	if path != r.files.path {
		rel.id, name = chartID+" "+below(r.files.path, path), ""
	}
	if written, err := chartutil.LoadChartfile(filepath.Join(path, "Chart.yaml")); err == nil && written.Type == "library" {
		return
	}
	rel.name, rel.namespace, rel.prunes = cmp.Or(name, r.describeChart(rel, *h).Name), r.Namespace, true
	h.Release = rel.name
	r.add(rel)
	r.pending = append(r.pending, declaration{release: rel})
}
