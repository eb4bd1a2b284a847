package gitops

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

var archiveVersion = regexp.MustCompile(`(-v?\d+\.\d+\.\d+.*)?\.tgz$|[:@].*$`)

// describeChart names a release's chart, and watches its files if it is local. It downloads nothing.
func (r *reader) describeChart(rel *release, h scenario.Helm) chart.Metadata {
	name := source.Public(h.Chart.Value)
	metadata := chart.Metadata{Name: archiveVersion.ReplaceAllString(path.Base(name), ""), Version: cmp.Or(h.Version, "*")}
	if h.Repo != "" {
		name = strings.TrimSuffix(source.Public(h.Repo), "/") + "/" + name
	}
	if isLocal(h) {
		name = r.Label(source.Relative(name))
		r.watch(rel, h.Chart.Value)
		r.claim(rel, h.Chart.Value)
		// Rendering reports a chart that cannot be read.
		if written, err := chartutil.LoadChartfile(filepath.Join(h.Chart.Value, "Chart.yaml")); err == nil {
			metadata = *written
			r.nameStaleCopies(h.Chart.Value, written.Dependencies)
		} else if packed, err := loader.LoadFile(h.Chart.Value); err == nil {
			metadata = *packed.Metadata
		}
	}
	if rel.chart == "" {
		rel.chart, rel.version = name, metadata.Version
	}
	return metadata
}

// nameStaleCopies finds a file:// dependency whose archive in charts/ differs from its folder. Helm takes the archive.
func (r *reader) nameStaleCopies(dir string, dependencies []*chart.Dependency) {
	for _, d := range dependencies {
		folder := localDependency(dir, d)
		if folder == "" {
			continue
		}
		original, err := loader.LoadDir(folder)
		if err != nil {
			continue // rendering reports it, if it is needed
		}
		archive := filepath.Join(dir, "charts", original.Name()+"-"+original.Metadata.Version+".tgz")
		packed, err := loader.LoadFile(archive)
		if err != nil || contentOf(packed) == contentOf(original) {
			continue
		}
		r.remarks = append(r.remarks, fmt.Sprintf("%s is read in place of %s, which differs from it; "+
			"run helm dependency update, or delete the archive", r.files.shortName(archive), d.Repository))
	}
}

// contentOf is a digest of what a chart and its subcharts render from.
func contentOf(c *chart.Chart) string {
	files := map[string][]byte{}
	for _, file := range slices.Concat(c.Templates, c.Files) {
		if !source.IsProse(file.Name) {
			files[file.Name] = file.Data
		}
	}
	for _, sub := range c.Dependencies() {
		files["charts/"+sub.Name()] = []byte(contentOf(sub))
	}
	return digest(files, c.Values)
}

func (rel *release) charts() []scenario.Helm {
	if rel.deployed.Helm != nil {
		return []scenario.Helm{*rel.deployed.Helm}
	}
	return rel.deployed.Charts
}

var declaresMore = regexp.MustCompile(`argoproj\.io/v1alpha1|toolkit\.fluxcd\.io/v|repoURL`)

// mayDeclareMore reports whether a chart may render Applications or HelmReleases, as an app of apps does.
func mayDeclareMore(h scenario.Helm) bool {
	values, _ := json.Marshal(h.Values) // they came from JSON
	declares := func(entry input.Entry) bool {
		if entry.Err != nil || entry.Hidden || !input.HasExtension(entry.Path, ".yaml", ".yml", ".json", ".tpl") {
			return false // rendering reports a chart that cannot be read
		}
		text, _ := os.ReadFile(entry.Path)
		return declaresMore.Match(text)
	}
	return declaresMore.Match(values) || isLocal(h) && slices.ContainsFunc(search(h.Chart.Value, nil), declares)
}

// followChart takes up what a chart declares. Other charts are rendered only if they are needed.
func (r *reader) followChart(ctx context.Context, rel *release) {
	if !slices.ContainsFunc(rel.charts(), mayDeclareMore) {
		return
	}
	rendered := r.render(ctx, r.tree, rel)
	if rendered.err != nil {
		r.unread = append(r.unread, unread{id: rel.id, owner: rel, mayRead: anyFile, Unread: Unread{
			Pos: rel.at, Name: rel.name, What: rel.id + " may declare other releases, and its chart cannot be rendered",
			Advice: "rehearse validate with --only and its name says why",
		}})
		return
	}
	rel.followed = true
	declared := slices.Clone(rendered.declares)
	for i := range declared {
		declared[i].From = rel.at
	}
	r.assignObjects(rel, declared)
}

// rendering is what a release installs, as far as it can be told with no other component.
type rendering struct {
	objects, declares []object.Object
	// apis and kinds are those that its objects define.
	apis        []string
	kinds       map[schema.GroupKind]bool
	hasWorkload bool
	err         error
}

func newRendering(of *source.Release, err error) *rendering {
	objects := of.All()
	return &rendering{
		objects: objects, declares: of.Declares, apis: of.APIs(), kinds: kindsDefinedBy(objects),
		hasWorkload: slices.ContainsFunc(objects, object.IsWorkload), err: err,
	}
}

func (s *session) render(ctx context.Context, t *tree, rel *release, apis ...string) *rendering {
	switch {
	case rel.rendered != nil && apis == nil:
	case !rel.isChart():
		rel.rendered = newRendering(&source.Release{Objects: rel.objects}, rel.deployed.Fault)
	default:
		// The plan names the flaws of the releases that it installs.
		renderer := &source.Renderer{Fetcher: s.fetcher, OldFlaws: &source.OldFlaws{Learning: true, Quiet: true}}
		d := t.deployed(rel, rel.name, rel.objects)
		d.Certificates = "" // there is no authority yet
		result := renderer.Deployed(ctx, d, source.Target{Kubernetes: t.kubernetes, APIs: apis, Helm: t.helm, IsStart: true})
		rel.rendered = newRendering(result, renderer.Err())
	}
	return rel.rendered
}
