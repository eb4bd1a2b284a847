package capture

import (
	"bytes"
	_ "embed"
	"fmt"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing/fstest"
	"text/template"

	"go.yaml.in/yaml/v3"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	release "helm.sh/helm/v4/pkg/release/v1"
	kubeyaml "sigs.k8s.io/yaml"

	"github.com/kube-rehearse/rehearse/harness/internal/model/kindspec"
	"github.com/kube-rehearse/rehearse/harness/internal/model/scenario"
)

// What a draft puts in its folder.
const (
	ScenarioFile = "scenario.yaml"
	ChartsFolder = "charts"
)

//go:embed scenario.yaml.tmpl
var scenarioText string

var scenarioTemplate = template.Must(template.New("").Funcs(template.FuncMap{
	"quote": func(text string) string { return strconv.Quote(escape(text)) },
}).Parse(scenarioText))

// Draft is a scenario and its charts, not yet written.
type Draft struct {
	// Files are by their paths in the scenario's folder.
	Files      map[string][]byte
	Kubernetes string
	OwnCNI     bool
	Components []Component
	Secrets    []Variable
	// FillIn says what the scenario needs before it can run, and Notes what it leaves out.
	FillIn, Notes []string
}

// Component is one release.
type Component struct {
	Name, Release, Namespace string
	Chart, Version           string
	// Folder holds the stored chart. If there is none, RepoVariable has no value yet.
	Folder, RepoVariable string
	// ClientSide is true of a release that Helm 3 installed, or that Helm 4 was told to patch.
	ClientSide bool
	// Values is YAML, indented for its place.
	Values string
}

// cniCharts cannot run beside kind's own CNI.
var cniCharts = []string{"cilium", "tigera-operator", "flannel", "antrea", "kube-ovn"}

// Draft gives the scenario whose starting stack is the cluster's releases.
func (c *Cluster) Draft() (*Draft, error) {
	version, err := kubernetesVersion(c.Version)
	if err != nil {
		return nil, err
	}
	d := &Draft{Files: map[string][]byte{}, Kubernetes: version}
	var releases []stored
	for _, r := range c.Releases {
		s, err := parse(r)
		if err != nil { // its message may quote a Secret
			c.note("release %s is left out: its stored manifest cannot be read, so its secrets cannot be told", fullName(r))
			continue
		}
		releases = append(releases, s)
	}
	secrets := &Variables{}
	for _, s := range c.inOrder(releases) {
		if err := d.add(s, secrets); err != nil {
			return nil, fmt.Errorf("release %s: %w", fullName(s.Release), err)
		}
	}
	d.Secrets, d.Notes = secrets.All, c.Notes
	var text bytes.Buffer
	err = scenarioTemplate.Execute(&text, d)
	d.Files[ScenarioFile] = text.Bytes()
	return d, err
}

// kubernetesVersion prefers the minor version, since kind publishes no node image for most patch releases.
func kubernetesVersion(reported string) (string, error) {
	exact, err := kindspec.ParseVersion(reported)
	if err != nil {
		return "", err
	}
	minor := kindspec.Version{Minor: exact.Minor, Patch: kindspec.AnyPatch}.String()
	if _, err := kindspec.ResolveImage(minor, "", nil); err == nil {
		return minor, nil
	}
	return exact.String(), nil
}

func (d *Draft) add(s stored, secrets *Variables) error {
	chart := s.Chart.Metadata
	c := Component{Name: d.nameFor(s), Release: s.Name, Namespace: s.Namespace, Chart: chart.Name, Version: chart.Version}
	c.ClientSide = s.ApplyMethod != string(release.ApplyMethodServerSideApply)
	hide := concealer{secrets, c.Name, SecretsOf(s.objects)}
	values := map[string]any{}
	if s.Config != nil {
		values = s.Config
	}
	files, err := s.chartFiles()
	if err != nil {
		return err
	}
	if why := s.whyNotWritten(hide, files); why != "" {
		c.RepoVariable = variableName(c.Name + "_repo")
		d.FillIn = append(d.FillIn, fmt.Sprintf("%s: the repository of chart %s %s, since %s", c.RepoVariable, c.Chart, c.Version, why))
	} else {
		hide.moveSecretDefaults("", s.Chart.Values, values)
		files[chartutil.ValuesfileName], err = kubeyaml.Marshal(s.Chart.Values)
		if err != nil {
			return err
		}
		c.Folder = path.Join(ChartsFolder, c.Name)
		for name, data := range files {
			d.Files[path.Join(c.Folder, name)] = data
		}
	}
	if len(values) > 0 {
		text, err := valuesText(hide.conceal(values))
		if err != nil {
			return err
		}
		c.Values = text
	}
	d.OwnCNI = d.OwnCNI || slices.Contains(cniCharts, chart.Name)
	d.Components = append(d.Components, c)
	return nil
}

// nameFor adds the namespace to a name that is taken.
func (d *Draft) nameFor(s stored) string {
	isTaken := func(name string) bool {
		return name == "kubernetes" || slices.ContainsFunc(d.Components, func(c Component) bool { return c.Name == name })
	}
	name := scenario.SafeName(s.Name)
	for n := 1; isTaken(name); n++ {
		name = scenario.SafeName(s.Name + "-" + s.Namespace)
		if n > 1 {
			name += "-" + strconv.Itoa(n)
		}
	}
	return name
}

func valuesText(values any) (string, error) {
	// Helm's library first, since it writes whole numbers as such.
	plain, err := kubeyaml.Marshal(values)
	if err != nil {
		return "", err
	}
	var root yaml.Node
	if err := yaml.Unmarshal(plain, &root); err != nil {
		return "", err
	}
	quoteVariables(&root)
	var text strings.Builder
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	if err := encoder.Encode(&root); err != nil {
		return "", err
	}
	const indent = "        "
	return indent + strings.ReplaceAll(strings.TrimSuffix(text.String(), "\n"), "\n", "\n"+indent), nil
}

// quoteVariables keeps a password of digits a string. It quotes text of several lines too, whose last ones indenting could change.
func quoteVariables(n *yaml.Node) {
	if n.Kind == yaml.ScalarNode && (n.Style == 0 && strings.Contains(n.Value, "${") || strings.HasSuffix(n.Value, "\n\n")) {
		n.Style = yaml.DoubleQuotedStyle
	}
	for _, child := range n.Content {
		quoteVariables(child)
	}
}

// Write replaces no file.
func (d *Draft) Write(dir string) error {
	files := fstest.MapFS{}
	for name, data := range d.Files {
		files[name] = &fstest.MapFile{Data: data}
	}
	return os.CopyFS(dir, files)
}
