package helm

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// Prepared is a chart with a release's values, ready to render.
type Prepared struct {
	Major Major
	// Chart lacks the subcharts that the values turn off.
	Chart *Chart
	// Values are the release's, laid over those of the chart and its subcharts.
	Values map[string]any
	// CRDs are the files in each crds/, by their paths from the chart's name on.
	CRDs []*File
}

// Chart is a loaded chart, in a form that is the same for both versions.
type Chart struct {
	Name string
	// KubeVersion is the range of Kubernetes versions that it allows.
	KubeVersion string
	// Metadata is Chart.yaml, as JSON.
	Metadata         []byte
	Templates, Files []*File
	Schema           []byte
	Subcharts        []*Chart

	defaults map[string]any
}

// Prepare loads a chart's files. It may change the values.
func (m Major) Prepare(files []*File, values map[string]any) (*Prepared, error) {
	return m.library().prepare(files, values)
}

// Defaults gives the values.yaml of the chart, and of each subchart.
func (c *Chart) Defaults() []map[string]any {
	all := []map[string]any{c.defaults}
	for _, sub := range c.Subcharts {
		all = append(all, sub.Defaults()...)
	}
	return all
}

// LeaveOut empties a template, given by its path from the chart's name on. It reports whether there was one.
// What the template defines stays, in a partial, since other templates may include that.
func (c *Chart) LeaveOut(file string) bool {
	name, isInChart := strings.CutPrefix(file, c.Name+"/")
	if !isInChart {
		return false
	}
	for i, template := range c.Templates {
		if template.Name == name && len(template.Data) > 0 {
			partial := &File{Name: path.Join(path.Dir(name), "_"+path.Base(name)), Data: template.Data}
			c.Templates = append(slices.Clone(c.Templates), partial) // two aliases of a chart share the list
			c.Templates[i] = &File{Name: name}
			return true
		}
	}
	inSubchart := strings.TrimPrefix(name, "charts/")
	return slices.ContainsFunc(c.Subcharts, func(sub *Chart) bool { return sub.LeaveOut(inSubchart) })
}

// Document is one of the YAML documents that a template renders.
type Document struct {
	Template, Text string
}

// Split gives the documents of one rendered template, in no order.
func (m Major) Split(file string) []string {
	return slices.Collect(maps.Values(m.library().split(file)))
}

// Sort gives the documents of all rendered templates, in the order of their installation.
func (m Major) Sort(files map[string]string) (manifests, hooks []Document, err error) {
	return m.library().sort(files)
}
