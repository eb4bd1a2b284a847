package capture

import (
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	release "helm.sh/helm/v4/pkg/release/v1"
	"sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/object"
	"github.com/kube-rehearse/rehearse/harness/internal/model/secret"
	"github.com/kube-rehearse/rehearse/harness/internal/render/source"
)

// stored is a release, with the objects that Helm sent for it.
type stored struct {
	*release.Release
	objects, crds []object.Object
}

func parse(r *release.Release) (stored, error) {
	texts := []string{r.Manifest}
	for _, hook := range r.Hooks {
		texts = append(texts, hook.Manifest)
	}
	objects, err := source.ParseAsHelm(fullName(r), []byte(strings.Join(texts, "\n---\n")))
	s := stored{Release: r, objects: objects}
	for _, file := range r.Chart.CRDObjects() {
		crds, _ := source.ParseAsHelm(file.Name, file.File.Data) // they only decide the order; validate reports a fault in one
		s.crds = append(s.crds, crds...)
	}
	return s, err
}

var fromSubchart = regexp.MustCompile(`(?m)^# Source: [^/\s]+/charts/([^/\s]+)/`)

func (s stored) subcharts() []string {
	var names []string
	for _, dependency := range s.Chart.Metadata.Dependencies {
		names = append(names, dependency.Name)
	}
	for _, match := range fromSubchart.FindAllStringSubmatch(s.Manifest, -1) {
		names = append(names, match[1])
	}
	return slices.Compact(slices.Sorted(slices.Values(names)))
}

// whyNotWritten says why the stored chart cannot take the place of the published one. It is empty if it can.
func (s stored) whyNotWritten(c concealer, files map[string][]byte) string {
	if names := s.subcharts(); len(names) > 0 {
		return "Helm did not store its subcharts (" + few(names) + ")"
	}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		switch data := files[name]; {
		case !fs.ValidPath(name) || strings.Contains(name, `\`):
			return fmt.Sprintf("its file %q would be outside the chart's folder", name)
		case c.secrets.areIn(data), setsCredential(data):
			return "its file " + name + " may hold a secret"
		}
	}
	return ""
}

var (
	privateKey = regexp.MustCompile(`PRIVATE KEY-----\s+[A-Za-z0-9+/]{32}`)
	// What a template makes of its values is judged in the objects that it rendered.
	templateLine = regexp.MustCompile(`(?s)\{\{-? ?/\*.*?\*/ ?-?\}\}|[^\n]*\{\{.*?\}\}[^\n]*`)
	commentStart = regexp.MustCompile(`(?m)^([ \t]*)#+ ?`)
)

// setsCredential reports whether a file has a password of its own, even one that the release does not use.
func setsCredential(data []byte) bool {
	text := templateLine.ReplaceAllString(string(data), "")
	return secret.KnownFormat.Match(data) || privateKey.Match(data) ||
		secret.Credentials([]any{text, commentStart.ReplaceAllString(text, "$1")}) != nil
}

// chartFiles gives the stored chart's files by their paths, all but values.yaml.
func (s stored) chartFiles() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, file := range slices.Concat(s.Chart.Templates, s.Chart.Files) {
		// A chart works without its documentation, whose examples often have passwords.
		if !strings.HasSuffix(file.Name, ".md") || !setsCredential(file.Data) {
			files[file.Name] = file.Data
		}
	}
	if len(s.Chart.Schema) > 0 {
		files[chartutil.SchemafileName] = s.Chart.Schema
	}
	var err error
	files[chartutil.ChartfileName], err = yaml.Marshal(s.Chart.Metadata)
	return files, err
}

func few(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s, and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
