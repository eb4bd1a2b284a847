package capture

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strings"

	"helm.sh/helm/v3/pkg/chartutil"
	"helm.sh/helm/v3/pkg/release"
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

// secretValues gives what the release put in its Secrets. What other objects show too, such as a user's name, is no secret.
func (s stored) secretValues() map[string]bool {
	others := slices.DeleteFunc(slices.Clone(s.objects), func(o object.Object) bool { return o.GetKind() == "Secret" })
	shown, _ := object.Marshal(others) // they were parsed from YAML
	values := map[string]bool{}
	for _, o := range s.objects {
		for _, value := range object.SecretData(o) {
			if text := strings.TrimSpace(string(value)); !strings.Contains(shown.String(), text) {
				values[text], values[string(value)] = true, true
			}
		}
	}
	return values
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
func (s stored) whyNotWritten(c concealer) string {
	if names := s.subcharts(); len(names) > 0 {
		return "Helm did not store its subcharts (" + few(names) + ")"
	}
	secrets := c.credentials()
	for _, file := range slices.Concat(s.Chart.Templates, s.Chart.Files) {
		holds := func(value string) bool {
			return bytes.Contains(file.Data, []byte(value)) || bytes.Contains(file.Data, []byte(base64.StdEncoding.EncodeToString([]byte(value))))
		}
		switch {
		case !fs.ValidPath(file.Name) || strings.Contains(file.Name, `\`):
			return fmt.Sprintf("its file %q would be outside the chart's folder", file.Name)
		case slices.ContainsFunc(secrets, holds), !isDocumentation(file.Name) && hasCredential(file.Data):
			return "its file " + file.Name + " may hold a secret"
		}
	}
	return ""
}

// credentials gives the values of the release's Secrets, and the passwords within them, that are long enough to look for.
func (c concealer) credentials() (all []string) {
	const shortest = 6
	for _, value := range slices.Sorted(maps.Keys(c.inSecrets)) {
		all = append(append(all, value), secret.Inside(value)...)
	}
	return slices.DeleteFunc(all, func(value string) bool { return len(value) < shortest })
}

var privateKey = regexp.MustCompile(`PRIVATE KEY-----\s+[A-Za-z0-9+/]{32}`)

func hasCredential(data []byte) bool { return secret.KnownFormat.Match(data) || privateKey.Match(data) }

func isDocumentation(name string) bool { return strings.HasSuffix(name, ".md") }

// chartFiles gives the stored chart's files by their paths.
func (s stored) chartFiles() (map[string][]byte, error) {
	files := map[string][]byte{}
	for _, file := range slices.Concat(s.Chart.Templates, s.Chart.Files) {
		files[file.Name] = file.Data
	}
	if len(s.Chart.Schema) > 0 {
		files[chartutil.SchemafileName] = s.Chart.Schema
	}
	var err error
	files[chartutil.ChartfileName], err = yaml.Marshal(s.Chart.Metadata)
	if err != nil {
		return nil, err
	}
	files[chartutil.ValuesfileName], err = yaml.Marshal(s.Chart.Values)
	return files, err
}

func few(names []string) string {
	const most = 12
	if len(names) > most {
		return fmt.Sprintf("%s, and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}
