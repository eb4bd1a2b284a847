package gitops

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chart/loader"
	"helm.sh/helm/v3/pkg/chartutil"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/kube-rehearse/rehearse/harness/internal/model/input"
	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

var archiveVersion = regexp.MustCompile(`(-v?\d+\.\d+\.\d+.*)?\.tgz$|[:@].*$`)

// describeChart names a unit's chart, and watches its files if it is local. It downloads nothing.
func (r *reader) describeChart(u *unit, h scenario.Helm) chart.Metadata {
	name := source.Public(h.Chart.Value)
	metadata := chart.Metadata{Name: archiveVersion.ReplaceAllString(path.Base(name), ""), Version: cmp.Or(h.Version, "*")}
	if h.Repo != "" {
		name = strings.TrimSuffix(source.Public(h.Repo), "/") + "/" + name
	}
	if isLocal(h) {
		name = r.label(source.Relative(name))
		u.files += r.watch(h.Chart.Value)
		r.claim(u, h.Chart.Value)
		// Rendering reports a chart that cannot be read.
		if written, err := chartutil.LoadChartfile(filepath.Join(h.Chart.Value, "Chart.yaml")); err == nil {
			metadata = *written
			r.nameStaleCopies(u, h.Chart.Value, written.Dependencies)
		} else if packed, err := loader.LoadFile(h.Chart.Value); err == nil {
			metadata = *packed.Metadata
		}
	}
	if u.chart == "" {
		u.chart, u.version = name, metadata.Version
	}
	return metadata
}

// nameStaleCopies finds a file:// dependency whose archive in charts/ differs from its folder. Helm takes the archive.
func (r *reader) nameStaleCopies(u *unit, dir string, dependencies []*chart.Dependency) {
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
		name := r.shortName(archive)
		what, advice := name+" is read in place of "+d.Repository+", which differs from it", "run helm dependency update, or delete the archive"
		if !r.isIgnored(archive) { // so it is what is deployed, too
			r.remarks = append(r.remarks, what+"; "+advice)
			continue
		}
		r.unread = append(r.unread, unread{id: "file " + name, owner: u, Unread: scenario.Unread{
			Pos: r.labelled(input.Pos{File: archive}), Name: filepath.Base(name), What: what, Advice: advice,
		}})
	}
}

func contentOf(c *chart.Chart) string { return digest(c.Templates, c.Values, c.Files) }

func (u *unit) charts() []scenario.Helm {
	if u.helm != nil {
		return []scenario.Helm{*u.helm}
	}
	return u.deployed.Charts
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
func (r *reader) followChart(ctx context.Context, u *unit) {
	if !slices.ContainsFunc(u.charts(), mayDeclareMore) {
		return
	}
	rendered := r.render(ctx, r.tree, u)
	if rendered.err != nil {
		r.cannotRead(u, object.Object{Unstructured: &unstructured.Unstructured{}, From: u.at},
			u.id+" may declare other releases, and its chart cannot be rendered", "rehearse validate with --only and its name says why", "")
		last := &r.unread[len(r.unread)-1]
		last.id, last.Name = u.id, u.name
		return
	}
	declared := slices.Clone(rendered.release.Declares)
	for i := range declared {
		declared[i].From = u.at
	}
	r.sortOut(u, declared)
}

// rendering is what a unit installs, as far as it can be told with no other component.
type rendering struct {
	release *source.Release
	err     error
}

func (s *Session) render(ctx context.Context, t *tree, u *unit, apis ...string) *rendering {
	if u.rendered != nil && apis == nil {
		return u.rendered
	}
	if !u.isChart() {
		return &rendering{&source.Release{Objects: u.objects}, u.deployed.Fault}
	}
	renderer := &source.Renderer{Fetcher: s.fetcher}
	c := t.component(u, u.name, u.objects)
	c.Certificates = "" // there is no authority yet
	release := renderer.Component(ctx, c, source.Target{Kubernetes: t.Kubernetes, APIs: apis})
	u.rendered = &rendering{release, renderer.Err()}
	return u.rendered
}

func asObject(d scenario.Document) object.Object {
	return object.Object{Unstructured: &unstructured.Unstructured{Object: d.Content}, From: d.Pos}
}
